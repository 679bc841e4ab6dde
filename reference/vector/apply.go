package vector

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/qdrant/go-client/qdrant"

	"github.com/cambium-retrieve/retrieve/adapter"
)

// ordered sends each write through its shard's leader, so that replicas agree
// on the order of a retry and what follows it.
var ordered = &qdrant.WriteOrdering{Type: qdrant.WriteOrderingType_Strong}

// Apply is a series of writes, since Qdrant has no transactions. Each is safe
// to repeat and is complete before the next starts, so the stamp never runs
// ahead of the points.
func (x *index) Apply(ctx context.Context, batch adapter.Batch) error {
	space, err := x.model.current(ctx)
	if err != nil {
		return err
	}
	live, err := x.liveBuild(ctx)
	if err != nil {
		return err
	}
	build := x.buildName(batch.Index)
	held, err := x.readMark(ctx, build)
	switch {
	case err != nil:
		return err
	case held.Index != batch.Index || held.embedder == "":
		// A rebuild begins. Readers keep the live build, unless it is this very
		// one and has lost its mark.
		if live == build {
			live = ""
		}
		if err := x.sweep(ctx, live); err != nil {
			return err
		}
		if err := x.create(ctx, build, len(space.probe)); err != nil {
			return err
		}
	case !batch.Follows(held.Stamp):
		return fmt.Errorf("%w: it is at %d, and the batch at %d", adapter.ErrOutOfOrder, held.Watermark, batch.Watermark)
	case held.embedder != space.identity:
		return fmt.Errorf("%w: its vectors are from another embedder", adapter.ErrDamaged)
	}

	if err := x.write(ctx, build, space, batch); err != nil || batch.More {
		return err
	}
	if live != build {
		if err := x.publish(ctx, build); err != nil {
			return err
		}
	}
	return x.sweep(ctx, build)
}

func (x *index) write(ctx context.Context, build string, space *space, batch adapter.Batch) error {
	// Deletion is by ID, never by filter: an empty filter would delete everything.
	for page := range slices.Chunk(batch.Delete, x.config.PageSize) {
		ids := make([]*qdrant.PointId, len(page))
		for i, id := range page {
			ids[i] = pointID(id)
		}
		_, err := x.points.Delete(ctx, &qdrant.DeletePoints{
			CollectionName: build, Wait: new(true), Ordering: ordered, Points: qdrant.NewPointsSelectorIDs(ids),
		})
		if err != nil {
			return err
		}
	}
	for page := range slices.Chunk(batch.Put, x.config.PageSize) {
		texts := make([]string, len(page))
		for i, chunk := range page {
			texts[i] = passage(chunk)
		}
		vectors, err := x.model.documents(ctx, space, texts)
		if err != nil {
			return err
		}
		points := make([]*qdrant.PointStruct, len(page))
		for i, chunk := range page {
			points[i] = chunkPoint(chunk.Entry, vectors[i])
		}
		if err := x.upsert(ctx, build, points...); err != nil {
			return err
		}
	}
	return x.upsert(ctx, build, mark{Stamp: batch.Stamp, embedder: space.identity}.point())
}

func (x *index) upsert(ctx context.Context, build string, points ...*qdrant.PointStruct) error {
	_, err := x.points.Upsert(ctx, &qdrant.UpsertPoints{CollectionName: build, Wait: new(true), Ordering: ordered, Points: points})
	return err
}

// passage is what is embedded for a chunk. Its headings come first, so that a
// short section is found by what it is about.
func passage(chunk adapter.Chunk) string {
	if len(chunk.Headings) == 0 {
		return chunk.Text
	}
	return strings.Join(chunk.Headings, " > ") + "\n\n" + chunk.Text
}
