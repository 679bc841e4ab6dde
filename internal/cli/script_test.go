package cli_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/cambium-retrieve/retrieve/fixtures"
	"github.com/cambium-retrieve/retrieve/internal/cli"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"cambium-retrieve": func() { os.Exit(cli.Main()) }})
}

// Each script starts beside a copy of the handbook, and runs the command as a process.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/scripts",
		Setup: func(env *testscript.Env) error {
			env.Setenv("XDG_STATE_HOME", filepath.Join(env.WorkDir, "state"))
			return os.CopyFS(filepath.Join(env.WorkDir, "handbook"), fixtures.Handbook())
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// exits STATUS ARGS... runs the command, which must exit with that status.
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				status := 0
				if exit, ok := errors.AsType[*exec.ExitError](ts.Exec("cambium-retrieve", args[1:]...)); ok {
					status = exit.ExitCode()
				}
				if strconv.Itoa(status) != args[0] {
					ts.Fatalf("exit status %d, want %s", status, args[0])
				}
			},
			// edit FILE OLD NEW replaces text, which must be there.
			"edit": func(ts *testscript.TestScript, _ bool, args []string) {
				content := ts.ReadFile(args[0])
				if !strings.Contains(content, args[1]) {
					ts.Fatalf("%s has no %q", args[0], args[1])
				}
				replacement, err := strconv.Unquote(`"` + strings.ReplaceAll(args[2], `"`, `\"`) + `"`)
				ts.Check(err)
				ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.Replace(content, args[1], replacement, 1)), 0o666))
			},
		},
	})
}

func TestTheREADMEsTourReplays(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("sed"); err != nil {
		t.Skip("the tour needs a shell with sed")
	}
	readme, err := os.ReadFile("../../README.md")
	if err != nil {
		t.Fatal(err)
	}
	var want, got strings.Builder
	for _, block := range regexp.MustCompile("(?s)```console\n(.*?)```").FindAllSubmatch(readme, -1) {
		want.Write(block[1])
	}
	dir, state := t.TempDir(), t.TempDir()
	if err := os.CopyFS(dir, fixtures.Handbook()); err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(want.String()) {
		if command, ok := strings.CutPrefix(line, "$ "); ok {
			cmd := exec.CommandContext(t.Context(), "sh", "-c", command)
			cmd.Dir, cmd.Env = dir, append(os.Environ(), "XDG_STATE_HOME="+state)
			output, _ := cmd.CombinedOutput() // a failure shows in the output
			got.WriteString(line + string(output))
		}
	}
	if diff := cmp.Diff(want.String(), got.String()); diff != "" || !strings.Contains(got.String(), "snapshot: stale") {
		t.Errorf("the tour (-README +now):\n%s", diff)
	}
}
