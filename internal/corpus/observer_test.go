package corpus

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"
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

// settledTree gives every file a stamp at once, which changes only for one path.
type settledTree struct {
	tree.Tree
	edited string
}

func (t *settledTree) stamp(name string) tree.Stamp {
	if name == t.edited {
		return 2
	}
	return 1
}

func (t *settledTree) ReadDir(dir string) ([]tree.Entry, error) {
	entries, err := t.Tree.ReadDir(dir)
	for i := range entries {
		entries[i].Stamp = t.stamp(path.Join(dir, entries[i].Name))
	}
	return entries, err
}

func (t *settledTree) ReadFile(name string, limit int64) ([]byte, tree.Stamp, error) {
	data, _, err := t.Tree.ReadFile(name, limit)
	return data, t.stamp(name), err
}

func TestTheHostLabelsOnlyWhatChanged(t *testing.T) {
	dir := handbook(t).Tree.(tree.Dir)
	const pages = 600 // so that they share shards
	for i := range pages {
		if err := os.WriteFile(filepath.Join(string(dir), "hr", fmt.Sprint(i, ".md")), nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	files := &settledTree{Tree: dir}
	observer, in := NewObserver(files, nil), byFolder
	var asked atomic.Int64
	in.Label = func(ctx context.Context, paths []string) ([][]string, error) {
		asked.Add(int64(len(paths)))
		return byFolder.Label(ctx, paths)
	}
	observe := func() int64 {
		c, err := observer.Observe(t.Context(), in)
		if err != nil {
			t.Fatal(err)
		}
		for p := range c.Pages() {
			if len(p.Labels) != 1 {
				t.Fatalf("%s has the labels %q", p.Path, p.Labels)
			}
		}
		return asked.Swap(0)
	}
	all := observe()
	files.edited = "hr/7.md"
	afterEdit := observe()
	in.LabelRevision[0]++
	if afterRevision := observe(); all < pages || afterEdit != 1 || afterRevision != all {
		t.Errorf("it asked about %d paths, then %d after an edit, and %d under a new revision", all, afterEdit, afterRevision)
	}
}
