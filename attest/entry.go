package attest

import (
	"crypto"
	"crypto/ed25519"
	"errors"
	"fmt"
	"time"

	"github.com/cambium-retrieve/retrieve/digest"
)

// EntryFormat is the version of the format of the operator's record.
const EntryFormat = "cambium-record/v1"

const entryPayload = "application/vnd.cambium.record+json"

// An Entry is one event in the operator's record: a read-back, or a view issued
// to a principal. It ties the event to the whole corpus, which no principal's
// own artefacts may do, so the record is for operators and auditors only.
type Entry struct {
	Format string `json:"format"`
	Number int    `json:"number"` // from 1
	// Previous is the [Signed.Digest] of the entry before, or else the stream.
	Previous digest.Digest `json:"previous"`
	Time     time.Time     `json:"time"`
	Corpus   Corpus        `json:"corpus"`

	ReadBack *ReadBack `json:"read_back,omitzero"`
	Issue    *Issue    `json:"issue,omitzero"`
}

// Corpus identifies every page in scope, eligible or not.
type Corpus struct {
	Name  string        `json:"name"`
	Files digest.Digest `json:"files"`
	// Commit and Tree are set where the workspace is a clean Git checkout.
	Commit string `json:"commit,omitempty"`
	Tree   string `json:"tree,omitempty"`
}

// ReadBack is the outcome of one sync.
type ReadBack struct {
	ID         digest.Digest `json:"id"` // an attestation's Evidence
	IndexID    digest.Digest `json:"index_id"`
	Method     Method        `json:"method"`
	Chunks     int           `json:"chunks"`
	Mismatches int           `json:"mismatches"` // objects that the sync could not repair
}

// Issue is a manifest, or an attestation of one, given to a principal.
type Issue struct {
	Principal   string        `json:"principal,omitempty"`
	Watermark   int           `json:"watermark"`
	ManifestID  digest.Digest `json:"manifest_id"`
	SnapshotID  digest.Digest `json:"snapshot_id"`
	Attestation *Signed       `json:"attestation,omitzero"`
}

// Sign returns e as a line of the record.
func (e *Entry) Sign(key crypto.Signer) (*Signed, error) {
	e.Format = EntryFormat
	return sign(key, entryPayload, e)
}

// OpenEntry returns an entry of the record, if a trusted key signed it. Only
// [ReadRecord] shows that it belongs there.
func OpenEntry(line *Signed, trusted ...ed25519.PublicKey) (*Entry, error) {
	e, err := openAs[Entry](line, entryPayload, EntryFormat, trusted)
	if err != nil {
		return nil, err
	}
	if err := e.check(); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	return e, nil
}

func (e *Entry) check() error {
	switch {
	case (e.ReadBack == nil) == (e.Issue == nil):
		return errors.New("an entry must have exactly one of read_back and issue")
	case e.ReadBack != nil:
		return e.ReadBack.Method.check()
	}
	return nil
}
