package lexical

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	segmentapi "github.com/blevesearch/scorch_segment_api/v2"
	"golang.org/x/sync/errgroup"

	"github.com/cambium-retrieve/retrieve/adapter"
)

func (l *lexical) Apply(ctx context.Context, batch adapter.Batch) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	s, err := l.snapshot(ctx)
	if err != nil {
		return err
	}
	defer s.release()
	if !batch.Follows(s.Stamp) {
		return fmt.Errorf("%w: it holds watermark %d, and the batch has %d", adapter.ErrOutOfOrder, s.Watermark, batch.Watermark)
	}
	if s.rawHead == nil {
		if err := l.store.create(); err != nil {
			return err
		}
	}
	w := writer{store: l.store}
	if batch.Index == s.Index {
		w.parts = slices.Clone(s.parts)
	}
	defer l.store.sweep()
	defer w.close()
	if err := guard(func() error { return w.write(ctx, batch, l.shards(batch)) }); err != nil {
		// Bleve does not say whether damage was the cause.
		return errors.Join(fmt.Errorf("writing the lexical index: %w", err), s.verify())
	}
	return nil
}

// A writer turns the parts of one head into those of the next. It writes only
// new files, so its cost follows the batch and not the store.
type writer struct {
	store store
	parts []part
	made  []*segment
}

func (w *writer) write(ctx context.Context, batch adapter.Batch, shards []shard) error {
	if err := w.withdraw(batch); err != nil {
		return err
	}
	if err := w.add(shards); err != nil {
		return err
	}
	// A run of deletions piles up no segments, and may yet empty those that it thins.
	if len(batch.Put) > 0 || !batch.More {
		if err := w.merge(ctx, batch.More); err != nil {
			return err
		}
	}
	next := head{Stamp: batch.Stamp}
	for _, p := range w.parts {
		next.Segments = append(next.Segments, listed{p.file, p.encoded})
	}
	if err := errors.Join(ctx.Err(), syncDir(string(w.store))); err != nil {
		return err
	}
	return w.store.publish(next)
}

// withdraw deletes the chunks that a batch deletes or replaces.
func (w *writer) withdraw(batch adapter.Batch) error {
	ids := slices.Clone(batch.Delete)
	for i := range batch.Put {
		ids = append(ids, batch.Put[i].ID)
	}
	for i, p := range w.parts {
		found, err := p.find(ids)
		if err != nil {
			return err
		}
		if !found.IsEmpty() {
			p.deleted = roaring.Or(p.deleted, found)
			if p.encoded, err = p.deleted.ToBytes(); err != nil {
				return err
			}
			w.parts[i] = p
		}
	}
	w.parts = slices.DeleteFunc(w.parts, func(p part) bool { return p.LiveSize() == 0 })
	return nil
}

// add has Bleve build a segment of each shard.
func (w *writer) add(shards []shard) error {
	files := make([]file, len(shards))
	var g errgroup.Group
	for i, s := range shards {
		g.Go(func() error {
			return guard(func() error {
				built, _, err := plugin.New(s.documents())
				if err == nil {
					files[i], err = w.store.write(built.(segmentapi.UnpersistedSegment).Persist)
				}
				return err
			})
		})
	}
	if err := g.Wait(); err != nil {
		return fmt.Errorf("adding a segment: %w", err)
	}
	return w.adopt(files...)
}

// adopt makes parts of new files.
func (w *writer) adopt(files ...file) error {
	for _, f := range files {
		s, err := w.store.open(f)
		if err != nil {
			return err
		}
		w.made, w.parts = append(w.made, s), append(w.parts, part{segment: s, deleted: roaring.New()})
	}
	return nil
}

func (w *writer) close() {
	for _, s := range w.made {
		_ = s.Close() // it was only read
	}
}
