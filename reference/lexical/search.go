package lexical

import (
	"context"
	"math"
	"math/bits"
	"slices"
	"sync"

	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/digest"
)

const (
	rankingID = "bm25/1 k1=1.2 b=0.75 statistics=visible"
	k1, b     = 1.2, 0.75
)

func (l *lexical) Search(ctx context.Context, query adapter.Query) (adapter.Result, error) {
	s, err := l.snapshot(ctx)
	if err != nil {
		return adapter.Result{}, err
	}
	defer s.release()
	best := ranking{limit: min(query.Limit, math.MaxInt/2)}
	if best.limit > 0 {
		if err := guard(func() error { return l.search(ctx, s, query, &best) }); err != nil {
			return adapter.Result{}, err
		}
	}
	best.trim()
	return adapter.Result{Stamp: s.Stamp, Hits: best.hits}, nil
}

// A source is what one part contributes to a search.
type source struct {
	*segment
	view  *view
	terms []*postings
}

// search gathers statistics from every part, and then scores each. Statistics
// are whole numbers and terms are summed in one order, so no score depends on
// how the chunks are divided among segments.
func (l *lexical) search(ctx context.Context, s *snapshot, query adapter.Query, best *ranking) error {
	var (
		terms   = queryTerms(query.Text)
		labels  = newLabelSet(query.Labels)
		sources = make([]source, 0, len(s.parts))
		holders = make([]int, len(terms))
		chunks  int
		length  int64
	)
	for _, p := range s.parts {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := p.verifyOnce(); err != nil {
			return err
		}
		v, err := cached(l.cache, cacheKey{p.liveID, labels.key}, func() (*view, error) { return p.view(labels) })
		if err != nil {
			return err
		}
		if v.chunks == 0 {
			continue
		}
		chunks, length = chunks+v.chunks, length+v.length
		src := source{p.segment, v, make([]*postings, len(terms))}
		for i, term := range terms {
			src.terms[i], err = cached(l.cache, cacheKey{p.id, term}, func() (*postings, error) { return p.postings(term) })
			if err != nil {
				return err
			}
			holders[i] += src.terms[i].count(v)
		}
		sources = append(sources, src)
	}
	if length == 0 {
		return nil
	}
	weights := make([]bm25, len(terms))
	for i, n := range holders {
		weights[i] = newBM25(chunks, n, length)
	}
	t := tallies.Get().(*tally)
	for _, src := range sources {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := t.score(src, weights, best); err != nil {
			return err
		}
	}
	tallies.Put(t) // only now is it known to be clean
	return nil
}

// bm25 scores one term.
type bm25 struct{ weight, perTerm float64 }

func newBM25(chunks, holders int, length int64) bm25 {
	idf := math.Log(1 + (float64(chunks-holders)+0.5)/(float64(holders)+0.5))
	return bm25{weight: idf * (k1 + 1), perTerm: k1 * b / (float64(length) / float64(chunks))}
}

// score rises with frequency and falls with length, even after rounding. The
// conversion forbids a fused multiply-add, which would round differently.
func (w bm25) score(frequency uint16, length uint32) float64 {
	f := float64(frequency)
	return w.weight * f / (f + k1*(1-b) + float64(w.perTerm*float64(length)))
}

// A tally holds the scores of one segment, by block. It is zero between uses.
type tally struct {
	ceilings []float64
	matched  []uint64
	scores   [][64]float64
}

var tallies = sync.Pool{New: func() any { return new(tally) }}

// score offers best every chunk of src that could rank. It skips a block only
// if no chunk there can even tie with the worst hit kept.
func (t *tally) score(src source, weights []bm25, best *ranking) error {
	lengths, err := src.lengthTable()
	if err != nil {
		return err
	}
	visible := src.view.visible
	if n := len(visible); len(t.scores) < n {
		*t = tally{make([]float64, n), make([]uint64, n), make([][64]float64, n)}
	}
	for i, term := range src.terms {
		for _, blk := range term.blocks {
			if blk.mask&visible[blk.word] != 0 {
				t.ceilings[blk.word] += weights[i].score(blk.maxFrequency, blk.minLength)
			}
		}
	}
	for i, term := range src.terms {
		for _, blk := range term.blocks {
			if t.ceilings[blk.word] < best.floor.Score {
				continue
			}
			mask := blk.mask & visible[blk.word]
			t.matched[blk.word] |= mask
			weight, scores := weights[i], &t.scores[blk.word]
			frequencies, lengths := term.frequencies[blk.first:], lengths[blk.word*64:]
			for ; mask != 0; mask &= mask - 1 {
				bit := bits.TrailingZeros64(mask) % 64
				scores[bit] += weight.score(frequencies[bits.OnesCount64(blk.mask&(1<<bit-1))], lengths[bit])
			}
		}
	}
	for word := range visible {
		for mask := t.matched[word]; mask != 0; mask &= mask - 1 {
			bit := bits.TrailingZeros64(mask) % 64
			if score := t.scores[word][bit]; score >= best.floor.Score {
				id, err := src.DocID(uint64(word*64 + bit))
				if err != nil {
					return err
				}
				best.offer(adapter.Hit{ID: digest.Digest(id), Score: score})
			}
			t.scores[word][bit] = 0
		}
		t.ceilings[word], t.matched[word] = 0, 0
	}
	return nil
}

// A ranking keeps the best hits offered to it.
type ranking struct {
	limit int
	hits  []adapter.Hit
	floor adapter.Hit // no worse hit can rank; zero until there are enough
}

func (r *ranking) offer(hit adapter.Hit) {
	if hit.Compare(r.floor) < 0 {
		if r.hits = append(r.hits, hit); len(r.hits) >= 2*r.limit {
			r.trim()
		}
	}
}

// trim puts the hits in order and drops those past the limit.
func (r *ranking) trim() {
	slices.SortFunc(r.hits, adapter.Hit.Compare)
	if r.limit > 0 && len(r.hits) >= r.limit {
		r.hits, r.floor = r.hits[:r.limit], r.hits[r.limit-1]
	}
}
