package corpus

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/fixtures"
	"github.com/cambium-retrieve/retrieve/internal/problem"
	"github.com/cambium-retrieve/retrieve/internal/tree"
)

// failingTree fails to read one path.
type failingTree struct {
	tree.Tree
	path string
	err  error
}

func (t *failingTree) ReadDir(dir string) ([]tree.Entry, error) {
	if dir == t.path {
		return nil, t.err
	}
	return t.Tree.ReadDir(dir)
}

func (t *failingTree) ReadFile(name string, limit int64) ([]byte, tree.Stamp, error) {
	if name == t.path {
		return nil, 0, t.err
	}
	return t.Tree.ReadFile(name, limit)
}

func handbook(t *testing.T) *failingTree {
	dir := t.TempDir()
	if err := os.CopyFS(dir, fixtures.Handbook()); err != nil {
		t.Fatal(err)
	}
	return &failingTree{Tree: tree.Dir(dir)}
}

var byFolder = Inputs{AsOf: "2027-01-02", Label: func(_ context.Context, paths []string) ([][]string, error) {
	labels := make([][]string, len(paths))
	for i, path := range paths {
		labels[i] = strings.Split(path, "/")[:1]
	}
	return labels, nil
}}

// Spec: POL-5, POL-6.
func TestOnlyAPagesOwnFaultExcludesIt(t *testing.T) {
	for _, c := range []struct {
		path     string
		err      error
		eligible int // or 0 if the observation fails
	}{
		{"", nil, 6},
		{"hr/hiring.md", fs.ErrPermission, 5},
		{"hr/hiring.md", syscall.EIO, 0},
		{"hr", fs.ErrPermission, 0},
		{"hr", syscall.EMFILE, 0},
		{".", fs.ErrNotExist, 0},
	} {
		files := handbook(t)
		files.path, files.err = c.path, c.err
		got, err := NewObserver(files, nil).Observe(t.Context(), byFolder)
		if c.eligible > 0 && (err != nil || got.Count().Eligible != c.eligible) {
			t.Errorf("%v on %q: got %v, want %d eligible pages", c.err, c.path, err, c.eligible)
		}
		if e, ok := errors.AsType[*problem.Unsupported](err); c.eligible == 0 && (!ok || e.Reason != envelope.WorkspaceUnreadable) {
			t.Errorf("%v on %q: got %v, want an unreadable workspace", c.err, c.path, err)
		}
	}
}

func TestShardsSurviveEncoding(t *testing.T) {
	c, err := NewObserver(handbook(t), nil).Observe(t.Context(), byFolder)
	if err != nil || c.Count().Pages != 12 {
		t.Fatal(c, err)
	}
	for _, s := range c.Shards {
		again := newShard(s.Pages())
		if diff := cmp.Diff([]any{s.Encoded(), s.Count, s.files}, []any{again.Encoded(), again.Count, again.files}); diff != "" {
			t.Error(diff)
		}
	}
}
