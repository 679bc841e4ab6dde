// Package attest is the evidence behind a current index: the applied-view
// attestation, the conformance records that it names, and the operator's record
// that binds it to the whole corpus. SPEC.md defines the formats.
//
// An attestation is an in-toto statement in a DSSE envelope. It says that an
// index, when read back, held exactly one principal's manifest. It says nothing
// about ranking or recall, and grants no authority over the corpus.
package attest

import (
	"crypto"
	"crypto/ed25519"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/internal/canon"
	"github.com/cambium-retrieve/retrieve/internal/intoto"
	"github.com/cambium-retrieve/retrieve/manifest"
)

// PredicateType is the version of the attestation format.
const PredicateType = "https://github.com/cambium-retrieve/retrieve/applied-view/v1"

// An AppliedView is what an attestation asserts.
type AppliedView struct {
	ManifestID digest.Digest `json:"manifest_id"`
	Stream     digest.Digest `json:"stream"`
	Watermark  int           `json:"watermark"`
	manifest.Header

	IndexID digest.Digest     `json:"index_id"`
	Layers  map[string]string `json:"layers"` // the analyser, embedder and so on
	// Inventory covers every chunk that the principal's labels reach, so it
	// shows what was removed as well as what is there.
	Inventory digest.Digest `json:"inventory_digest"`
	Chunks    int           `json:"chunks"`

	Method     Method    `json:"method"`
	ObservedAt time.Time `json:"observed_at"`
	ExpiresAt  time.Time `json:"expires_at"`
	// Evidence names the read-back in the operator's record.
	Evidence digest.Digest `json:"evidence"`

	AdapterConformance Conformance `json:"adapter_conformance"`
	HostConformance    Conformance `json:"host_conformance"`
}

// A Method is a way of reading an index back.
type Method string

// The methods.
const (
	// Full lists every chunk in the store.
	Full Method = "full"
	// Incremental lists the touched objects and counts the rest. It builds on
	// the last full read-back and expires with it.
	Incremental Method = "incremental"
)

func (m Method) check() error {
	if m != Full && m != Incremental {
		return fmt.Errorf("%q is no way of reading an index back", m)
	}
	return nil
}

type statement = intoto.Statement[AppliedView]

// statement returns v as a statement about its manifest.
func (v *AppliedView) statement() statement {
	subject := intoto.Subject{Name: v.Corpus, Digest: map[string]string{"sha256": v.ManifestID.Hex()}}
	return statement{Type: intoto.StatementType, Subject: []intoto.Subject{subject}, PredicateType: PredicateType, Predicate: *v}
}

// Sign returns the attestation of v. Envelopes name it by [Signed.Digest].
func (v *AppliedView) Sign(key crypto.Signer) (*Signed, error) {
	return sign(key, intoto.PayloadType, v.statement())
}

// Live reports whether the attestation is valid at now.
func (v *AppliedView) Live(now time.Time) bool {
	return !now.Before(v.ObservedAt) && now.Before(v.ExpiresAt)
}

// Open returns what an attestation asserts, if a trusted key signed it. The
// caller still checks [AppliedView.Live], and that it is about the view in hand.
func Open(attestation *Signed, trusted ...ed25519.PublicKey) (*AppliedView, error) {
	payload, err := attestation.open(intoto.PayloadType, trusted)
	if err != nil {
		return nil, err
	}
	var s statement
	if err := canon.Unmarshal(payload, &s); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	v := &s.Predicate
	switch {
	case s.Type != intoto.StatementType || s.PredicateType != PredicateType:
		err = fmt.Errorf("it is a %q statement of %q", s.Type, s.PredicateType)
	case !reflect.DeepEqual(s.Subject, v.statement().Subject):
		err = fmt.Errorf("its subject is not the manifest %s", v.ManifestID)
	default:
		err = errors.Join(v.Method.check(), v.Check(), v.AdapterConformance.check(), v.HostConformance.check())
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	return v, nil
}
