package mirror

import (
	"context"
	"errors"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/internal/corpus"
	"github.com/cambium-retrieve/retrieve/internal/tree"
)

// A batch holds at most this much text, and this many puts and deletions each.
const (
	maxBatchBytes  = 16 << 20
	maxBatchChunks = 20_000
	// Embedding is slow, and progress shows only between batches.
	maxEmbeddedChunks = 512
)

// apply sends the repairs for faults, reading the next batch's pages while the
// index takes this one. It sends at least one batch, so an empty index is stamped.
func (s *Sync) apply(ctx context.Context, faults []*fault) error {
	total, done := 0, 0
	for _, f := range faults {
		if f.page != nil {
			total += len(f.page.Spans) - len(slices.DeleteFunc(slices.Clone(f.sound), func(ok bool) bool { return !ok }))
		}
	}
	s.Moved = nil
	batches := make(chan adapter.Batch)
	g, ctx := errgroup.WithContext(ctx)
	g.Go(func() error {
		defer close(batches)
		return s.fill(faults, func(b adapter.Batch) error {
			select {
			case batches <- b:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		})
	})
	g.Go(func() error {
		s.Progress(0, total)
		for b := range batches {
			s.stamp.Watermark++
			b.Stamp = s.stamp
			if err := s.Index.Apply(ctx, b); err != nil {
				return err
			}
			s.Put, s.Deleted, done = s.Put+len(b.Put), s.Deleted+len(b.Delete), done+len(b.Put)
			s.Progress(done, total)
		}
		return nil
	})
	return g.Wait()
}

// fill makes the batches: every deletion first, so that what was revoked goes
// before anything arrives.
func (s *Sync) fill(faults []*fault, send func(adapter.Batch) error) error {
	var b adapter.Batch
	size, maxChunks := 0, maxBatchChunks
	if s.Target.Adapter.Layers[adapter.Embedder] != "" {
		maxChunks = maxEmbeddedChunks
	}
	makeRoom := func(bytes int) error {
		if size += bytes; size <= maxBatchBytes && max(len(b.Put), len(b.Delete)) < maxChunks {
			return nil
		}
		full := b
		full.More, b, size = true, adapter.Batch{}, bytes
		return send(full)
	}
	var strays []digest.Digest
	for _, f := range faults {
		strays = append(strays, f.strays...)
	}
	for _, id := range distinct(strays) {
		if err := makeRoom(0); err != nil {
			return err
		}
		b.Delete = append(b.Delete, id)
	}
	// Neighbours are quicker to read together, and tend to share their labels,
	// which lets an index skip them together.
	faults = slices.DeleteFunc(slices.Clone(faults), func(f *fault) bool { return f.page == nil })
	slices.SortFunc(faults, func(a, b *fault) int { return strings.Compare(a.page.Path, b.page.Path) })
	cursor, done := tree.Cursor(s.Tree)
	defer done()
	for _, f := range faults {
		data, err := f.page.Read(cursor)
		if errors.Is(err, corpus.ErrChanged) {
			s.Moved = append(s.Moved, f.page)
			continue
		}
		if err != nil {
			return err
		}
		for i, c := range f.page.Chunks(data) {
			if f.has(i) {
				continue
			}
			bytes := c.End - c.Start
			for _, heading := range c.Headings {
				bytes += len(heading)
			}
			if err := makeRoom(bytes); err != nil {
				return err
			}
			entry := adapter.Entry{ID: f.page.Spans[i].ChunkID, Object: f.object, Labels: f.labels}
			b.Put = append(b.Put, adapter.Chunk{Entry: entry, Headings: c.Headings, Text: string(data[c.Start:c.End])})
		}
	}
	return send(b)
}
