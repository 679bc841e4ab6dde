package schema

import (
	"reflect"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/cambium-retrieve/retrieve/attest"
	"github.com/cambium-retrieve/retrieve/diagnosis"
	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/feed"
	"github.com/cambium-retrieve/retrieve/internal/intoto"
	"github.com/cambium-retrieve/retrieve/manifest"
)

// Exact is [For] with SPEC.md's rules of encoding, which bind what we write: a
// fixed format, times in UTC, bounded numbers, and no empty optional member.
func Exact[T any]() *jsonschema.Schema {
	s := For[T]()
	walk(s, reflect.TypeFor[T](), false, tighten)
	return s
}

func tighten(s *jsonschema.Schema, t reflect.Type, optional bool) {
	switch {
	case t == reflect.TypeFor[time.Time]():
		s.Pattern = `^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}Z$`
	case s.Type == "integer":
		*s = *integer()
	case optional && s.Type == "array":
		s.MinItems = new(1)
	case optional && s.Type == "string" && s.Pattern == "" && s.Enum == nil:
		s.MinLength = new(1)
	}
	member := s.Properties
	fix := func(name, value string) { member[name].Const = new(any(value)) }
	switch reflect.Zero(t).Interface().(type) {
	case manifest.Manifest:
		fix("format", manifest.Format)
	case feed.Feed:
		fix("format", feed.Format)
	case diagnosis.Report:
		fix("format", diagnosis.Format)
	case attest.Conformance:
		fix("format", attest.ConformanceFormat)
	case attest.Entry:
		fix("format", attest.EntryFormat)
	case attest.Anchor:
		fix("format", attest.AnchorFormat)
	case intoto.Statement[attest.AppliedView]:
		fix("predicateType", attest.PredicateType)
	case envelope.Envelope:
		fix("format", envelope.Format)
		member["score"].ExclusiveMinimum, member["score"].ExclusiveMaximum = new(-1e9), new(1e9)
		member["score"].Description = "At most six decimal places"
		member["as_of"].Format, member["as_of"].Pattern = "date", `^[0-9]{4}-[0-9]{2}-[0-9]{2}$`
		member["signature"].Pattern = `^[A-Za-z0-9+/]{85}[AQgw]==$`
		s.Required = append(s.Required, "signature") // it is left out only to sign
	case *manifest.Eligibility:
		member["facts"].AdditionalProperties.AnyOf = fact()
	case diagnosis.Fact:
		member["value"].AnyOf = fact()
	}
}

func integer() *jsonschema.Schema {
	const largest = 1<<53 - 1.0
	return &jsonschema.Schema{Type: "integer", Minimum: new(-largest), Maximum: new(largest)}
}

func fact() []*jsonschema.Schema {
	return []*jsonschema.Schema{{Type: "string"}, {Type: "boolean"}, integer(), {Type: "array", Items: &jsonschema.Schema{Type: "string"}}}
}
