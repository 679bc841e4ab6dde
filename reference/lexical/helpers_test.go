package lexical

import (
	"context"
	"fmt"
	"io"
	"slices"
	"testing"

	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/digest"
)

// fataler is the part of [testing.TB] that a property test also has.
type fataler interface {
	Helper()
	Fatal(...any)
}

func check(t fataler, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, dir string) *lexical {
	t.Helper()
	a, err := Open(t.Context(), adapter.Home{Dir: dir})
	check(t, err)
	t.Cleanup(func() { check(t, a.(io.Closer).Close()) })
	return a.(*lexical)
}

func id(parts ...any) digest.Digest { return digest.Of(fmt.Appendln(nil, parts...)) }

func stamp(watermark int) adapter.Stamp {
	return adapter.Stamp{Index: id("index"), Watermark: watermark}
}

// passage returns a chunk that is named after its text, and is its own object.
func passage(text string, labels ...string) adapter.Chunk {
	return adapter.Chunk{Entry: adapter.Entry{ID: id(text), Object: id(text), Labels: labels}, Text: text}
}

// put applies a batch of texts labelled "staff".
func put(t fataler, a adapter.Adapter, watermark int, texts ...string) {
	t.Helper()
	check(t, a.Apply(context.Background(), batchOf(watermark, texts...)))
}

func batchOf(watermark int, texts ...string) adapter.Batch {
	batch := adapter.Batch{Stamp: stamp(watermark)}
	for _, text := range texts {
		batch.Put = append(batch.Put, passage(text, "staff"))
	}
	return batch
}

func asStaff(text string) adapter.Query {
	return adapter.Query{Text: text, Labels: []string{"staff"}, Limit: 1000}
}

func search(t fataler, a adapter.Adapter, query adapter.Query) adapter.Result {
	t.Helper()
	result, err := a.Search(context.Background(), query)
	check(t, err)
	return result
}

// expect checks the stamp of the store, and how many chunks hold a word.
func expect(t testing.TB, a adapter.Adapter, want adapter.Stamp, word string, hits int) {
	t.Helper()
	if got := search(t, a, asStaff(word)); got.Stamp != want || len(got.Hits) != hits {
		t.Fatalf("%q has %d hits at %+v, want %d at %+v", word, len(got.Hits), got.Stamp, hits, want)
	}
}

var everything = adapter.Selection{All: true}

// inventory returns the selected entries in order of ID.
func inventory(a adapter.Adapter, selection adapter.Selection) (entries []adapter.Entry, _ adapter.Summary, _ error) {
	summary, err := a.Inventory(context.Background(), selection, func(e adapter.Entry) error {
		entries = append(entries, e)
		return nil
	})
	slices.SortFunc(entries, func(a, b adapter.Entry) int { return a.ID.Compare(b.ID) })
	return entries, summary, err
}

func segmentsOf(t fataler, l *lexical) int {
	t.Helper()
	s, err := l.snapshot(context.Background())
	check(t, err)
	defer s.release()
	return len(s.parts)
}
