package git_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/cambium-retrieve/retrieve/internal/git"
	"github.com/cambium-retrieve/retrieve/internal/git/gittest"
	"github.com/cambium-retrieve/retrieve/internal/problem"
	"github.com/cambium-retrieve/retrieve/internal/tree"
)

const odd = "sub/é \"odd\"\t*\n.md"

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func write(dir, name, text string) {
	check(os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
	check(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
}

// checkout returns a committed repository, and its subfolder that is the workspace.
func checkout(t *testing.T, initArgs ...string) (root, dir string) {
	root = t.TempDir()
	dir = filepath.Join(root, "docs")
	gittest.Run(t, root, append([]string{"init"}, initArgs...)...)
	write(root, ".gitignore", "*.tmp\n")
	write(dir, "a.md", "one\n")
	write(dir, odd, "\x00\r\n")
	check(os.Symlink("a.md", filepath.Join(dir, "link.md")))
	gittest.Commit(t, root)
	return root, dir
}

func TestRevision(t *testing.T) {
	root, dir := checkout(t)
	first := git.Head(t.Context(), dir)
	write(dir, "a.md", "two\n")
	gittest.Commit(t, root)
	write(dir, "a.md", "uncommitted\n")
	t.Setenv("GIT_DIR", t.TempDir()) // as in a hook of another repository

	open := func(rev string) *git.Revision {
		r, err := git.Open(t.Context(), dir, rev)
		check(err)
		t.Cleanup(func() { check(r.Close()) })
		return r
	}
	old, head := open("HEAD~1"), open("HEAD")
	if old.Commit != first || head.Commit == first || old.Tree == head.Tree {
		t.Errorf("the revisions are %s, %s and %s, %s", old.Commit, old.Tree, head.Commit, head.Tree)
	}
	entries, err := old.ReadDir(".")
	check(err)
	kinds := map[string]tree.Kind{}
	for _, entry := range entries {
		kinds[entry.Name] = entry.Kind
	}
	if diff := cmp.Diff(map[string]tree.Kind{"a.md": tree.File, "sub": tree.Folder, "link.md": tree.Other}, kinds); diff != "" {
		t.Error(diff)
	}
	if _, _, err := old.ReadFile("a.md", 3); !errors.As(err, new(*tree.TooLargeError)) {
		t.Errorf("past the limit: %v", err)
	}
	for name, want := range map[string]string{"a.md": "one\n", odd: "\x00\r\n"} {
		data, stamp, err := old.ReadFile(name, 4)
		if now, _ := head.Stat(name); err != nil || string(data) != want || stamp.Same(now.Stamp) != (name == odd) {
			t.Errorf("%q is %q, %v, with the stamps %d and %d", name, data, err, stamp, now.Stamp)
		}
	}
	for name, want := range map[string]error{"link.md": tree.ErrIrregular, "sub": tree.ErrIrregular, "../.gitignore": fs.ErrNotExist} {
		if _, _, err := old.ReadFile(name, 99); !errors.Is(err, want) {
			t.Errorf("%s gives %v; want %v", name, err, want)
		}
	}
	if _, err := old.ReadDir("a.md"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("listing a file gives %v", err)
	}
}

func TestBadRevision(t *testing.T) {
	root, dir := checkout(t)
	write(root, "new/a.md", "")
	for _, test := range [][3]string{
		{dir, "no-such", "no such commit"}, {dir, "", "no such commit"}, {dir, "--all", "no such commit"},
		{dir, "^HEAD", "no such commit"}, {dir, "HEAD:docs", "no such commit"}, {dir, "HEAD..HEAD", "no such commit"},
		{filepath.Join(root, "new"), "HEAD", "not in that commit"}, {t.TempDir(), "HEAD", "git"},
	} {
		_, err := git.Open(t.Context(), test[0], test[1])
		if input, ok := errors.AsType[*problem.Input](err); !ok || !strings.Contains(input.Problem, test[2]) {
			t.Errorf("%q gives %v; want %q", test[1], err, test[2])
		}
	}
}

func TestLostBlobIsNoDeletion(t *testing.T) {
	root, dir := checkout(t)
	id := gittest.Run(t, root, "rev-parse", "HEAD:docs/a.md")
	check(os.Remove(filepath.Join(root, ".git/objects", id[:2], id[2:])))
	r, err := git.Open(t.Context(), dir, "HEAD")
	check(err)
	defer r.Close()
	if _, _, err := r.ReadFile("a.md", 99); err == nil || errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a lost blob gives %v", err)
	}
	if _, _, err := r.ReadFile(odd, 99); err != nil {
		t.Errorf("the next read gives %v", err)
	}
}

func TestClean(t *testing.T) {
	for name, test := range map[string]struct {
		change func(t *testing.T, dir string)
		clean  bool
	}{
		"untouched":       {func(*testing.T, string) {}, true},
		"saved unchanged": {func(_ *testing.T, dir string) { write(dir, "a.md", "one\n") }, true},
		"ignored":         {func(_ *testing.T, dir string) { write(dir, "b.tmp", "") }, true},
		"outside":         {func(_ *testing.T, dir string) { write(dir, "../b.md", "") }, true},
		"edited":          {func(_ *testing.T, dir string) { write(dir, "a.md", "two\n") }, false},
		"deleted":         {func(_ *testing.T, dir string) { check(os.Remove(filepath.Join(dir, odd))) }, false},
		"untracked":       {func(_ *testing.T, dir string) { write(dir, "b.md", "") }, false},
		"staged":          {func(t *testing.T, dir string) { write(dir, "b.md", ""); gittest.Run(t, dir, "add", ".") }, false},
		"assumed unchanged": {func(t *testing.T, dir string) {
			gittest.Run(t, dir, "update-index", "--assume-unchanged", "a.md")
			write(dir, "a.md", "two\n")
		}, false},
		"other line endings": {func(t *testing.T, dir string) {
			gittest.Run(t, dir, "config", "core.autocrlf", "true")
			write(dir, "a.md", "one\r\n")
		}, false},
	} {
		t.Run(name, func(t *testing.T) {
			root, dir := checkout(t)
			test.change(t, dir)
			want := []string{"", ""}
			if test.clean {
				want = strings.Fields(gittest.Run(t, root, "rev-parse", "HEAD", "HEAD:docs"))
			}
			for _, suspects := range [][]string{nil, {"a.md", "b.md", odd}} {
				if commit, id, ok := git.Clean(t.Context(), dir, suspects, new(git.Memo)); ok != test.clean || !slices.Equal([]string{commit, id}, want) {
					t.Errorf("with the suspects %q: %s, %s, %v", suspects, commit, id, ok)
				}
			}
		})
	}
}

func TestAMemoVouchesOnlyForUnchangedFiles(t *testing.T) {
	t.Parallel()
	root, dir := checkout(t)
	write(dir, "b.md", "one\n")
	gittest.Commit(t, root)
	time.Sleep(2100 * time.Millisecond) // until then the files have no stamps
	var memo git.Memo
	clean := func() bool {
		_, _, ok := git.Clean(t.Context(), dir, nil, &memo)
		return ok
	}
	if !clean() || len(memo) == 0 || !clean() {
		t.Fatalf("a clean checkout is not found so, with a memo of %d bytes", len(memo))
	}
	// The commit changes, and the file does not.
	gittest.Run(t, dir, "update-index", "--cacheinfo", "100644,"+strings.TrimSpace(gittest.Run(t, root, "rev-parse", "HEAD:.gitignore"))+",docs/b.md")
	gittest.Run(t, root, "-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "-m", "other bytes")
	if clean() {
		t.Error("b.md passes for the new commit's")
	}
	if gittest.Run(t, root, "reset", "--soft", "HEAD~1"); !clean() {
		t.Error("the old commit no longer matches")
	}
	// The file changes, and keeps its size and time.
	info, err := os.Stat(filepath.Join(dir, "b.md"))
	check(err)
	write(dir, "b.md", "two\n")
	check(os.Chtimes(filepath.Join(dir, "b.md"), info.ModTime(), info.ModTime()))
	if clean() {
		t.Error("the edit is missed")
	}
}

func TestCleanUnderSHA256(t *testing.T) {
	_, dir := checkout(t, "--object-format=sha256")
	if commit, _, ok := git.Clean(t.Context(), dir, nil, new(git.Memo)); !ok || len(commit) != 64 {
		t.Errorf("got %s, %v", commit, ok)
	}
}

func TestNoCommit(t *testing.T) {
	unborn := t.TempDir()
	gittest.Run(t, unborn, "init")
	for _, dir := range []string{t.TempDir(), unborn} {
		if _, _, ok := git.Clean(t.Context(), dir, nil, new(git.Memo)); ok || git.Head(t.Context(), dir) != "" {
			t.Errorf("%s has a commit", dir)
		}
	}
}

func TestRunsNothingFromTheRepository(t *testing.T) {
	root, dir := checkout(t)
	ran := filepath.Join(t.TempDir(), "ran")
	write(root, ".git/info/attributes", "* filter=note\n")
	for _, key := range []string{"core.fsmonitor", "filter.note.clean", "filter.note.smudge"} {
		gittest.Run(t, root, "config", key, "touch '"+ran+"'; false")
	}
	write(dir, "a.md", "one\n") // the index is now due a refresh
	before := gittest.Snapshot(t, root)

	r, err := git.Open(t.Context(), dir, "HEAD")
	check(err)
	_, _, err = r.ReadFile("a.md", 99)
	check(errors.Join(err, r.Close()))
	_, _, clean := git.Clean(t.Context(), dir, []string{"a.md"}, new(git.Memo))
	if _, err := os.Stat(ran); err == nil || !clean {
		t.Errorf("clean is %v, and looking for the trace of a command gives %v", clean, err)
	}
	if diff := cmp.Diff(before, gittest.Snapshot(t, root)); diff != "" {
		t.Error(diff)
	}
	gittest.Run(t, root, "status")
	if _, err := os.Stat(ran); err != nil {
		t.Errorf("even git status runs no command: %v", err)
	}
}
