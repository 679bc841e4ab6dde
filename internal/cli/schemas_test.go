package cli

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/conformance"
	"github.com/cambium-retrieve/retrieve/fixtures"
	"github.com/cambium-retrieve/retrieve/internal/schema"
	"github.com/cambium-retrieve/retrieve/internal/schema/schematest"
)

func TestPublishedReports(t *testing.T) {
	schematest.Published(t, "init", "What init wrote", schema.Exact[initReport]())
	schematest.Published(t, "sync", "What a sync did", schema.Exact[syncReport]())
	schematest.Published(t, "status", "A principal's snapshot status", schema.Exact[statusReport]())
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
	for _, c := range []struct {
		schema, args string
		status       int
		has          string // so that the output is not trivially valid
	}{
		{"init", "init -C FRESH", 0, "retrieval.yaml"},
		{"results", "search leave", 0, "no-read-back"},
		{"sync", "sync --counts", 0, `"facts"`},
		{"results", "search leave", 0, `"trace"`},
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
		for _, arg := range strings.Fields(c.args) {
			args = append(args, places.Replace(arg))
		}
		var stdout, stderr bytes.Buffer
		if status := Run(t.Context(), Env{Stdout: &stdout, Stderr: &stderr}, args); status != c.status || !strings.Contains(stdout.String(), c.has) {
			t.Errorf("%s: exit status %d, want %d and %s\n%s%s", c.args, status, c.status, c.has, &stdout, &stderr)
		} else if err := schematest.Validate(schematest.Load(t, c.schema), stdout.Bytes()); err != nil {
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
