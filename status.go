package retrieve

import (
	"context"
	"errors"
	"time"

	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/attest"
	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/envelope"
)

// Currency says whether the index holds a principal's present view. Its zero
// value is unsupported.
type Currency struct {
	SnapshotStatus envelope.Status   `json:"retrieval_snapshot_status"`
	Reasons        []envelope.Reason `json:"reasons"` // why it is not current

	// The present view, unless the status is unsupported.
	ManifestID      digest.Digest `json:"manifest_id,omitzero"`
	PermissionEpoch digest.Digest `json:"permission_epoch,omitzero"`
	Watermark       int           `json:"watermark,omitzero"`
}

// A StatusReport is a [Currency] with the size of the view and the evidence for it.
type StatusReport struct {
	Currency
	Objects int `json:"objects"`
	Chunks  int `json:"chunks"`
	// The attestation that envelopes name, and its expiry, when the status is current.
	Attestation *attest.Signed `json:"attestation,omitzero"`
	ExpiresAt   time.Time      `json:"expires_at,omitzero"`
}

// Status says whether the index holds the caller's present view. With an
// [UnsupportedError] the result says so too.
func (c *Caller) Status(ctx context.Context) (StatusReport, error) {
	var status StatusReport
	err := c.withIndex(ctx, func(s *standing) error {
		if !s.searchable {
			return nil
		}
		summary, err := s.index.Inventory(ctx, adapter.Selection{}, func(adapter.Entry) error { return nil })
		if err := s.answered(summary.Stamp, err); err != nil || !s.searchable {
			return err
		}
		if summary.Stamp == s.record.Stamp && len(s.record.Doubts) == 0 && summary.Total != s.record.Chunks {
			s.doubt(envelope.Stale, envelope.IndexMismatch)
		}
		return nil
	}, func(s *standing) error {
		status = StatusReport{Currency: s.currency(), Objects: s.view.Objects, Chunks: s.view.Chunks}
		if s.status == envelope.Current {
			status.Attestation, status.ExpiresAt = s.attested.signed, s.attested.expiresAt
		}
		return nil
	})
	if err != nil {
		return StatusReport{Currency: unsupported(err)}, err
	}
	return status, nil
}

func unsupported(err error) Currency {
	if e, ok := errors.AsType[*UnsupportedError](err); ok {
		return Currency{Reasons: []envelope.Reason{e.Reason}}
	}
	return Currency{Reasons: []envelope.Reason{envelope.CallFailed}}
}
