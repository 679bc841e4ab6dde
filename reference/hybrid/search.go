package hybrid

import (
	"context"
	"fmt"
	"slices"

	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/digest"
)

const (
	// damping is the usual constant of reciprocal rank fusion.
	damping = 60
	// depth is how many of each leg's hits add up. It is fixed, so that a larger
	// limit only ever adds hits at the end.
	depth = 50
)

var fusionID = fmt.Sprintf("reciprocal-rank k=%d depth=%d", damping, depth)

// Search fails if either leg does, since half an answer would pass for a whole one.
func (p *pair) Search(ctx context.Context, query adapter.Query) (adapter.Result, error) {
	limit := max(query.Limit, 0)
	query.Limit = max(limit, depth)
	legs, err := p.search(ctx, query)
	if err != nil {
		return adapter.Result{}, err
	}
	hits := fuse(legs[0].Hits, legs[1].Hits)
	return adapter.Result{Stamp: joint(legs[0].Stamp, legs[1].Stamp), Hits: hits[:min(limit, len(hits))]}, nil
}

func (p *pair) search(ctx context.Context, query adapter.Query) (legs [2]adapter.Result, err error) {
	err = p.both(func(i int, leg adapter.Adapter) (err error) {
		legs[i], err = leg.Search(ctx, query)
		return err
	})
	return legs, err
}

// joint is how far both legs have come.
func joint(a, b adapter.Stamp) adapter.Stamp {
	if a.Index != b.Index {
		return adapter.Stamp{}
	}
	return adapter.Stamp{Index: a.Index, Watermark: min(a.Watermark, b.Watermark)}
}

// fuse scores a chunk by the sum of 1/(damping+rank) over its ranks within
// depth. One with no such rank scores by its best alone, and so comes later.
func fuse(a, b []adapter.Hit) []adapter.Hit {
	scores := make(map[digest.Digest]float64, len(a)+len(b))
	for i := range max(len(a), len(b)) {
		for _, leg := range [][]adapter.Hit{a, b} {
			if i >= len(leg) {
				continue
			}
			if id := leg[i].ID; i < depth || scores[id] == 0 {
				scores[id] += 1 / float64(damping+i+1)
			}
		}
	}
	hits := make([]adapter.Hit, 0, len(scores))
	for id, score := range scores {
		hits = append(hits, adapter.Hit{ID: id, Score: score})
	}
	slices.SortFunc(hits, adapter.Hit.Compare)
	return hits
}
