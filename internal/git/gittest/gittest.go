// Package gittest makes Git repositories for tests.
package gittest

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cambium-retrieve/retrieve/digest"
)

// Run runs git in dir, apart from the user's configuration, and returns its
// output. It skips the test if there is no git program.
func Run(t testing.TB, dir string, args ...string) string {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("the git program is not installed")
	}
	cmd := exec.CommandContext(t.Context(), "git", append([]string{"-C", dir, "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "maintenance.auto=false"}, args...)...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, "GIT_") })
	cmd.Env = append(cmd.Env, "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("git %q: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

// Commit commits all of dir, making it a repository if need be, and returns the commit.
func Commit(t testing.TB, dir string) string {
	t.Helper()
	Run(t, dir, "init")
	Run(t, dir, "add", "--all")
	Run(t, dir, "commit", "--allow-empty", "--message=test")
	return Run(t, dir, "rev-parse", "HEAD")
}

// Snapshot describes every file and folder under dir, .git included, so that two
// snapshots differ if anything was written in between.
func Snapshot(t testing.TB, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := filepath.WalkDir(dir, func(name string, _ fs.DirEntry, err error) error {
		info, statErr := os.Lstat(name)
		if err != nil || statErr != nil {
			return fmt.Errorf("%s cannot be read", name)
		}
		var data []byte
		if info.Mode().IsRegular() {
			data, err = os.ReadFile(name)
		}
		files[name] = fmt.Sprint(info.Mode(), info.ModTime(), digest.Of(data))
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}
