package lexical

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/attest"
	"github.com/cambium-retrieve/retrieve/digest"
)

func TestReadingCreatesNothing(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "home")
	l := open(t, dir)
	description, err := l.Describe(t.Context())
	check(t, err)
	record := attest.Certified(l).Conformance()
	for _, mode := range description.Modes {
		if !record.Covers(attest.Retriever, description.Component, mode) {
			t.Errorf("the record does not cover the mode %s", mode)
		}
	}
	expect(t, l, adapter.Stamp{}, "apple", 0)
	check(t, l.Drop(t.Context()))
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the folder exists before any write: %v", err)
	}
	put(t, l, 1, "apple")
	expect(t, l, stamp(1), "apple", 1)
}

func TestRefusedBatchChangesNothing(t *testing.T) {
	l := open(t, t.TempDir())
	put(t, l, 2, "apple")
	put(t, l, 2, "apple")
	if err := l.Apply(t.Context(), batchOf(1, "apple pie")); !errors.Is(err, adapter.ErrOutOfOrder) {
		t.Errorf("an old batch: %v", err)
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if err := l.Apply(cancelled, batchOf(3, "apple pie")); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled batch: %v", err)
	}
	expect(t, l, stamp(2), "apple", 1)
}

func TestInventoryOutlivesStore(t *testing.T) {
	l := open(t, t.TempDir())
	put(t, l, 1, "apple")
	put(t, l, 2, "pear")
	visited := 0
	summary, err := l.Inventory(t.Context(), everything, func(adapter.Entry) error {
		visited++
		return errors.Join(l.Drop(t.Context()), l.Close())
	})
	if err != nil || visited != 2 || summary.Stamp != stamp(2) {
		t.Errorf("visited %d chunks of %+v: %v", visited, summary, err)
	}
	if _, err := l.Search(t.Context(), asStaff("apple")); !errors.Is(err, errClosed) {
		t.Errorf("a search after Close: %v", err)
	}
}

func TestInventoryStopsAtVisitorsError(t *testing.T) {
	l, enough := open(t, t.TempDir()), errors.New("enough")
	put(t, l, 1, "apple")
	if _, err := l.Inventory(t.Context(), everything, func(adapter.Entry) error { return enough }); !errors.Is(err, enough) {
		t.Errorf("err = %v", err)
	}
}

func TestSmallUpdatesLeaveStoreSmall(t *testing.T) {
	l := open(t, t.TempDir())
	const updates = 120
	for i := range updates {
		batch := batchOf(i, fmt.Sprint("kept ", i), fmt.Sprint("replaced ", i))
		batch.Delete, batch.More = []digest.Digest{id(fmt.Sprint("replaced ", i-1))}, i < updates/2
		check(t, l.Apply(t.Context(), batch))
		if n := segmentsOf(t, l); n > 2*pileUp || !batch.More && n > 10 {
			t.Fatalf("%d segments after %d updates", n, i+1)
		}
	}
	expect(t, l, stamp(updates-1), "kept", updates)
	expect(t, l, stamp(updates-1), "replaced", 1)
	files, err := os.ReadDir(string(l.store))
	if want := segmentsOf(t, l) + 1; err != nil || len(files) != want {
		t.Errorf("the store has the files %v, want %d: %v", files, want, err)
	}
}

func TestSmallUpdateLeavesLargeSegmentAlone(t *testing.T) {
	dir := t.TempDir()
	l, texts := open(t, dir), make([]string, minShard)
	for i := range texts {
		texts[i] = fmt.Sprint("old ", i)
	}
	put(t, l, 1, texts...)
	large := filesIn(t, dir)[0]
	before, err := os.Stat(large)
	check(t, err)
	for i := range 20 {
		batch := batchOf(2+i, fmt.Sprint("new ", i))
		batch.Delete = []digest.Digest{id(texts[i])}
		check(t, l.Apply(t.Context(), batch))
	}
	if after, err := os.Stat(large); err != nil || !os.SameFile(before, after) || !before.ModTime().Equal(after.ModTime()) {
		t.Errorf("the large segment was written again: %v", err)
	}
	expect(t, open(t, dir), stamp(21), "new", 20)
	if _, summary, err := inventory(l, adapter.Selection{}); err != nil || summary.Total != len(texts) {
		t.Errorf("%d chunks, want %d: %v", summary.Total, len(texts), err)
	}
}

func TestCacheKeepsNoLongWordAlive(t *testing.T) {
	l := open(t, t.TempDir())
	put(t, l, 1, "apple")
	heap := func() int {
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		return int(m.HeapAlloc)
	}
	const queries, length = 500, 32_000
	before := heap()
	for i := range queries {
		search(t, l, asStaff(fmt.Sprint(i)+strings.Repeat("a", length)))
	}
	if each := (heap() - before) / queries; each > length/8 {
		t.Errorf("each query left %d bytes in the cache, which counts %d", each, entryBytes)
	}
}

func TestLargeBatchKeepsItsOrder(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	l, batch := open(t, t.TempDir()), batchOf(2)
	put(t, l, 1, "old 1", "old 2", "old 3", "old 4")
	for _, text := range []string{"old 1", "old 2", "old 3"} {
		batch.Delete = append(batch.Delete, id(text))
	}
	for i := range 2*minShard + 100 {
		c := passage("final", "staff")
		if c.ID = id(i % (2 * minShard)); i < 100 { // these are put again at the end
			c.Text = "draft"
		}
		batch.Put, batch.Delete = append(batch.Put, c), append(batch.Delete, c.ID)
	}
	check(t, l.Apply(t.Context(), batch))
	expect(t, l, stamp(2), "old", 1)
	expect(t, l, stamp(2), "draft", 0)
	expect(t, l, stamp(2), "final", 1000)
	_, summary, err := inventory(l, adapter.Selection{})
	if n := segmentsOf(t, l); err != nil || summary.Total != 2*minShard+1 || n != 3 {
		t.Errorf("%d chunks in %d segments: %v", summary.Total, n, err)
	}
}

// In a counted store, the watermark is the number of chunks with the word "count".
func countTo(t fataler, a adapter.Adapter, last int) {
	for n := search(t, a, asStaff("count")).Watermark + 1; n <= last; n++ {
		put(t, a, n, fmt.Sprint("count ", n))
	}
}

// watch searches a counted store until it reaches a watermark.
func watch(ctx context.Context, a adapter.Adapter, until int) error {
	for seen := 0; seen < until; {
		result, err := a.Search(ctx, asStaff("count"))
		if err != nil {
			return err
		}
		if result.Watermark < seen || len(result.Hits) != result.Watermark {
			return fmt.Errorf("%d hits at watermark %d, after %d", len(result.Hits), result.Watermark, seen)
		}
		seen = result.Watermark
	}
	return nil
}

func TestSearchesDuringWritesAndDrops(t *testing.T) {
	dir := t.TempDir()
	writer, other := open(t, dir), open(t, dir)
	ctx, stop := context.WithCancel(t.Context())
	var readers sync.WaitGroup
	defer readers.Wait()
	defer stop()
	for _, l := range []*lexical{writer, other, other} {
		readers.Go(func() {
			for ctx.Err() == nil {
				if err := watch(ctx, l, 1); err != nil && ctx.Err() == nil {
					t.Error(err)
					return
				}
			}
		})
	}
	for range 4 {
		check(t, writer.Drop(ctx))
		countTo(t, writer, 6)
		expect(t, other, stamp(6), "count", 6)
	}
}

// child returns a command that runs this test again, with a store in the variable
// that inChild reads.
func child(t *testing.T, dir string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), "LEXICAL_TEST_STORE="+dir)
	return cmd
}

func inChild() (dir string, ok bool) { return os.LookupEnv("LEXICAL_TEST_STORE") }

func TestWriterInAnotherProcessIsKilled(t *testing.T) {
	if dir, ok := inChild(); ok {
		countTo(t, open(t, dir), 900)
		return
	}
	dir := t.TempDir()
	l, held := open(t, dir), 0
	for round := range 8 {
		var output strings.Builder
		writer := child(t, dir)
		writer.Stdout, writer.Stderr = &output, &output
		check(t, writer.Start())
		ctx, exited := context.WithCancel(t.Context())
		go func() { _ = writer.Wait(); exited() }()
		err := watch(ctx, l, held+3)
		for range round * 20 { // so that the kills land at different steps
			search(t, l, asStaff("count"))
		}
		_ = writer.Process.Kill()
		if <-ctx.Done(); err != nil {
			t.Fatalf("%v\n%s", err, &output)
		}
		entries, summary, err := inventory(open(t, dir), everything)
		check(t, err)
		if held = summary.Watermark; len(entries) != held {
			t.Fatalf("%d chunks at watermark %d", len(entries), held)
		}
	}
	countTo(t, l, held+1)
	if left := l.store.segments(); len(left) != segmentsOf(t, l) {
		t.Errorf("the files %v are left", left)
	}
}
