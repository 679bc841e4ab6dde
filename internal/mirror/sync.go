package mirror

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/attest"
	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/internal/corpus"
	"github.com/cambium-retrieve/retrieve/internal/parallel"
	"github.com/cambium-retrieve/retrieve/internal/tree"
)

// A Sync is one attempt to bring an index to a target. Its caller holds the
// index's lock.
type Sync struct {
	Index  adapter.Adapter
	Tree   tree.Tree
	Target Target
	Last   *Record // nil if the index was never read back
	Now    time.Time

	Full    bool // read every chunk back
	Rebuild bool // start a new index

	NewIndex func() (digest.Digest, error)
	Save     func(*Record) error // makes a record with new doubts durable
	Progress func(done, total int)

	// What Run did.
	Put, Deleted int
	Rebuilt      bool
	// Moved holds the pages that changed on disk before they could be sent. They
	// stay in doubt.
	Moved []*corpus.Page

	stamp adapter.Stamp
}

// Run returns the new record. If that has mismatches, the index resisted both
// repair and rebuilding.
func (s *Sync) Run(ctx context.Context) (*Record, error) {
	r := &Record{Target: s.Target, Chunks: s.Target.chunks(), ObservedAt: s.Now}
	var found *findings
	var err error
	usable := !s.Rebuild && s.Last != nil && s.Last.BuiltBy(s.Target.Adapter, s.Target.Mode)

	// Each step is tried only if the cheaper one before it did not settle things.
	if usable && !s.Full && s.Last.Mismatches == 0 {
		r.Method, r.FullAt = attest.Incremental, s.Last.FullAt
		found, err = s.reconcile(ctx, s.touched(), r.Chunks)
	}
	everything := adapter.Selection{All: true}
	if err == nil && !found.settled() {
		r.Method, r.FullAt = attest.Full, s.Now
		if usable {
			found, err = s.reconcile(ctx, everything, r.Chunks)
		}
	}
	if damaged := errors.Is(err, adapter.ErrDamaged); damaged || err == nil && !found.settled() {
		r.Method, r.FullAt = attest.Full, s.Now
		if found, err = s.rebuild(ctx, damaged, r.Chunks); errors.Is(err, adapter.ErrDamaged) && !damaged {
			found, err = s.rebuild(ctx, true, r.Chunks)
		}
	}
	if err != nil {
		return nil, err
	}
	if s.Last != nil {
		r.Fulls = s.Last.Fulls
	}
	if r.Method == attest.Full {
		r.Fulls++
	}
	r.Stamp, r.Mismatches = s.stamp, found.mismatches
	r.addDoubts(found.faults)
	return r, nil
}

// touched selects the objects that differ between the last record and the
// target, and those in doubt.
func (s *Sync) touched() adapter.Selection {
	old, now := &s.Last.Target, &s.Target
	sameScope := maps.Equal(old.Scope, now.Scope)
	byShard := make([][]digest.Digest, len(now.Corpus.Shards))
	parallel.Do(len(byShard), func(i int) {
		if sameScope && old.Corpus.Shards[i].Key == now.Corpus.Shards[i].Key {
			return
		}
		before := old.Corpus.Shards[i].Pages()
		differ := func(was, is *corpus.Page) {
			wasLabels, wasHeld := old.labels(was)
			labels, held := now.labels(is)
			if held != wasHeld || held && (was.Layout != is.Layout || !slices.Equal(wasLabels, labels)) {
				byShard[i] = append(byShard[i], cmp.Or(was, is).ID)
			}
		}
		// Both lists are in order of their paths.
		for after := now.Corpus.Shards[i].Pages(); len(before)+len(after) > 0; {
			switch {
			case len(after) == 0 || len(before) > 0 && before[0].Path < after[0].Path:
				differ(&before[0], nil)
				before = before[1:]
			case len(before) == 0 || after[0].Path < before[0].Path:
				differ(nil, &after[0])
				after = after[1:]
			default:
				differ(&before[0], &after[0])
				before, after = before[1:], after[1:]
			}
		}
	})
	return adapter.Selection{Objects: distinct(slices.Concat(append(byShard, s.Last.Doubts)...))}
}

func distinct(ids []digest.Digest) []digest.Digest {
	slices.SortFunc(ids, digest.Digest.Compare)
	return slices.Compact(ids)
}

// reconcile reads the selection back, repairs what differs and reads it again.
func (s *Sync) reconcile(ctx context.Context, selection adapter.Selection, chunks int) (*findings, error) {
	found, err := s.compare(ctx, selection, chunks)
	if err != nil {
		return nil, err
	}
	// Another build cannot be repaired, nor can a stray that has no ID to delete
	// it by. An unexpected watermark means that more than the selection may differ.
	if found.stamp.Index != s.Last.Stamp.Index || found.nameless || !selection.All && !s.Last.Accepts(found.stamp) {
		return nil, nil
	}
	s.stamp = found.stamp
	if len(found.faults) == 0 {
		return found, nil
	}
	pending := *s.Last
	pending.addDoubts(found.faults)
	if err := s.Save(&pending); err != nil {
		return nil, err
	}
	s.Last = &pending
	s.stamp.Watermark = max(s.stamp.Watermark, pending.Stamp.Watermark)
	return s.applyAndCheck(ctx, found.faults, selection, chunks)
}

// rebuild fills a new index. The last record stands meanwhile: an adapter either
// goes on serving the old build, or shows by its stamp that it does not.
func (s *Sync) rebuild(ctx context.Context, drop bool, chunks int) (*findings, error) {
	if drop {
		if err := s.Index.Drop(ctx); err != nil {
			return nil, err
		}
	}
	id, err := s.NewIndex()
	if err != nil {
		return nil, err
	}
	s.stamp, s.Rebuilt, s.Put, s.Deleted = adapter.Stamp{Index: id}, true, 0, 0
	var faults []*fault
	for p := range s.Target.Corpus.Pages() {
		if labels, ok := s.Target.labels(p); ok && len(p.Spans) > 0 {
			faults = append(faults, &fault{object: p.ID, page: p, labels: labels})
		}
	}
	return s.applyAndCheck(ctx, faults, adapter.Selection{All: true}, chunks)
}

func (s *Sync) applyAndCheck(ctx context.Context, faults []*fault, selection adapter.Selection, chunks int) (*findings, error) {
	if err := s.apply(ctx, faults); err != nil {
		return nil, err
	}
	found, err := s.compare(ctx, selection, chunks)
	if err != nil {
		return nil, err
	}
	moved := map[*corpus.Page]bool{}
	for _, p := range s.Moved {
		moved[p] = true
	}
	for _, f := range found.faults {
		if !moved[f.page] {
			found.mismatches++
		}
	}
	if found.stamp != s.stamp {
		found.mismatches++
	}
	return found, nil
}

func (r *Record) addDoubts(faults []*fault) {
	r.Doubts, r.DoubtLabels = slices.Clone(r.Doubts), slices.Clone(r.DoubtLabels)
	labels := map[string]bool{}
	for _, f := range faults {
		r.Doubts = append(r.Doubts, f.object)
		for _, label := range slices.Concat(f.labels, f.heldLabels) {
			labels[label] = true
		}
	}
	r.Doubts = distinct(r.Doubts)
	r.DoubtLabels = slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(r.DoubtLabels, maps.Keys(labels)))))
}
