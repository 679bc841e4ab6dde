package cli_test

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/cambium-retrieve/retrieve/fixtures"
	"github.com/cambium-retrieve/retrieve/internal/cli"
)

// execute runs the command in this process, with no input and a fixed clock.
func execute(t testing.TB, args ...string) (stdout, stderr string, exit int) {
	var out, messages strings.Builder
	now := func() time.Time { return time.Date(2027, 1, 2, 15, 0, 0, 0, time.UTC) }
	exit = cli.Run(t.Context(), cli.Env{Stdin: strings.NewReader(""), Stdout: &out, Stderr: &messages, Now: now}, args)
	return out.String(), messages.String(), exit
}

// An office is a working folder with a copy of the handbook in it. Its state is
// in the default place, under "state".
type office struct{ testing.TB }

func newOffice(t testing.TB) office {
	dir := t.TempDir()
	t.Chdir(dir)
	t.Setenv("XDG_STATE_HOME", filepath.Join(dir, "state"))
	o := office{t}
	o.ok(os.CopyFS("handbook", fixtures.Handbook()))
	return o
}

func (o office) ok(err error) {
	o.Helper()
	if err != nil {
		o.Fatal(err)
	}
}

func (o office) write(name, text string) string {
	o.Helper()
	o.ok(os.WriteFile(name, []byte(text), 0o600))
	return text
}

func (o office) edit(name, old, replacement string) {
	o.Helper()
	data, err := os.ReadFile(name)
	o.ok(err)
	o.has(string(data), old)
	o.write(name, strings.Replace(string(data), old, replacement, 1))
}

// run returns standard output, or standard error if that is empty. In args, an
// underscore stands for a space.
func (o office) run(exit int, args string) string {
	o.Helper()
	words := strings.Fields("-C handbook --as olivia " + args)
	for i := range words {
		words[i] = strings.ReplaceAll(words[i], "_", " ")
	}
	stdout, stderr, got := execute(o, words...)
	if got != exit {
		o.Fatalf("%s: exit status %d, want %d\n%s%s", args, got, exit, stdout, stderr)
	}
	return cmp.Or(stdout, stderr)
}

func (o office) has(text string, parts ...string) {
	o.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			o.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func (o office) lacks(text string, parts ...string) {
	o.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			o.Errorf("%q is in:\n%s", part, text)
		}
	}
}
