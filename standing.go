package retrieve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/attest"
	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/internal/mirror"
	"github.com/cambium-retrieve/retrieve/internal/view"
	"github.com/cambium-retrieve/retrieve/manifest"
)

// A standing is how the index stands to a caller's present view. It starts as
// current, and each finding can only lower it.
type standing struct {
	*present
	index   *described
	record  *mirror.Record
	applied *view.View // their view of what the last sync sent

	status  envelope.Status
	reasons []envelope.Reason
	// searchable is false if the index's answers would mean nothing.
	searchable bool
	// doubts say how the index answered other than its record has it.
	doubts []envelope.Reason
	// moved says that a page changed after it was observed.
	moved bool

	conformance      [2]attest.Conformance // the adapter's and the Host's
	attested         attested
	appliedWatermark int
}

// lower records a finding. Knowing that the index is stale says more than
// failing to verify it, unless it is not even the index that was read back.
func (s *standing) lower(status envelope.Status, reason envelope.Reason) {
	notTheOne := func(r envelope.Reason) bool { return r == envelope.IndexReplaced || r == envelope.IndexDamaged }
	if s.status == envelope.Current || notTheOne(reason) || status == envelope.Stale && !slices.ContainsFunc(s.reasons, notTheOne) {
		s.status = status
	}
	if !slices.Contains(s.reasons, reason) {
		s.reasons = append(s.reasons, reason)
	}
}

func (s *standing) doubt(status envelope.Status, reason envelope.Reason) {
	s.doubts = append(s.doubts, reason)
	s.lower(status, reason)
}

// answered takes in the stamp and the error of a call to the index.
func (s *standing) answered(stamp adapter.Stamp, err error) error {
	switch {
	case errors.Is(err, adapter.ErrDamaged):
		s.searchable = false
		s.doubt(envelope.Unverified, envelope.IndexDamaged)
	case err != nil:
		return fmt.Errorf("asking the index: %w", err)
	case !s.record.Accepts(stamp):
		s.searchable = stamp.Index == s.record.Stamp.Index
		s.doubt(envelope.Unverified, envelope.IndexReplaced)
	}
	return nil
}

func (s *standing) currency() Currency {
	return Currency{s.status, append([]envelope.Reason{}, s.reasons...), s.view.ID, s.view.Header.PermissionEpoch, s.at.Watermark}
}

// withIndex has ask put its questions to the index, and then has answer use the
// standing that held throughout. It starts again if a sync or an edit overtakes it.
func (c *Caller) withIndex(ctx context.Context, ask, answer func(*standing) error) error {
	for attempt := 1; ; attempt++ {
		p, err := c.present(ctx)
		if err != nil {
			return err
		}
		s, err := c.stand(ctx, p)
		if err == nil {
			err = ask(s)
		}
		if err != nil {
			return forCaller(err)
		}
		overtaken, err := c.overtaken(ctx, s)
		if err != nil {
			return forCaller(err)
		}
		if (overtaken || s.moved) && attempt < attempts {
			continue
		}
		if s.moved {
			s.lower(envelope.Stale, envelope.ManifestChanged)
		}
		if overtaken {
			s.lower(envelope.Stale, envelope.SyncUnfinished)
		} else {
			for _, reason := range s.doubts {
				c.r.index.raise(doubtOf(s.record, reason))
			}
		}
		if err := c.attest(ctx, s); err != nil {
			return err
		}
		return answer(s)
	}
}

// overtaken reports whether a sync may have touched the caller's part of the
// index since s was worked out. A sync saves its doubts before it writes, so
// the record shows that.
func (c *Caller) overtaken(ctx context.Context, s *standing) (bool, error) {
	record, err := c.r.index.record(s.corpus)
	if err != nil || record == s.record {
		return false, err
	}
	if record != nil && s.record != nil && len(s.doubts) == 0 && record.Stamp.Index == s.record.Stamp.Index {
		after, err := c.stand(ctx, s.present)
		if err != nil {
			return false, err
		}
		if after.applied != nil && s.applied != nil && after.applied.ID == s.applied.ID && slices.Equal(after.reasons, s.reasons) &&
			slices.Equal(after.labels(), s.labels()) {
			return false, nil
		}
	}
	return true, nil
}

// labels returns the labels that the caller's searches carry: theirs as of the
// last sync, so that they match those in the index.
func (s *standing) labels() []string {
	if s.mode != manifest.Filtered {
		return []string{mirror.ScopeLabel}
	}
	return s.applied.Access.Readable()
}

// stand compares the caller's present view with the record of the last read-back.
func (c *Caller) stand(ctx context.Context, p *present) (*standing, error) {
	s := &standing{present: p, status: envelope.Current}
	var err error
	if s.index, err = c.r.index.get(ctx); err != nil {
		return nil, err
	}
	if err := s.index.enforces(p.mode); err != nil {
		return nil, err
	}
	if s.record, err = c.r.index.record(p.corpus); err != nil {
		return nil, err
	}
	switch {
	case s.record == nil:
		s.lower(envelope.Unverified, envelope.NoReadBack)
		return s, nil
	case !s.record.BuiltBy(s.index.Description, p.mode):
		s.lower(envelope.Stale, envelope.ComponentChanged)
		return s, nil
	}
	if s.applied, err = c.appliedView(ctx, s); err != nil {
		return nil, err
	}
	s.searchable = true

	if s.applied.ID != p.view.ID {
		s.lower(envelope.Stale, envelope.ManifestChanged)
	}
	if s.applied.Header.PermissionEpoch != p.view.Header.PermissionEpoch {
		s.lower(envelope.Stale, envelope.EpochChanged)
	}
	if s.record.Mismatches > 0 || c.r.index.doubtedFor(s.record, envelope.IndexMismatch) {
		s.lower(envelope.Stale, envelope.IndexMismatch)
	} else if len(s.record.Doubts) > 0 && (p.mode != manifest.Filtered || s.applied.Access.ReadsAny(s.record.DoubtLabels)) {
		s.lower(envelope.Stale, envelope.SyncUnfinished)
	}
	if c.r.index.doubtedFor(s.record, envelope.IndexDamaged) {
		s.lower(envelope.Unverified, envelope.IndexDamaged)
	}
	// Another process may have synced since this call read the clock.
	if !s.record.Live(c.r.now(), c.r.opts.ReadBackTTL) {
		s.lower(envelope.Unverified, envelope.ReadBackExpired)
	}
	var adapterPassed, hostPassed bool
	s.conformance[0], adapterPassed = c.r.conformance(s.index.shipped, attest.Retriever, s.index.Component, p.mode)
	s.conformance[1], hostPassed = c.r.conformance(c.r.hostShipped, attest.Host, p.evidence.Host, p.mode)
	if !adapterPassed || !hostPassed {
		s.lower(envelope.Unverified, envelope.NoConformanceRecord)
	}
	return s, nil
}

// appliedView derives the caller's view from the corpus and the evidence of the
// last sync, exactly as their present view is derived from those of now.
func (c *Caller) appliedView(ctx context.Context, s *standing) (*view.View, error) {
	s.session.mu.Lock()
	defer s.session.mu.Unlock()
	record, memo := s.record, &s.session.applied
	then := evidence{record.Evidence, c.r.opts.Host}
	switch key := (accessKey{record.Corpus.Labels(), then.Revision}); {
	case record.Mode == manifest.Filtered && key == s.session.now.key && record.Corpus == s.corpus:
		*memo = s.session.now
	case key == memo.key:
	case record.Mode != manifest.Filtered || then.Host != s.evidence.Host: // no Host answers for another's evidence
		memo.key, memo.access = key, view.AccessFrom(key.labels, record.Scope)
	default:
		access, err := then.accessOrNone(ctx, c.principal, key.labels)
		if err != nil {
			return nil, err
		}
		memo.key, memo.access = key, access
	}
	audience := then.audience(record.Mode, c.principal, record.Adapter.Layers[adapter.Embedder])
	v := c.r.deriver.Derive(view.Lens{Corpus: record.Corpus, Access: memo.access}, audience, cmp.Or(memo.summary, s.view.Summary))
	memo.summary = v.Summary
	return v, nil
}
