package retrieve

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"errors"

	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/internal/corpus"
)

// A Finding is the outcome of verifying an envelope.
type Finding string

// The findings.
const (
	Current     Finding = "current"     // authentic; its bytes, facts and permission hold now
	HeldThen    Finding = "held-then"   // the same, at another revision or date
	Stale       Finding = "stale"       // authentic; its bytes or governing facts changed
	Withheld    Finding = "withheld"    // authentic; the caller may not read the page
	Unverified  Finding = "unverified"  // authentic; it could not be checked here
	Unsupported Finding = "unsupported" // there is no valid evidence or policy to check it by
	Invalid     Finding = "invalid"     // altered, or signed by no trusted key
)

// A Verdict answers two questions apart: is an envelope authentic, and does its
// citation hold?
type Verdict struct {
	Authentic bool    `json:"authentic"`
	Finding   Finding `json:"citation_status"`
	Reason    string  `json:"reason,omitempty"`
}

// Verify checks that a trusted key signed e, and whether its citation holds in
// the snapshot. With no keys given, it trusts the retriever's own.
func (s *Snapshot) Verify(ctx context.Context, e *envelope.Envelope, trusted ...ed25519.PublicKey) (Verdict, error) {
	if len(trusted) == 0 {
		trusted = append(trusted, s.caller.r.PublicKey())
	}
	if err := e.Verify(trusted...); err != nil {
		return Verdict{Finding: Invalid, Reason: err.Error()}, nil
	}
	finding, reason, err := s.holds(ctx, e)
	return Verdict{true, finding, reason}, forCaller(err)
}

func (s *Snapshot) holds(ctx context.Context, e *envelope.Envelope) (Finding, string, error) {
	if e.Corpus != s.corpus.Name || e.Tenant != s.evidence.Tenant {
		return Unverified, "other-corpus", nil
	}
	page := s.corpus.Page(e.Path)
	if page == nil {
		reads, err := s.evidence.readable(ctx, s.caller.principal, []string{e.Path})
		if err != nil {
			return Unsupported, "", err
		}
		if reads[0] {
			return Stale, "removed", nil
		}
	}
	switch {
	case page == nil || !s.view.Access.ReadsAny(page.Labels):
		return Withheld, "", nil
	case !page.Eligible():
		return Stale, "invalidated", nil
	}
	data, err := page.Read(s.tree)
	if errors.Is(err, corpus.ErrChanged) {
		return Unverified, "changed-meanwhile", nil
	}
	if err != nil {
		return Unverified, "unreadable", nil
	}
	inPlace := e.Span.End <= len(data) && string(data[e.Span.Start:e.Span.End]) == e.Passage
	switch {
	case inPlace && page.Hash == e.ContentHash && s.past:
		return HeldThen, "", nil
	case inPlace && page.Hash == e.ContentHash:
		return Current, "", nil
	case inPlace:
		return Stale, "edited-elsewhere", nil
	case bytes.Contains(data, []byte(e.Passage)):
		return Stale, "moved", nil
	}
	return Stale, "edited", nil
}

// Verify is [Snapshot.Verify] for now.
func (c *Caller) Verify(ctx context.Context, e *envelope.Envelope, trusted ...ed25519.PublicKey) (Verdict, error) {
	s, err := c.At(ctx, When{})
	if err != nil {
		return Verdict{Finding: Unsupported}, err
	}
	return s.Verify(ctx, e, trusted...)
}
