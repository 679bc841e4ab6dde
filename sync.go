package retrieve

import (
	"context"
	"fmt"
	"time"

	"github.com/cambium-retrieve/retrieve/attest"
	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/host"
	"github.com/cambium-retrieve/retrieve/internal/canon"
	"github.com/cambium-retrieve/retrieve/internal/mirror"
	"github.com/cambium-retrieve/retrieve/internal/tree"
	"github.com/cambium-retrieve/retrieve/manifest"
)

// attempts bounds how often a call starts again because a page changed under it.
const attempts = 3

// A SyncReport says what a sync did.
type SyncReport struct {
	Method    attest.Method // of the read-back
	ExpiresAt time.Time     // when the index must next be read back in full
	SyncCounts
}

// SyncCounts cover the whole corpus, so they are for the operator alone. Show a
// principal their [Caller.Status] instead.
type SyncCounts struct {
	Pages    int  `json:"pages"` // in scope
	Eligible int  `json:"eligible"`
	Chunks   int  `json:"chunks"` // in the index
	Put      int  `json:"put"`    // chunks written
	Deleted  int  `json:"deleted"`
	Rebuilt  bool `json:"rebuilt"`
}

// Sync brings the index into step with the workspace and the permissions, and
// reads it back. Its cost follows what changed, not the number of principals.
//
// It reads back the objects that changed and counts the rest. It reads back
// everything if that finds a mismatch, or if the last full read-back is half
// way to expiry.
func (r *Retriever) Sync(ctx context.Context) (SyncReport, error) { return r.sync(ctx, mirror.Sync{}) }

// FullSync is [Retriever.Sync] with a full read-back. It finds and repairs
// whatever was changed behind the adapter's back.
func (r *Retriever) FullSync(ctx context.Context) (SyncReport, error) {
	return r.sync(ctx, mirror.Sync{Full: true})
}

// Rebuild is [Retriever.Sync] into a new index.
func (r *Retriever) Rebuild(ctx context.Context) (SyncReport, error) {
	return r.sync(ctx, mirror.Sync{Rebuild: true})
}

func (r *Retriever) sync(ctx context.Context, plan mirror.Sync) (SyncReport, error) {
	var report SyncReport
	unlock, err := r.state.LockIndex(ctx, r.index.name)
	if err != nil {
		return report, err
	}
	defer unlock()
	for range attempts {
		s := plan
		record, err := r.syncOnce(ctx, &s)
		if err != nil {
			return report, err
		}
		count := record.Corpus.Count()
		report = SyncReport{record.Method, record.FullAt.Add(r.opts.ReadBackTTL), SyncCounts{
			Pages: count.Pages, Eligible: count.Eligible, Chunks: record.Chunks,
			Put: report.Put + s.Put, Deleted: report.Deleted + s.Deleted, Rebuilt: report.Rebuilt || s.Rebuilt,
		}}
		if record.Mismatches > 0 {
			return report, fmt.Errorf("%w; run the conformance suite on its adapter", ErrMismatch)
		}
		if len(s.Moved) == 0 {
			break
		}
		// A page that never holds still stays in doubt, and its readers stale.
		for _, p := range s.Moved {
			r.observer.Suspect(p.Path)
		}
		plan = mirror.Sync{}
	}
	return report, nil
}

func (r *Retriever) syncOnce(ctx context.Context, s *mirror.Sync) (*mirror.Record, error) {
	o, err := r.observe(ctx)
	if err != nil {
		return nil, err
	}
	d, err := r.index.describe(ctx)
	if err == nil {
		err = d.enforces(o.mode)
	}
	if err != nil {
		return nil, err
	}
	s.Target = mirror.Target{Corpus: o.corpus, Evidence: o.evidence.Evidence, Mode: o.mode, Adapter: d.Description}
	if o.mode != manifest.Filtered {
		access, err := o.evidence.access(ctx, host.Principal{Name: r.opts.ScopedTo}, o.corpus.Labels())
		if err != nil {
			return nil, err
		}
		s.Target.Scope = access.Map()
	}
	if s.Last, err = r.index.record(o.corpus); err != nil {
		return nil, err
	}
	s.Full = s.Full || r.index.doubted(s.Last) || r.renewalDue(s.Last, o.now)
	s.Index, s.Tree, s.Now = d.Adapter, tree.Dir(r.dir), o.now
	s.NewIndex, s.Save, s.Progress = r.state.Journal.NextIndex, r.index.save, r.opts.Progress

	record, err := s.Run(ctx)
	if err != nil {
		return nil, fmt.Errorf("syncing the index: %w", err)
	}
	record.Whole = r.identify(ctx, o.corpus, true)
	readBack := attest.ReadBack{
		ID: readBackID(record), IndexID: record.Stamp.Index,
		Method: record.Method, Chunks: record.Chunks, Mismatches: record.Mismatches,
	}
	if err := r.state.Journal.RecordReadBack(readBack, r.entry(ctx, o)); err != nil {
		return nil, err
	}
	return record, r.index.save(record)
}

func (r *Retriever) renewalDue(record *mirror.Record, now time.Time) bool {
	return record == nil || !record.Live(now, r.opts.ReadBackTTL/2)
}

// readBackID names a read-back by nothing that a hidden page could affect.
func readBackID(record *mirror.Record) digest.Digest {
	return canon.List(nil).Text("read-back").Digest(record.Stamp.Index).Text(record.ObservedAt.Format(time.RFC3339)).Sum()
}
