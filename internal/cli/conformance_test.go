package cli_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func runConformance(t *testing.T, args ...string) (status int, output string) {
	stdout, stderr, status := execute(t, append([]string{"conformance"}, args...)...)
	return status, stdout + stderr
}

func TestConformanceWritesTheShippedRecord(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	record, junit, page := filepath.Join(dir, "record.json"), filepath.Join(dir, "junit.xml"), filepath.Join(dir, "report.html")
	if status, output := runConformance(t, "--record", record, "--junit", junit, "--html", page); status != 0 || !strings.Contains(output, "conforms as a retriever") {
		t.Fatalf("exit status %d\n%s", status, output)
	}
	shipped, err := os.ReadFile("../../reference/lexical/conformance.json")
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{record: string(shipped), junit: `<testcase name="put"`, page: "<code>put</code>"} {
		if got, err := os.ReadFile(name); err != nil || !strings.Contains(string(got), want) {
			t.Errorf("%s lacks %s (%v)", name, want, err)
		}
	}
}

func TestConformanceWithNoTemporaryFolder(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", filepath.Join(dir, "missing"))
	t.Setenv("TMP", filepath.Join(dir, "missing")) // on Windows
	record := filepath.Join(dir, "record.json")
	status, output := runConformance(t, "--record", record)
	if _, err := os.Stat(record); err == nil || status != 3 || !strings.Contains(output, "no verdict") {
		t.Errorf("exit status %d, and the record's error is %v\n%s", status, err, output)
	}
}

func TestConformanceArguments(t *testing.T) {
	if _, err := exec.LookPath("cat"); err != nil {
		t.Skip("this system has no true, false and cat")
	}
	for _, test := range []struct {
		args   string
		status int
		want   string
	}{
		{"--list", 0, "host-deny-user"},
		{"--case put --json", 0, `"outcome": "pass"`},
		{"--case put --known-failure put --timeout 90s", 1, "cambium-retrieve conformance --case put --timeout=1m30s\n"},
		{"--case putt", 2, `no retriever case "putt"`},
		{"--case put --record r.json", 2, "earns no record"},
		{"put", 2, "comes before --"},
		{"--host cat -- cat", 2, "one subject"},
		{"--modes scoped", 2, "is for a Host"},
		{"-- true", 2, "it ended (exit status 0)"},
		{"-- false", 2, "it ended (exit status 1)"},
		{"-- cat", 2, "needs exactly one object"},
		{"--index cat", 2, "needs exactly one object"},
		{"--host true", 2, "it ended (exit status 0)"},
		{"-- no-such-program", 2, "not found"},
	} {
		if status, output := runConformance(t, strings.Fields(test.args)...); status != test.status || !strings.Contains(output, test.want) {
			t.Errorf("%s: exit status %d, want %d and %q\n%s", test.args, status, test.status, test.want, output)
		}
	}
}
