package state

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/cambium-retrieve/retrieve/fixtures"
	"github.com/cambium-retrieve/retrieve/internal/corpus"
	"github.com/cambium-retrieve/retrieve/internal/tree"
)

func TestTheCacheKeepsWhatItsRootsNeedAndLittleMore(t *testing.T) {
	f, dir := newFolder(t), t.TempDir()
	must(t, os.CopyFS(dir, fixtures.Handbook()))
	observer := corpus.NewObserver(tree.Dir(dir), nil)
	edition := func(n int) *corpus.Corpus {
		must(t, os.WriteFile(filepath.Join(dir, "handbook", "edited.md"), fmt.Append(nil, "edition ", n), 0o600))
		c, err := observer.Observe(t.Context(), corpus.Inputs{
			AsOf:  "2027-01-02",
			Label: func(_ context.Context, paths []string) ([][]string, error) { return make([][]string, len(paths)), nil },
		})
		must(t, err)
		return c
	}
	files := func() int {
		entries, err := os.ReadDir(string(f.Cache.blobs))
		must(t, err)
		return len(entries)
	}
	first := edition(0)
	must(t, f.Cache.Save("old", first, 0, "annex 0"))
	atFirst, last := files(), first
	for n := 1; n <= 10; n++ {
		last = edition(n)
		must(t, f.Cache.Save("new", last, n, fmt.Sprint("annex ", n)))
	}
	// The last two saves have a shard and an annex of their own.
	if got := files(); got != atFirst+4 {
		t.Errorf("%d files, want %d", got, atFirst+4)
	}
	for name, want := range map[string]struct {
		*corpus.Corpus
		n int
	}{"old": {first, 0}, "new": {last, 10}} {
		n := -1
		c, annex, err := f.Cache.Load(name, &n)
		if err != nil || c == nil || !c.Equal(want.Corpus) || n != want.n || annex != fmt.Sprint("annex ", n) {
			t.Errorf("%s came back with the note %d and the annex %q: %v", name, n, annex, err)
		}
	}
}

func TestProcessesThatAllFindNoCacheKeepEachOthersWrites(t *testing.T) {
	const processes = 8
	for range 3 {
		f := newFolder(t)
		var wg sync.WaitGroup
		for i := range processes {
			other, err := Existing(f.Dir)
			must(t, err)
			wg.Go(func() {
				if i%2 == 0 {
					_, _, err = other.Cache.Load("none", nil)
				}
				if err := errors.Join(err, other.Cache.Remember(fmt.Sprint(i), true)); err != nil {
					t.Error(err)
				}
			})
		}
		wg.Wait()
		for i := range processes {
			if !f.Cache.Recall(fmt.Sprint(i), new(bool)) {
				t.Fatalf("write %d succeeded, and is lost", i)
			}
		}
	}
}
