package retrieve_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
)

var codeBlock = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")

func TestReadmeProgramCompiles(t *testing.T) {
	blocks := codeBlock.FindAllStringSubmatch(readDoc(t, "README.md"), -1)
	i := slices.IndexFunc(blocks, func(block []string) bool { return block[1] == "go" })
	if i < 0 {
		t.Fatal("the README has no Go program")
	}
	program := filepath.Join(t.TempDir(), "main.go")
	if err := os.WriteFile(program, []byte(blocks[i][2]), 0o600); err != nil {
		t.Fatal(err)
	}
	// Unlike go build, this compiles the program without linking it.
	if out, err := exec.CommandContext(t.Context(), "go", "list", "-export", program).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

func readDoc(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
