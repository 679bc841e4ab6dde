package lexical

import (
	"fmt"
	"slices"
	"testing"

	"github.com/cambium-retrieve/retrieve/adapter"
)

// A large sync sends all its deletions first, in no useful order.
func TestMergingWaitsForTheEndOfTheDeletions(t *testing.T) {
	const segments, size = 2 * pileUp, 8
	dir := t.TempDir()
	l := open(t, dir)
	w := writer{store: l.store}
	defer w.close()
	check(t, l.store.create())
	thinning, unmerged := adapter.Batch{Stamp: stamp(2), More: true}, head{Stamp: stamp(1)}
	for segment := range segments {
		var texts []string
		for i := range size {
			texts = append(texts, fmt.Sprint("fig ", segment, " ", i))
		}
		check(t, w.add(l.shards(batchOf(1, texts...))))
		thinning.Delete = append(thinning.Delete, id(texts[0]))
		unmerged.Segments = append(unmerged.Segments, listed{file: w.parts[segment].file})
	}
	check(t, l.store.publish(unmerged))

	before := filesIn(t, dir)
	check(t, l.Apply(t.Context(), thinning))
	if after := filesIn(t, dir); !slices.Equal(before, after) {
		t.Errorf("with more to come, %d files became %d", len(before), len(after))
	}
	check(t, l.Apply(t.Context(), adapter.Batch{Stamp: stamp(3)}))
	if after := filesIn(t, dir); len(after) >= len(before) {
		t.Errorf("at the end, %d files became %d", len(before), len(after))
	}
	expect(t, l, stamp(3), "fig", segments*(size-1))
}
