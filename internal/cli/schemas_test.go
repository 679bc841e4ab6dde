package cli

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/conformance"
	"github.com/cambium-retrieve/retrieve/fixtures"
	"github.com/cambium-retrieve/retrieve/internal/report"
	"github.com/cambium-retrieve/retrieve/internal/schema"
	"github.com/cambium-retrieve/retrieve/internal/schema/schematest"
	"github.com/cambium-retrieve/retrieve/internal/service"
)

func TestPublishedReports(t *testing.T) {
	schematest.Published(t, "verify", "The findings on some citations", schema.Exact[report.Document]())
	schematest.Published(t, "quote", "Where a quotation lies", schema.Exact[quoteReport]())
	schematest.Published(t, "key", "The public keys that verify citations", schema.Exact[keyReport]())
	schematest.Published(t, "record-check", "How much of the operator's record was checked", schema.Exact[recordReport]())
	schematest.Published(t, "init", "What init wrote", schema.Exact[initReport]())
	schematest.Published(t, "sync", "What a sync did", schema.Exact[syncReport]())
	schematest.Published(t, "status", "A principal's snapshot status", schema.Exact[service.Overview]())
	schematest.Published(t, "preview", "Who would gain and lose which pages", schema.Exact[previewReport]())
	schematest.Published(t, "unsupported", "Why a command ended with exit status 3", schema.Exact[retrieve.Currency]())
	schematest.Published(t, "conformance-cases", "The conformance cases, by role", schema.Exact[map[string][]conformance.Case]())
}

func TestOutputFitsSchemas(t *testing.T) {
	handbook, fresh, state := t.TempDir(), t.TempDir(), t.TempDir()
	if err := os.CopyFS(handbook, fixtures.Handbook()); err != nil {
		t.Fatal(err)
	}
	open := "schema: cambium-grants/v1\ntenant: acme\nprincipals: {alice: staff}\ngrants: {to: group:staff, paths: hr/**}\n"
	if err := os.WriteFile(filepath.Join(state, "next.yaml"), []byte(open), 0o600); err != nil {
		t.Fatal(err)
	}
	places := strings.NewReplacer("FRESH", fresh, "STATE", state)
	var previous []byte // each command reads what the last one wrote
	for _, c := range []struct {
		schema, args string
		status       int
		has          string // so that the output is not trivially valid
	}{
		{"init", "init -C FRESH", 0, "retrieval.yaml"},
		{"results", "search leave", 0, "no-read-back"},
		{"sync", "sync --counts", 0, `"facts"`},
		{"results", "search leave", 0, `"trace"`},
		{"verify", "verify - STATE/next.yaml --selectors --at-issue", exitFailed, "TextQuoteSelector"},
		{"results", "search leave", 0, `"attestation"`},
		{"quote", "quote leave -", 0, `"utf16"`},
		{"key", "key", 0, "PUBLIC KEY"},
		{"signed", "record anchor", 0, "anchor+json"},
		{"signed", "record export", 0, "record+json"},
		{"record-check", "record check -", 0, `"entries"`},
		{"results", "search leave --as nobody", exitUnsupported, "unknown-principal"},
		{"unsupported", "manifest --as nobody", exitUnsupported, "unknown-principal"},
		{"manifest", "manifest", 0, `"sources"`},
		{"feed", "feed", 0, `"previous":null`},
		{"feed", "feed --since 1", 0, `"previous":"sha256:`},
		{"status", "status", 0, `"payload"`},
		{"diagnosis", "diagnose", 0, `"unsupported"`},
		{"diagnosis", "diagnose --as priya", 0, `"count"`},
		{"preview", "preview --new-grants STATE/next.yaml", 0, "hr/hiring.md"},
		{"conformance-report", "conformance --case put", 0, `"pass"`},
		{"conformance-cases", "conformance --list", 0, "HST-1"},
	} {
		args := []string{"--json"}
		if !strings.HasPrefix(c.args, "conformance") {
			args = append(args, "-C", handbook, "--state", filepath.Join(state, "state"), "--as", "olivia")
		}
		for arg := range strings.FieldsSeq(c.args) {
			args = append(args, places.Replace(arg))
		}
		var stdout, stderr bytes.Buffer
		status := Run(t.Context(), Env{Stdin: bytes.NewReader(previous), Stdout: &stdout, Stderr: &stderr}, args)
		if status != c.status || !strings.Contains(stdout.String(), c.has) {
			t.Fatalf("%s: exit status %d, want %d and %s\n%s%s", c.args, status, c.status, c.has, &stdout, &stderr)
		}
		if previous = stdout.Bytes(); c.schema == "signed" {
			checkSignedLines(t, previous)
		} else if err := schematest.Validate(schematest.Load(t, c.schema), previous); err != nil {
			t.Errorf("%s: %v", c.args, err)
		}
	}
	for _, name := range []string{"retrieval", "grants"} {
		data, err := os.ReadFile(filepath.Join(fresh, name+".yaml"))
		if err == nil {
			err = schematest.Validate(schematest.Load(t, name), schematest.FromYAML(t, data))
		}
		if err != nil {
			t.Errorf("the starter %s.yaml: %v", name, err)
		}
	}
}

func checkSignedLines(t *testing.T, export []byte) {
	for line := range bytes.Lines(export) {
		var signed struct {
			Type    string `json:"payloadType"`
			Payload []byte `json:"payload"`
		}
		err := json.Unmarshal(line, &signed)
		payload := "record-entry"
		if strings.Contains(signed.Type, "anchor") {
			payload = "anchor"
		}
		err = errors.Join(err, schematest.Validate(schematest.Load(t, "signed"), line), schematest.Validate(schematest.Load(t, payload), signed.Payload))
		if err != nil {
			t.Errorf("%s: %v", signed.Payload, err)
		}
	}
}
