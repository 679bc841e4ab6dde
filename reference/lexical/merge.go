package lexical

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/blevesearch/bleve/v2/index/scorch/mergeplan"
	segmentapi "github.com/blevesearch/scorch_segment_api/v2"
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

// These make a part a [mergeplan.Segment].

func (p part) Id() uint64          { return p.id } //nolint:revive // Bleve's spelling
func (p part) FullSize() int64     { return int64(p.Count()) }
func (p part) LiveSize() int64     { return int64(p.Count() - p.deleted.GetCardinality()) }
func (p part) FileSize() int64     { return p.file.Size }
func (p part) LiveFileSize() int64 { return p.file.Size * p.LiveSize() / p.FullSize() }
func (p part) HasVector() bool     { return false }

// merge carries out Bleve's plan for the parts. With more to come, it can wait.
func (w *writer) merge(ctx context.Context, more bool) error {
	candidates := make([]mergeplan.Segment, len(w.parts))
	for i := range w.parts {
		candidates[i] = new(w.parts[i])
	}
	plan, err := mergeplan.Plan(candidates, &mergePolicy)
	if err != nil || plan == nil {
		return err
	}
	due := 0
	for _, task := range plan.Tasks {
		due += len(task.Segments)
	}
	if more && due < pileUp {
		return nil
	}
	for _, task := range plan.Tasks {
		if err := w.join(ctx, task); err != nil {
			return cmp.Or(ctx.Err(), fmt.Errorf("merging segments: %w", err))
		}
	}
	return nil
}

// join replaces a task's parts with one.
func (w *writer) join(ctx context.Context, task *mergeplan.MergeTask) error {
	var segments []segmentapi.Segment
	var deleted []*roaring.Bitmap
	for _, planned := range task.Segments {
		p := planned.(*part)
		// Merging a damaged segment would give its content a good checksum.
		if err := p.verify(); err != nil {
			return err
		}
		segments, deleted = append(segments, p.mapped), append(deleted, p.deleted)
		w.parts = slices.DeleteFunc(w.parts, func(other part) bool { return other.segment == p.segment })
	}
	cancelled := make(chan struct{})
	defer context.AfterFunc(ctx, func() { close(cancelled) })()
	merged, err := w.store.write(func(path string) error {
		_, _, err := plugin.Merge(segments, deleted, path, cancelled, nil)
		return err
	})
	if err != nil {
		return err
	}
	return w.adopt(merged)
}
