// Package schematest keeps the files under schemas/ in step with the code, and
// checks documents against them.
package schematest

import (
	"bytes"
	"flag"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v3"
)

var update = flag.Bool("update-schemas", false, "rewrite the files under schemas/")

func file(name string) string {
	_, source, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(source), "..", "..", "..", "schemas", name+".schema.json")
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Published fails unless the file of this name holds s, under this title.
func Published(t *testing.T, name, title string, s *jsonschema.Schema) {
	t.Helper()
	s.Schema, s.Title = "https://json-schema.org/draft/2020-12/schema", title
	want, err := json.Marshal(s, jsontext.WithIndent("  "))
	must(t, err)
	want = append(want, '\n')
	if *update {
		must(t, os.WriteFile(file(name), want, 0o644))
	}
	if got, err := os.ReadFile(file(name)); err != nil || !bytes.Equal(got, want) {
		t.Errorf("schemas/%s.schema.json is out of date: run go test ./host ./internal/schema ./internal/cli -run Published -update-schemas", name)
	}
}

// Load returns the published schema of this name.
func Load(t *testing.T, name string) *jsonschema.Resolved {
	t.Helper()
	data, err := os.ReadFile(file(name))
	must(t, err)
	var s jsonschema.Schema
	must(t, json.Unmarshal(data, &s))
	resolved, err := s.Resolve(nil)
	must(t, err)
	return resolved
}

// Validate checks a JSON document.
func Validate(s *jsonschema.Resolved, document []byte) error {
	var v any
	if err := json.Unmarshal(document, &v); err != nil {
		return err
	}
	return s.Validate(v)
}

// FromYAML returns a YAML document as JSON.
func FromYAML(t *testing.T, document []byte) []byte {
	t.Helper()
	var v any
	must(t, yaml.Unmarshal(document, &v))
	data, err := json.Marshal(v)
	must(t, err)
	return data
}
