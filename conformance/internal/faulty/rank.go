package faulty

import (
	"context"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/conformance"
	"github.com/cambium-retrieve/retrieve/conformance/internal/oracle"
	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/manifest"
)

// A ranker scores the visible chunks, in any order.
type ranker func(e *engine, visible []adapter.Chunk, q adapter.Query) []adapter.Hit

// Sound returns engines that differ in every way that the spec allows.
func Sound() []Adapter {
	return []Adapter{
		{Name: "lexical"},
		{Name: "with-headings", rank: func(e *engine, visible []adapter.Chunk, q adapter.Query) []adapter.Hit {
			return sum(lexical(e, visible, q), lexical(e, headings(visible), q))
		}},
		{Name: "dense", rank: dense, hooks: embedding},
		{Name: "hybrid", rank: fused(lexical, dense), hooks: embedding},
		{Name: "index-wide-statistics", rank: everSeen, modes: []manifest.Mode{manifest.Scoped, manifest.PreBounded}, hooks: hooks{onApply: remember}},
		{Name: "pre-bounded-only", modes: []manifest.Mode{manifest.PreBounded}},
		{Name: "serves-the-old-build", hooks: hooks{onApply: buildAside}},
	}
}

func best(hits []adapter.Hit, limit int) []adapter.Hit {
	slices.SortFunc(hits, adapter.Hit.Compare)
	return first(hits, limit)
}

func lexical(_ *engine, visible []adapter.Chunk, q adapter.Query) []adapter.Hit {
	return bm25(visible, visible, visible, q.Text)
}

// everSeen has statistics that span the index and lag behind deletions, as Lucene's do.
func everSeen(e *engine, visible []adapter.Chunk, q adapter.Query) []adapter.Hit {
	return bm25(visible, e.spare, e.spare, q.Text)
}

// remember applies a batch, and keeps every chunk that was ever put.
func remember(e *engine, b adapter.Batch) error {
	e.spare = append(e.spare, b.Put...)
	return e.apply(b)
}

// buildAside serves the old build until a rebuild's last batch.
func buildAside(e *engine, b adapter.Batch) error {
	if b.Index == e.stamp.Index {
		return e.apply(b)
	}
	if e.next == nil {
		e.next = new(store)
	}
	err := e.next.take(b)
	if err == nil && !b.More {
		e.stamp, e.chunks, e.next = e.next.stamp, e.next.chunks, nil
	}
	return err
}

// bm25 scores chunks, with the rarity of words and the average length each from its own corpus.
func bm25(chunks, forRarity, forLength []adapter.Chunk, query string) (hits []adapter.Hit) {
	words := func(text string) []string { return oracle.Words(strings.ToLower(text)) }
	terms, holders, length := words(query), map[string]float64{}, 0.0
	for _, c := range forRarity {
		for _, word := range slices.Compact(slices.Sorted(slices.Values(words(c.Text)))) {
			holders[word]++
		}
	}
	for _, c := range forLength {
		length += float64(len(words(c.Text)))
	}
	for _, c := range chunks {
		text, score := words(c.Text), 0.0
		for _, word := range text {
			if slices.Contains(terms, word) {
				score += math.Log1p(float64(len(forRarity))/holders[word]) / (1 + float64(len(text)*len(forLength))/length)
			}
		}
		if score > 0 {
			hits = append(hits, adapter.Hit{ID: c.ID, Score: score})
		}
	}
	return hits
}

var embedding = hooks{
	onDescribe: func(_ *engine, d *adapter.Description) {
		d.Layers[adapter.Embedder] = conformance.Embedder{}.Identity()
	},
	onApply: func(e *engine, b adapter.Batch) error {
		if slices.ContainsFunc(b.Put, unembeddable) {
			return errEmbedding
		}
		return e.apply(b)
	},
}

func unembeddable(c adapter.Chunk) bool { return embed(c.Text) == nil }

var vectors sync.Map // by text

// embed returns nil if the embedder fails.
func embed(text string) []float32 {
	v, ok := vectors.Load(text)
	if !ok {
		v, _ = conformance.Embedder{}.Query(context.Background(), text)
		vectors.Store(text, v)
	}
	return v.([]float32)
}

// dense returns every visible chunk, whatever the query.
func dense(_ *engine, visible []adapter.Chunk, q adapter.Query) (hits []adapter.Hit) {
	query := embed(q.Text)
	for _, c := range visible {
		var cosine float32
		for i, x := range embed(c.Text) {
			cosine += x * query[i]
		}
		hits = append(hits, adapter.Hit{ID: c.ID, Score: float64(cosine)})
	}
	return hits
}

// fused adds up reciprocal ranks, so its scores depend on the limit.
func fused(legs ...ranker) ranker {
	return func(e *engine, visible []adapter.Chunk, q adapter.Query) []adapter.Hit {
		var hits []adapter.Hit
		for _, leg := range legs {
			for rank, h := range best(leg(e, visible, q), 2*q.Limit) {
				hits = append(hits, adapter.Hit{ID: h.ID, Score: 1 / float64(61+rank)})
			}
		}
		return sum(hits)
	}
}

// sum adds up the scores of each chunk.
func sum(lists ...[]adapter.Hit) (hits []adapter.Hit) {
	scores := map[digest.Digest]float64{}
	for _, h := range slices.Concat(lists...) {
		scores[h.ID] += h.Score
	}
	for id, score := range scores {
		hits = append(hits, adapter.Hit{ID: id, Score: score})
	}
	return hits
}

// headings returns the chunks with their headings in place of their text.
func headings(chunks []adapter.Chunk) []adapter.Chunk {
	chunks = slices.Clone(chunks)
	for i, c := range chunks {
		chunks[i].Text = strings.Join(c.Headings, " ")
	}
	return chunks
}

// unfiltered ranks the whole store.
func unfiltered(r ranker) ranker {
	return func(e *engine, _ []adapter.Chunk, q adapter.Query) []adapter.Hit { return r(e, e.chunks, q) }
}

// thenFiltered drops the hidden hits only after r has ranked them.
func thenFiltered(r ranker) ranker {
	return func(e *engine, visible []adapter.Chunk, q adapter.Query) []adapter.Hit {
		return without(r(e, visible, q), func(h adapter.Hit) bool { return !holds(visible, h.ID) })
	}
}

func holds(chunks []adapter.Chunk, id digest.Digest) bool {
	return slices.ContainsFunc(chunks, func(c adapter.Chunk) bool { return c.ID == id })
}
