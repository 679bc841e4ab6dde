// Package schema describes this module's Go types in JSON Schema 2020-12, as
// they are when written with JSON v2.
package schema

import (
	"cmp"
	"encoding"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/attest"
	"github.com/cambium-retrieve/retrieve/diagnosis"
	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/feed"
	"github.com/cambium-retrieve/retrieve/host"
	"github.com/cambium-retrieve/retrieve/manifest"
)

// known holds the types whose JSON says more than their Go kind does. Reasons
// are not among them, since a reader must accept new ones.
var known = map[reflect.Type]*jsonschema.Schema{
	reflect.TypeFor[digest.Digest]():   {Type: "string", Pattern: "^sha256:[0-9a-f]{64}$"},
	reflect.TypeFor[time.Time]():       {Type: "string", Format: "date-time"},
	reflect.TypeFor[envelope.Status](): enum("current", "stale", "unverified", "unsupported"),
	reflect.TypeFor[manifest.Mode]():   enum(manifest.Filtered, manifest.Scoped, manifest.PreBounded),
	reflect.TypeFor[feed.Kind]():       enum(feed.Reindex, feed.Revoke, feed.Remove, feed.Invalidate, feed.Add, feed.Replace),
	reflect.TypeFor[feed.Scope]():      enum(feed.Governance, feed.Content, feed.Everything),
	reflect.TypeFor[attest.Method]():   enum(attest.Full, attest.Incremental),
	reflect.TypeFor[attest.Role]():     enum(attest.Retriever, attest.Host),
	reflect.TypeFor[host.Rights]():     {Type: "array", Items: enum((^host.Rights(0)).Names()...)},
	reflect.TypeFor[envelope.Match](): enum(envelope.Exact, envelope.SpacingDiffers, envelope.QuotesDiffer, envelope.BothDiffer,
		envelope.NotInThePassage),
	reflect.TypeFor[diagnosis.Outcome](): enum(diagnosis.Eligible, diagnosis.Ineligible, diagnosis.DiagnosticOnly,
		diagnosis.Unsupported),
	reflect.TypeFor[retrieve.Finding](): enum(retrieve.FindingCurrent, retrieve.FindingHeldThen, retrieve.FindingStale, retrieve.FindingWithheld,
		retrieve.FindingUnverified, retrieve.FindingUnsupported, retrieve.FindingInvalid),
}

// For returns a new schema of T. A member is required unless it is tagged
// omitempty or omitzero, or is embedded by pointer, and no others are allowed.
// Only a pointer that is never omitted can be null. A field's jsonschema tag is
// its description.
//
// For panics if T has no JSON form, contains itself, or has a field that hides
// an embedded one.
func For[T any]() *jsonschema.Schema {
	t := reflect.TypeFor[T]()
	s, err := jsonschema.ForType(t, &jsonschema.ForOptions{TypeSchemas: known})
	if err != nil {
		panic(err)
	}
	walk(s, t, false, refine)
	return s
}

type member struct {
	name     string
	t        reflect.Type
	optional bool
}

// members lists a struct's JSON members, those of embedded structs included.
func members(t reflect.Type) (all []member) {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return nil
	}
	for field := range t.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if field.Anonymous {
			for _, m := range members(field.Type) {
				m.optional = m.optional || field.Type.Kind() == reflect.Pointer
				all = append(all, m)
			}
		} else if field.IsExported() && name != "-" {
			all = append(all, member{cmp.Or(name, field.Name), field.Type, strings.Contains(options, "omit")})
		}
	}
	return all
}

// walk visits s, which describes t, and then every schema within it. optional
// says that the value is a member that may be left out.
func walk(s *jsonschema.Schema, t reflect.Type, optional bool, visit func(s *jsonschema.Schema, t reflect.Type, optional bool)) {
	visit(s, t, optional)
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch {
	case known[t] != nil || s.Type == "string":
	case s.Items != nil:
		walk(s.Items, t.Elem(), false, visit)
	case t.Kind() == reflect.Map:
		walk(s.AdditionalProperties, t.Elem(), false, visit)
	default:
		for _, m := range members(t) {
			walk(s.Properties[m.name], m.t, m.optional, visit)
		}
	}
}

// refine corrects what the library infers, which is for JSON v1.
func refine(s *jsonschema.Schema, t reflect.Type, optional bool) {
	nullable := t.Kind() == reflect.Pointer && !optional
	switch {
	case t == reflect.TypeFor[jsontext.Value]():
		*s = jsonschema.Schema{Description: s.Description}
	case t == reflect.TypeFor[[]byte]():
		*s = jsonschema.Schema{Description: s.Description, Type: "string", ContentEncoding: "base64"}
	case known[t] == nil && t.Kind() != reflect.Pointer && t.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		*s = jsonschema.Schema{Description: s.Description, Type: "string"}
	case nullable && s.Enum != nil:
		s.Enum = append(slices.Clone(s.Enum), nil)
	case !nullable && len(s.Types) > 0:
		s.Type, s.Types = s.Types[len(s.Types)-1], nil
	}
	if s.Properties == nil {
		return
	}
	s.Required = nil
	for _, m := range members(t) {
		if !m.optional {
			s.Required = append(s.Required, m.name)
		}
	}
}

func enum[S ~string](values ...S) *jsonschema.Schema {
	s := &jsonschema.Schema{Type: "string"}
	for _, v := range values {
		s.Enum = append(s.Enum, string(v))
	}
	return s
}
