package vector

import (
	"context"
	"errors"
	"slices"

	"github.com/qdrant/go-client/qdrant"

	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/digest"
)

var errMoved = errors.New("the Qdrant index was written during its read-back; try again")

// Inventory reads through the alias, as searches do. A scroll is no snapshot, so
// the stamp must be the same before and after it, and a full one must agree with
// an exact count.
func (x *index) Inventory(ctx context.Context, selection adapter.Selection, visit func(adapter.Entry) error) (adapter.Summary, error) {
	if build, err := x.liveBuild(ctx); err != nil || build == "" {
		return adapter.Summary{}, err
	}
	space, err := x.model.current(ctx)
	if err != nil {
		return adapter.Summary{}, err
	}
	before, err := x.readMark(ctx, x.config.Alias)
	if err != nil {
		return adapter.Summary{}, err
	}

	// A point that has lost its vector can never be found, so it is no chunk.
	isMark, hasVector := qdrant.NewHasID(markID), qdrant.NewHasVector(vectorName)
	seen, scopes := 0, x.scopes(selection)
	for _, scope := range scopes {
		err := x.scroll(ctx, &qdrant.Filter{Must: append(scope, hasVector), MustNot: []*qdrant.Condition{isMark}}, func(p point) error {
			seen++
			return visit(entryOf(p))
		})
		if err != nil {
			return adapter.Summary{}, err
		}
	}
	if selection.All {
		err := x.scroll(ctx, &qdrant.Filter{MustNot: []*qdrant.Condition{hasVector, isMark}}, func(point) error {
			seen++
			return visit(adapter.Entry{})
		})
		if err != nil {
			return adapter.Summary{}, err
		}
	}

	count, err := x.points.Count(ctx, &qdrant.CountPoints{CollectionName: x.config.Alias, Exact: new(true), ReadConsistency: x.readLevel})
	if err != nil {
		return adapter.Summary{}, err
	}
	after := before
	if len(scopes) > 0 { // a status check selects nothing, and may run beside a sync
		if after, err = x.readMark(ctx, x.config.Alias); err != nil {
			return adapter.Summary{}, err
		}
	}
	total := int(count.GetResult().GetCount())
	if before.present {
		total--
	}
	if after != before || selection.All && seen != total {
		return adapter.Summary{}, errMoved
	}
	return adapter.Summary{Stamp: before.stampIn(space), Total: total}, nil
}

// scopes returns sets of conditions that between them match each selected point once.
func (x *index) scopes(selection adapter.Selection) [][]*qdrant.Condition {
	if selection.All {
		return [][]*qdrant.Condition{nil}
	}
	var scopes [][]*qdrant.Condition
	objects := slices.Compact(slices.SortedFunc(slices.Values(selection.Objects), digest.Digest.Compare))
	for page := range slices.Chunk(objects, x.config.PageSize) {
		ids := make([]string, len(page))
		for i, id := range page {
			ids[i] = id.String()
		}
		scopes = append(scopes, []*qdrant.Condition{qdrant.NewMatchKeywords(objectKey, ids...)})
	}
	return scopes
}

func (x *index) scroll(ctx context.Context, filter *qdrant.Filter, visit func(point) error) error {
	request := &qdrant.ScrollPoints{
		CollectionName:  x.config.Alias,
		Filter:          filter,
		Limit:           new(uint32(x.config.PageSize)),
		WithPayload:     qdrant.NewWithPayloadInclude(chunkKey, objectKey, labelsKey),
		ReadConsistency: x.readLevel,
	}
	for {
		page, err := x.points.Scroll(ctx, request)
		if err != nil {
			return err
		}
		for _, p := range page.GetResult() {
			if err := visit(p); err != nil {
				return err
			}
		}
		if request.Offset = page.GetNextPageOffset(); request.Offset == nil {
			return nil
		}
	}
}
