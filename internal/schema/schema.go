// Package schema describes this module's Go types in JSON Schema 2020-12, as
// they are when written with JSON v2.
package schema

import (
	"encoding"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/attest"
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
	reflect.TypeFor[retrieve.Finding](): enum(retrieve.Current, retrieve.HeldThen, retrieve.Stale, retrieve.Withheld,
		retrieve.Unverified, retrieve.Unsupported, retrieve.Invalid),
}

// For returns a new schema of T. A member is required unless it is tagged
// omitempty or omitzero, and no others are allowed. Only a pointer that is never
// omitted can be null. A field's jsonschema tag is its description.
//
// For panics if T has no JSON form, or contains itself.
func For[T any]() *jsonschema.Schema {
	t := reflect.TypeFor[T]()
	s, err := jsonschema.ForType(t, &jsonschema.ForOptions{TypeSchemas: known})
	if err != nil {
		panic(err)
	}
	refine(s, t, false)
	return s
}

// refine corrects what the library infers, which is for JSON v1.
func refine(s *jsonschema.Schema, t reflect.Type, nullable bool) {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	} else {
		nullable = false
	}
	if len(s.Types) > 0 && !nullable {
		s.Type, s.Types = s.Types[len(s.Types)-1], nil
	}
	switch kind := t.Kind(); {
	case known[t] != nil:
		if nullable && s.Enum != nil {
			s.Enum = append(slices.Clone(s.Enum), nil)
		}
	case t.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		*s = jsonschema.Schema{Type: "string", Description: s.Description}
	case kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8 && t.Elem().PkgPath() == "":
		*s = jsonschema.Schema{Description: s.Description} // raw JSON, or else base64
		if !t.Implements(reflect.TypeFor[interface{ MarshalJSON() ([]byte, error) }]()) {
			s.Type, s.ContentEncoding = "string", "base64"
		}
	case kind == reflect.Slice || kind == reflect.Array:
		refine(s.Items, t.Elem(), true)
	case kind == reflect.Map:
		refine(s.AdditionalProperties, t.Elem(), true)
	case kind == reflect.Struct:
		for _, field := range reflect.VisibleFields(t) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if name == "" {
				name = field.Name
			}
			if member := s.Properties[name]; member != nil && !field.Anonymous {
				refine(member, field.Type, slices.Contains(s.Required, name))
			}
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
