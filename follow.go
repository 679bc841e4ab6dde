package retrieve

import (
	"context"
	"time"
)

const (
	minPoll    = 20 * time.Millisecond
	maxBackoff = 30 * time.Second
	// maxRest bounds the pause after a run of syncs that wrote nothing, as with a
	// Host that reports a new revision every time. Each adds to the record.
	maxRest = 5 * time.Second
)

// Follow keeps the index current until ctx ends: it syncs when the workspace or
// the permissions change, when a search finds the index amiss, and before the
// read-back expires. It tells report of each sync and each failure, and tries
// again after a failure with a growing pause, so a failure is the last report
// only for as long as it lasts.
func (r *Retriever) Follow(ctx context.Context, report func(SyncReport, error)) {
	var backoff, rest time.Duration
	var done SyncReport // zero at first, and after a failure
	for {
		began := time.Now()
		due, err := r.syncDue(ctx, done.ExpiresAt)
		// Looking is nearly free with a watcher. Without one, it gets a tenth of a core.
		pause := max(minPoll, min(9*time.Since(began), maxBackoff))
		if due {
			done, err = r.Sync(ctx)
			pause = max(minPoll, rest)
		}
		if due && done.Put+done.Deleted == 0 {
			rest = min(max(2*rest, time.Millisecond), maxRest)
		} else {
			rest = 0
		}
		if ctx.Err() != nil {
			return
		}
		if err == nil {
			backoff = 0
		} else {
			done, backoff = SyncReport{}, min(max(2*backoff, 5*minPoll), maxBackoff)
		}
		if due || err != nil {
			report(done, err)
		}
		select {
		case <-time.After(max(pause, backoff)):
		case <-ctx.Done():
			return
		}
	}
}

// syncDue is also true if the read-back's expiry is not the one last reported,
// as when another process has renewed it.
func (r *Retriever) syncDue(ctx context.Context, reported time.Time) (bool, error) {
	o, err := r.observe(ctx)
	if err != nil {
		return false, err
	}
	record, err := r.index.record(o.corpus)
	if err != nil {
		return false, err
	}
	return r.renewalDue(record, o.now) || r.index.doubted(record) || len(record.Doubts)+record.Mismatches > 0 ||
		record.Evidence.Revision != o.evidence.Revision ||
		// Not Equal, which compares stamps too: another follower's would differ.
		record.Corpus.Basis != o.corpus.Basis || record.Corpus.Files() != o.corpus.Files() ||
		!record.FullAt.Add(r.opts.ReadBackTTL).Equal(reported), nil
}
