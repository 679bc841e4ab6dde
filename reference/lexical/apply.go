package lexical

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/blevesearch/bleve/v2/index/scorch"
	"github.com/blevesearch/bleve/v2/index/scorch/mergeplan"
	index "github.com/blevesearch/bleve_index_api"
	"github.com/go-json-experiment/json"
	"golang.org/x/sync/errgroup"

	"github.com/cambium-retrieve/retrieve/adapter"
)

// mergePolicy gathers small segments into tiers, and leaves alone any with half
// of MaxSegmentSize chunks alive. That bounds the work of a merge, and spares a
// first build from writing everything twice.
var mergePolicy = mergeplan.MergePlanOptions{
	MaxSegmentSize:       12_000,
	MaxSegmentsPerTier:   4,
	SegmentsPerMergeTask: 4,
	TierGrowth:           4,
	FloorSegmentSize:     16,
	ReclaimDeletesWeight: 2,
}

// pileUp is how many segments may be due for merging before a sync has ended.
const pileUp = 16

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
		// A generation without a head would look like damage.
		if err := os.MkdirAll(string(l.store), 0o700); err != nil {
			return err
		}
		if err := errors.Join(l.store.publish(head{}), syncDir(filepath.Dir(string(l.store)))); err != nil {
			return err
		}
	}
	w := writer{store: l.store, batch: batch, shards: l.shards(batch)}
	if batch.Index == s.Index {
		w.base = s.head
	}
	defer l.store.sweep()
	if err := guard(func() error { return w.write(ctx) }); err != nil {
		// Bleve does not say whether damage was the cause.
		return errors.Join(fmt.Errorf("writing the lexical index: %w", err), s.verify())
	}
	return nil
}

// A writer makes and publishes the generation that follows base.
type writer struct {
	store  store
	base   head
	batch  adapter.Batch
	shards []shard

	generation string
	bleve      *scorch.Scorch
}

func (w *writer) dir() string { return w.store.path(w.generation) }

func (w *writer) write(ctx context.Context) (err error) {
	if w.generation, err = w.store.fork(w.base); err != nil {
		return err
	}
	names, err := w.change(ctx)
	if err != nil {
		return err
	}
	next := head{Generation: w.generation}
	for _, name := range names {
		f, ok := w.inherited(name)
		if !ok {
			if f, err = seal(filepath.Join(w.dir(), name)); err != nil {
				return err
			}
		}
		next.Segments = append(next.Segments, f)
	}
	if next.Root, err = seal(filepath.Join(w.dir(), rootName)); err != nil {
		return err
	}
	if err := errors.Join(w.prune(names), syncDir(w.dir())); err != nil {
		return err
	}
	return w.store.publish(next)
}

// Bleve retries failed background work for ever, and tells only a callback that
// is registered by name. aborts maps each writer's folder to its cancel function.
var aborts sync.Map

const abortCallback = "cambium-lexical"

func init() {
	scorch.RegistryAsyncErrorCallbacks[abortCallback] = func(err error, dir string) {
		if abort, ok := aborts.Load(dir); ok {
			abort.(context.CancelCauseFunc)(err)
		}
	}
}

// change has Bleve apply the batch, and returns the names of the segments that result.
func (w *writer) change(ctx context.Context) (names []string, err error) {
	stamp, err := json.Marshal(w.batch.Stamp)
	if err != nil {
		return nil, err
	}
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	aborts.Store(w.dir(), abort)
	defer aborts.Delete(w.dir())

	w.bleve, err = openBleve(w.dir(), w.base.Generation, map[string]any{
		"asyncErrorCallbackName": abortCallback,
		// Closing would cut a background merge short, so none is ever due.
		"scorchMergePlanOptions": map[string]any{"MaxSegmentSize": 1},
		// Nor are shards merged on their way to the disk.
		"scorchPersisterOptions": map[string]any{"MemoryPressurePauseThreshold": 0},
	})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, w.bleve.Close()) }()
	var shards errgroup.Group
	for _, s := range w.shards {
		shards.Go(func() error {
			changes := s.changes()
			changes.SetInternal(stampKey, stamp)
			changes.SetInternal(generationKey, []byte(w.generation))
			return guard(func() error { return w.bleve.Batch(changes) })
		})
	}
	if err := shards.Wait(); err != nil {
		return nil, err
	}
	if err := w.merge(ctx); err != nil {
		return nil, err
	}
	root := rootOf(w.bleve)
	defer root.Close()
	for _, segment := range root.Segments() {
		names = append(names, fileName(segment))
	}
	return names, context.Cause(ctx)
}

func (w *writer) merge(ctx context.Context) error {
	root := rootOf(w.bleve)
	defer root.Close()
	var segments []mergeplan.Segment
	for _, segment := range root.Segments() {
		segments = append(segments, segment)
	}
	plan, err := mergeplan.Plan(segments, &mergePolicy)
	if err != nil || plan == nil {
		return err
	}
	var due []mergeplan.Segment
	for _, task := range plan.Tasks {
		due = append(due, task.Segments...)
	}
	if len(due) == 0 || w.batch.More && len(due) < pileUp {
		return nil
	}
	// Merging a damaged segment would give its content a good checksum.
	for _, segment := range due {
		if f, ok := w.inherited(fileName(segment.(*scorch.SegmentSnapshot))); ok {
			if err := f.verifyIn(w.dir()); err != nil {
				return err
			}
		}
	}
	merged := make(chan error, 1)
	go func() { merged <- w.bleve.ForceMerge(ctx, &mergePolicy) }()
	select {
	case <-ctx.Done(): // closing the index ends the merge
		return context.Cause(ctx)
	case err := <-merged:
		if err := cmp.Or(err, context.Cause(ctx)); err != nil {
			return err
		}
		return w.bleve.Batch(index.NewBatch()) // which waits until the merge is on disk
	}
}

func (w *writer) inherited(name string) (file, bool) {
	i := slices.IndexFunc(w.base.Segments, func(f file) bool { return f.Name == name })
	if i < 0 {
		return file{}, false
	}
	return w.base.Segments[i], true
}

// prune deletes the segments that Bleve was closed too soon to delete.
func (w *writer) prune(keep []string) error {
	entries, err := os.ReadDir(w.dir())
	for _, entry := range entries {
		if name := entry.Name(); name != rootName && !slices.Contains(keep, name) {
			_ = os.Remove(filepath.Join(w.dir(), name)) // or else it goes with its generation
		}
	}
	return err
}
