// Package envelope is the signed citation: one passage, the exact bytes that it
// came from, and the two statuses that held when it was issued. SPEC.md defines
// the format.
//
// An envelope is plain JSON signed over its canonical form, so it survives being
// logged, pretty-printed or stored as jsonb. [Open] needs nothing but a public
// key that the verifier chose. It proves who said this and when; whether the
// citation still holds is a question for the workspace.
package envelope

import (
	"bytes"
	"cmp"
	"crypto"
	"crypto/ed25519"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/internal/canon"
	"github.com/cambium-retrieve/retrieve/manifest"
)

// Format is the version of the format that this package reads and writes.
const Format = "cambium-envelope/v1"

// Every error from [Open] wraps one of these.
var (
	ErrMalformed = errors.New("malformed envelope")
	ErrUntrusted = errors.New("signed by no trusted key")
	ErrAltered   = errors.New("altered since it was signed")
)

// An Envelope cites one passage.
type Envelope struct {
	Format string `json:"format"`

	Passage     string        `json:"passage"`            // exactly the file's bytes at Span
	Headings    []string      `json:"headings,omitempty"` // those above the passage, outermost first
	Path        string        `json:"path"`
	Span        manifest.Span `json:"span"`
	ObjectID    digest.Digest `json:"object_id"`
	ContentHash digest.Digest `json:"content_hash"`
	// Score ranks passages within one search. It is no measure of truth.
	Score float64 `json:"score"`
	manifest.Disclosure
	Trace []Step `json:"trace,omitempty"`

	// CitationStatus is about this passage; SnapshotStatus is about the index
	// that found it. Reasons explain a SnapshotStatus other than Current.
	CitationStatus Status   `json:"citation_status"`
	SnapshotStatus Status   `json:"retrieval_snapshot_status"`
	Reasons        []Reason `json:"reasons"`

	// The principal's view when the passage was checked.
	ManifestID digest.Digest `json:"manifest_id"`
	Stream     digest.Digest `json:"stream"`
	Watermark  int           `json:"watermark"`
	manifest.Header
	Index Index `json:"index,omitzero"` // absent for a hit from an outside retriever

	AsOf                string    `json:"as_of"` // the UTC date that the policy saw
	IssuedAt            time.Time `json:"issued_at"`
	PermissionExpiresAt time.Time `json:"permission_expires_at,omitzero"`

	KeyID     digest.Digest `json:"key_id"`
	Signature string        `json:"signature,omitempty"`
}

// Index says what the index that found a passage held for the principal.
type Index struct {
	ID         digest.Digest      `json:"index_id"` // changes only on a rebuild
	Adapter    manifest.Component `json:"adapter"`
	ManifestID digest.Digest      `json:"applied_manifest_id,omitzero"`
	// Watermark is that of ManifestID, or 0 if the principal was never issued it.
	Watermark   int           `json:"watermark"`
	Attestation digest.Digest `json:"attestation,omitzero"` // only when Current
}

// A Step is one layer that took part in finding or ranking the passage.
type Step struct {
	Layer    string `json:"layer"`
	Identity string `json:"identity"`
}

// Sign completes e with its format, the key's ID and the signature. The key
// must be an Ed25519 key.
func (e *Envelope) Sign(key crypto.Signer) error {
	public, ok := key.Public().(ed25519.PublicKey)
	if !ok {
		return fmt.Errorf("the signing key is a %T, not an Ed25519 key", key.Public())
	}
	e.Format, e.KeyID = Format, KeyID(public)
	message, err := e.message()
	if err != nil {
		return err
	}
	signature, err := key.Sign(nil, message, crypto.Hash(0))
	if err != nil {
		return err
	}
	e.Signature = base64.StdEncoding.EncodeToString(signature)
	return nil
}

// message returns the bytes that the signature covers.
func (e *Envelope) message() ([]byte, error) {
	unsigned := *e
	unsigned.Signature = ""
	return canon.Marshal(&unsigned)
}

// Encode returns the envelope as canonical JSON.
func (e *Envelope) Encode() ([]byte, error) { return canon.Marshal(e) }

// Open decodes an envelope, and returns it only if a trusted key signed it.
func Open(data []byte, trusted ...ed25519.PublicKey) (*Envelope, error) {
	e := new(Envelope)
	canonical, err := canon.Read(data, e)
	if err != nil { // Decode prefers to blame an unknown format
		return nil, fmt.Errorf("%w: %w", ErrMalformed, cmp.Or(canon.Decode(data, Format, e), err))
	}
	// Cutting the member out spares a second encoding. Those that sort after it
	// hold no member of this name.
	member := `,"signature":"` + e.Signature + `"`
	if at := bytes.LastIndex(canonical, []byte(member)); at >= 0 {
		canonical = slices.Delete(canonical, at, at+len(member))
	}
	if err := e.verify(canonical, trusted); err != nil {
		return nil, err
	}
	return e, nil
}

// Verify is [Open] for an envelope that is already in memory.
func (e *Envelope) Verify(trusted ...ed25519.PublicKey) error {
	message, err := e.message()
	if err != nil {
		return fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	return e.verify(message, trusted)
}

func (e *Envelope) verify(message []byte, trusted []ed25519.PublicKey) error {
	if e.Format != Format {
		return fmt.Errorf("%w: format is %q, and this release reads %q", ErrMalformed, e.Format, Format)
	}
	// The decoder skips line breaks and spare bits, so compare the spelling too.
	signature, _ := base64.StdEncoding.DecodeString(e.Signature)
	if len(signature) != ed25519.SignatureSize || base64.StdEncoding.EncodeToString(signature) != e.Signature {
		return fmt.Errorf("%w: signature is not 64 bytes in base64", ErrMalformed)
	}
	for _, key := range trusted {
		if KeyID(key) != e.KeyID || len(key) != ed25519.PublicKeySize {
			continue
		}
		if !ed25519.Verify(key, message, signature) {
			return ErrAltered
		}
		if err := e.check(); err != nil {
			return fmt.Errorf("%w: %w", ErrMalformed, err)
		}
		return nil
	}
	return ErrUntrusted
}

// check finds an envelope that contradicts itself, whoever signed it.
func (e *Envelope) check() error {
	object := manifest.Object{ID: e.ObjectID, Path: e.Path, Spans: []manifest.Span{e.Span}}
	current := e.SnapshotStatus == Current
	switch {
	case e.Span.End-e.Span.Start != len(e.Passage):
		return errors.New("the span is not as long as the passage")
	case !isDate(e.AsOf):
		return errors.New("as_of is not a date")
	case current != (len(e.Reasons) == 0):
		return errors.New("reasons are given exactly when the snapshot is not current")
	case current && (e.Index.Attestation.IsZero() || e.Index.ManifestID != e.ManifestID || e.Index.Watermark != e.Watermark):
		return errors.New("a current snapshot needs an attestation of the present manifest")
	}
	return errors.Join(object.Check(e.Corpus), e.Check())
}

func isDate(s string) bool {
	_, err := time.Parse(time.DateOnly, s)
	return err == nil
}
