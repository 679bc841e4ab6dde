package mirror

import (
	"context"
	"slices"

	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/internal/corpus"
	"github.com/cambium-retrieve/retrieve/internal/ident"
	"github.com/cambium-retrieve/retrieve/internal/parallel"
)

// maxSelected is the most objects named in one Inventory call.
const maxSelected = 2048

// A fault is an object that the index does not hold as it should.
type fault struct {
	object digest.Digest
	page   *corpus.Page // nil if none of it belongs there
	labels []string     // those that it should carry

	sound      []bool          // by span, whether the index has it right; nil if it has none
	strays     []digest.Digest // its chunks that must go
	heldLabels []string        // those of the strays
}

func (f *fault) has(span int) bool { return f.sound != nil && f.sound[span] }

// findings are the result of one read-back.
type findings struct {
	stamp      adapter.Stamp
	faults     []*fault
	nameless   bool
	mismatches int
}

// settled reports whether the index holds the target, as far as it could be sent.
func (f *findings) settled() bool { return f != nil && f.mismatches == 0 }

// compare reads the selected objects back. The count of all other chunks must
// be right too.
func (s *Sync) compare(ctx context.Context, selection adapter.Selection, chunks int) (*findings, error) {
	objects, selected := s.expect(selection)
	found := new(findings)
	visited := 0
	visit := func(e adapter.Entry) error {
		visited++
		found.nameless = found.nameless || e.ID.IsZero()
		f := objects[e.Object]
		if f == nil {
			f = &fault{object: e.Object}
			objects[e.Object] = f
		}
		page, span := s.Target.Corpus.Shards[ident.Group(e.Object)].Chunk(e.ID)
		if page != nil && page == f.page && !f.has(span) && sameLabels(e.Labels, f.labels) {
			if f.sound == nil {
				f.sound = make([]bool, len(page.Spans))
			}
			f.sound[span] = true
		} else {
			f.strays, f.heldLabels = append(f.strays, e.ID), append(f.heldLabels, e.Labels...)
		}
		return nil
	}
	var summary adapter.Summary
	for rest := selection.Objects; ; {
		n := min(len(rest), maxSelected)
		var err error
		if summary, err = s.Index.Inventory(ctx, adapter.Selection{All: selection.All, Objects: rest[:n]}, visit); err != nil {
			return nil, err
		}
		if rest = rest[n:]; len(rest) == 0 {
			break
		}
	}
	found.stamp = summary.Stamp
	if summary.Total-visited != chunks-selected {
		found.mismatches++
	}

	// Deleting a stray takes every copy of its ID along, so those are put again.
	for _, f := range objects {
		for _, id := range f.strays {
			if page, span := s.Target.Corpus.Shards[ident.Group(f.object)].Chunk(id); page != nil && page == f.page && f.has(span) {
				f.sound[span] = false
			}
		}
		if len(f.strays) > 0 || f.page != nil && len(f.page.Spans) > 0 && (f.sound == nil || slices.Contains(f.sound, false)) {
			found.faults = append(found.faults, f)
		}
	}
	slices.SortFunc(found.faults, func(a, b *fault) int { return a.object.Compare(b.object) })
	return found, nil
}

// expect returns a blank fault for each selected object that the index is to
// hold, and the number of their chunks.
func (s *Sync) expect(selection adapter.Selection) (map[digest.Digest]*fault, int) {
	var shards [ident.Groups]bool
	wanted := make(map[digest.Digest]bool, len(selection.Objects))
	for _, id := range selection.Objects {
		wanted[id], shards[ident.Group(id)] = true, true
	}
	parallel.Do(len(shards), func(i int) {
		if shards[i] = shards[i] || selection.All; shards[i] {
			s.Target.Corpus.Shards[i].Chunk(digest.Digest{}) // build its table now, on every core
		}
	})
	objects, chunks := map[digest.Digest]*fault{}, 0
	for i, shard := range s.Target.Corpus.Shards {
		if !shards[i] {
			continue
		}
		pages := shard.Pages()
		for j := range pages {
			p := &pages[j]
			if labels, ok := s.Target.labels(p); ok && (selection.All || wanted[p.ID]) {
				objects[p.ID] = &fault{object: p.ID, page: p, labels: labels}
				chunks += len(p.Spans)
			}
		}
	}
	return objects, chunks
}

// sameLabels compares an index's labels, in any order, with sorted ones.
func sameLabels(held, sorted []string) bool {
	return slices.Equal(held, sorted) || slices.Equal(slices.Sorted(slices.Values(held)), sorted)
}
