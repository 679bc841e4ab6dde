package schematest

import (
	"maps"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
)

type (
	node    = jsonschema.Schema
	members = map[string]*node
)

// A Method is the parts of one call to a child process. Item may be nil.
type Method struct{ Params, Item, Result *jsonschema.Schema }

// Protocol returns the schema of any line to or from a child process, with each
// method's parts under $defs. The call to open has the members of opening too.
func Protocol(name string, opening map[string]*jsonschema.Schema, methods map[string]Method) *jsonschema.Schema {
	open := members{"protocol": only(name)}
	maps.Copy(open, opening)
	methods["open"] = Method{Params: record(open), Result: record(members{"protocol": only(name)})}
	s := &node{Description: "One line, in either direction. A reader ignores members that it does not know", Defs: members{}}
	line := func(m members) {
		m["id"] = &node{Type: "integer"}
		s.AnyOf = append(s.AnyOf, record(m))
	}
	for _, name := range slices.Sorted(maps.Keys(methods)) {
		define := func(part string, def *node) *node {
			if id := def.Properties["index_id"]; id != nil && part == "result" {
				id.Type, id.Types = "", []string{"null", "string"} // the zero stamp
			}
			s.Defs[name+"-"+part] = def
			return &node{Ref: "#/$defs/" + name + "-" + part}
		}
		m := methods[name]
		line(members{"method": only(name), "params": define("params", m.Params)})
		if m.Item != nil {
			line(members{"item": define("item", m.Item)})
		}
		line(members{"result": define("result", m.Result)})
	}
	line(members{"error": record(members{"code": {Type: "string", MinLength: new(1)}, "message": {Type: "string"}})})
	return s
}

func only(value string) *node { return &node{Type: "string", Enum: []any{value}} }

// record is an object that has all of these members, and no others.
func record(m members) *node {
	return &node{Type: "object", Properties: m, Required: slices.Sorted(maps.Keys(m)), AdditionalProperties: &node{Not: &node{}}}
}
