package retrieve

import (
	"context"
	"time"

	"github.com/cambium-retrieve/retrieve/attest"
	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/internal/canon"
	"github.com/cambium-retrieve/retrieve/internal/journal"
	"github.com/cambium-retrieve/retrieve/manifest"
)

// attested is a principal's attestation, and what it is good for.
type attested struct {
	at        journal.Position
	index     digest.Digest
	expiresAt time.Time

	signed *attest.Signed
	digest digest.Digest
}

// lookedUp is the watermark of an applied manifest, as seen from a later one.
type lookedUp struct {
	at        journal.Position
	applied   digest.Digest
	watermark int
}

// shipped returns the record that a built-in adapter or Host comes with. That of
// any other is zero, and covers nothing.
func shipped(component any) attest.Conformance {
	if builtIn, ok := component.(attest.Certified); ok {
		return builtIn.Conformance()
	}
	return attest.Conformance{}
}

// conformance returns the record that covers a component in a mode.
func (r *Retriever) conformance(shipped attest.Conformance, role attest.Role, component manifest.Component, mode manifest.Mode) (attest.Conformance, bool) {
	if r.provisional {
		return attest.Conformance{
			Format: attest.ConformanceFormat, Suite: "provisional", Role: role, Component: component, Modes: []manifest.Mode{mode},
		}, true
	}
	for _, record := range r.opts.ConformanceRecords {
		if record.Covers(role, component, mode) {
			return record, true
		}
	}
	return shipped, shipped.Covers(role, component, mode)
}

// attest completes a standing with its attestation if it is current, and with
// the watermark of the manifest that the index holds.
func (c *Caller) attest(ctx context.Context, s *standing) error {
	session := s.session
	session.mu.Lock()
	defer session.mu.Unlock()
	if s.applied == nil {
		return nil
	}
	s.appliedWatermark = s.at.Watermark
	if s.applied.ID != s.view.ID {
		if session.lookedUp.at != s.at || session.lookedUp.applied != s.applied.ID {
			watermark, err := c.r.state.Journal.Watermark(s.applied)
			if err != nil {
				return err
			}
			session.lookedUp = lookedUp{s.at, s.applied.ID, watermark}
		}
		s.appliedWatermark = session.lookedUp.watermark
	}
	if s.status != envelope.Current {
		return nil
	}

	want := attested{at: s.at, index: s.record.Stamp.Index, expiresAt: s.record.FullAt.Add(c.r.opts.ReadBackTTL)}
	if expiry := s.evidence.expiry(); !expiry.IsZero() && expiry.Before(want.expiresAt) {
		want.expiresAt = expiry
	}
	if had := session.attested; had.at != want.at || had.index != want.index || !had.expiresAt.Equal(want.expiresAt) {
		var err error
		if want.signed, err = c.sign(ctx, s, want.expiresAt); err != nil {
			return err
		}
		want.digest = want.signed.Digest()
		session.attested = want
	}
	s.attested = session.attested
	return nil
}

// sign attests that the index holds the caller's view. The read-back matched
// every chunk that their labels reach, so its inventory for them is the view's.
func (c *Caller) sign(ctx context.Context, s *standing, expiresAt time.Time) (*attest.Signed, error) {
	v := attest.AppliedView{
		ManifestID: s.view.ID, Stream: c.r.state.Stream, Watermark: s.at.Watermark, Header: s.view.Header,
		IndexID: s.record.Stamp.Index, Layers: s.index.Layers, Inventory: s.applied.Inventory, Chunks: s.applied.Chunks,
		ExpiresAt: expiresAt, AdapterConformance: s.conformance[0], HostConformance: s.conformance[1],
	}
	asserts := canon.Digest([]any{v, s.record.FullAt, envelope.KeyID(c.r.PublicKey())})
	v.Method, v.ObservedAt, v.Evidence = s.record.Method, s.record.ObservedAt, readBackID(s.record)
	sign := func() (*attest.Signed, error) { return v.Sign(c.r.opts.Key) }
	return c.r.state.Journal.Attest(s.view, s.at, asserts, sign, c.r.entry(ctx, s.observation))
}
