package schema_test

import (
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/google/jsonschema-go/jsonschema"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/host"
	"github.com/cambium-retrieve/retrieve/internal/schema"
	"github.com/cambium-retrieve/retrieve/manifest"
)

func validate(t *testing.T, s *jsonschema.Schema, data []byte) error {
	t.Helper()
	resolved, err := s.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	var v any
	if err := json.Unmarshal(data, &v); err != nil {
		t.Fatalf("%v in %s", err, data)
	}
	return resolved.Validate(v)
}

func TestFor(t *testing.T) {
	type sample struct {
		From     *digest.Digest     `json:"from"`
		List     []string           `json:"list"`
		Boundary *manifest.Boundary `json:"boundary,omitzero"`
		Status   envelope.Status    `json:"status,omitzero"`
		Rights   host.Rights        `json:"rights,omitzero"`
	}
	for document, valid := range map[string]bool{
		`{"from":null,"list":[]}`:                                        true,
		`{"from":"` + digest.Of(nil).String() + `","list":["a"]}`:        true,
		`{"from":null,"list":[],"status":"stale","rights":["objects"]}`:  true,
		`{"from":null,"list":[],"boundary":{"name":"n","evidence":"e"}}`: true,
		`{"from":"sha256:00","list":[]}`:                                 false,
		`{"list":[]}`:                                                    false,
		`{"from":null,"list":null}`:                                      false,
		`{"from":null,"list":[],"boundary":null}`:                        false,
		`{"from":null,"list":[],"status":"fresh"}`:                       false,
		`{"from":null,"list":[],"rights":["write"]}`:                     false,
		`{"from":null,"list":[],"more":1}`:                               false,
	} {
		if err := validate(t, schema.For[sample](), []byte(document)); (err == nil) != valid {
			t.Errorf("%s: valid should be %t, got %v", document, valid, err)
		}
	}
}

func TestForEmbedded(t *testing.T) {
	data, err := json.Marshal(retrieve.Results{Passages: []envelope.Envelope{{Header: manifest.Header{Mode: manifest.Scoped}}}})
	if err != nil {
		t.Fatal(err)
	}
	if err := validate(t, schema.For[retrieve.Results](), data); err != nil {
		t.Error(err)
	}
}
