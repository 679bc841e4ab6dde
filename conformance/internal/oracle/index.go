// Package oracle says what the suite expects, in the slowest and plainest way.
// It borrows the SDK's types and none of its logic, so the two cannot share a mistake.
package oracle

import (
	"maps"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/digest"
)

// An Index is what a store should hold. It is a value: no method changes it.
type Index struct {
	adapter.Stamp
	Chunks map[digest.Digest]adapter.Chunk
}

// After returns the index once it has taken the batch.
func (x Index) After(b adapter.Batch) Index {
	next := Index{b.Stamp, map[digest.Digest]adapter.Chunk{}}
	if b.Index == x.Index {
		maps.Copy(next.Chunks, x.Chunks)
	}
	for _, id := range b.Delete {
		delete(next.Chunks, id)
	}
	for _, c := range b.Put {
		next.Chunks[c.ID] = c
	}
	return next
}

// Selected returns the chunks that an inventory lists, by ID.
func (x Index) Selected(s adapter.Selection) []adapter.Chunk {
	return x.where(func(c adapter.Chunk) bool { return s.All || slices.Contains(s.Objects, c.Object) })
}

// Visible returns the chunks that a search may return, by ID.
func (x Index) Visible(labels []string) []adapter.Chunk {
	return x.where(func(c adapter.Chunk) bool {
		return slices.ContainsFunc(c.Labels, func(l string) bool { return slices.Contains(labels, l) })
	})
}

func (x Index) where(keep func(adapter.Chunk) bool) []adapter.Chunk {
	var chunks []adapter.Chunk
	for _, c := range x.Chunks {
		if keep(c) {
			chunks = append(chunks, c)
		}
	}
	slices.SortFunc(chunks, func(a, b adapter.Chunk) int { return a.ID.Compare(b.ID) })
	return chunks
}

// Words returns the runs of letters and digits in text.
func Words(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// Matches reports whether every engine must count text as a match: it has each
// word of the query, spelt the same way. An engine is free to match more.
func Matches(text, query string) bool {
	have, want := Words(text), Words(query)
	return len(want) > 0 && !slices.ContainsFunc(want, func(w string) bool { return !slices.Contains(have, w) })
}

// SameScore leaves one part in a million for sums that are taken in another order.
func SameScore(x, y float64) bool { return math.Abs(x-y) <= 1e-6*max(math.Abs(x), math.Abs(y)) }

// Everywhere is a word in every chunk, so that one search reaches them all.
const Everywhere = "handbook"

// Unembeddable is a word that the suite's embedder fails on.
const Unembeddable = "unembeddable"

// Nouns are words on unrelated subjects, which no stemmer or stop list touches.
var Nouns = strings.Fields(`otter violin glacier saffron turbine harbour lantern
	cactus pretzel compass walnut tornado magnet sapphire canoe falcon chimney
	yoghurt telescope anchor bamboo helmet orchid pyramid trumpet volcano wallet
	zebra ladder mustard igloo kettle meteor napkin oyster pigeon quartz ribbon
	saddle tractor`)
