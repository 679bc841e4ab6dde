package vector

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/qdrant/go-client/qdrant"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/cambium-retrieve/retrieve/adapter"
)

// Search costs one call to Qdrant, unless a tie straddles the limit.
func (x *index) Search(ctx context.Context, query adapter.Query) (adapter.Result, error) {
	space, err := x.model.current(ctx)
	if err != nil {
		return adapter.Result{}, err
	}
	if len(query.Labels) == 0 || query.Limit <= 0 || strings.TrimSpace(query.Text) == "" {
		return x.noHits(ctx, space)
	}
	vector, err := x.model.query(ctx, space, query.Text, query.Labels)
	if err != nil {
		return adapter.Result{}, err
	}
	if norm(vector) == 0 { // every chunk would tie
		return x.noHits(ctx, space)
	}

	// Qdrant orders ties by its own history, so fetch past the last one.
	limit := min(query.Limit, math.MaxInt32)
	for fetch := limit + 1; ; fetch *= 4 {
		held, hits, err := x.nearest(ctx, vector, query.Labels, fetch)
		if status.Code(err) == codes.InvalidArgument { // perhaps vectors of another length
			if result, markErr := x.noHits(ctx, space); markErr == nil && result.Index.IsZero() {
				return result, nil
			}
		}
		if err != nil || held.stampIn(space).Index.IsZero() {
			return adapter.Result{}, except(err, codes.NotFound)
		}
		if len(hits) < fetch || hits[fetch-1].Score < hits[limit-1].Score {
			return adapter.Result{Stamp: held.Stamp, Hits: hits[:min(limit, len(hits))]}, nil
		}
	}
}

func (x *index) noHits(ctx context.Context, space *space) (adapter.Result, error) {
	held, err := x.readMark(ctx, x.config.Alias)
	return adapter.Result{Stamp: held.stampIn(space)}, err
}

// nearest asks for the mark and the hits in one call. The alias is resolved
// once, so both are from the same build.
func (x *index) nearest(ctx context.Context, vector []float32, labels []string, limit int) (mark, []adapter.Hit, error) {
	reply, err := x.points.QueryBatch(ctx, &qdrant.QueryBatchPoints{
		CollectionName:  x.config.Alias,
		ReadConsistency: x.readLevel,
		QueryPoints: []*qdrant.QueryPoints{{
			CollectionName: x.config.Alias,
			Filter:         &qdrant.Filter{Must: []*qdrant.Condition{qdrant.NewHasID(markID)}},
			Limit:          new(uint64(1)),
			WithPayload:    qdrant.NewWithPayload(true),
		}, {
			CollectionName: x.config.Alias,
			Query:          qdrant.NewQueryDense(vector),
			Using:          new(vectorName),
			// Only this shape fails closed: an empty "should" list matches everything.
			Filter:      &qdrant.Filter{Must: []*qdrant.Condition{qdrant.NewMatchKeywords(labelsKey, labels...)}},
			Params:      &qdrant.SearchParams{Exact: &x.config.Exact},
			Limit:       new(uint64(limit)),
			WithPayload: qdrant.NewWithPayloadInclude(chunkKey),
		}},
	})
	if len(reply.GetResult()) != 2 {
		return mark{}, nil, err
	}
	points := reply.GetResult()[1].GetResult()
	hits := make([]adapter.Hit, len(points))
	for i, p := range points {
		hits[i] = adapter.Hit{ID: chunkID(p), Score: float64(p.GetScore())}
	}
	slices.SortFunc(hits, adapter.Hit.Compare)
	return markOf(reply.GetResult()[0].GetResult()), hits, nil
}
