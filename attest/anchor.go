package attest

import (
	"crypto"
	"crypto/ed25519"
	"time"

	"github.com/cambium-retrieve/retrieve/digest"
)

// AnchorFormat is the version of the anchor's format.
const AnchorFormat = "cambium-anchor/v1"

const anchorPayload = "application/vnd.cambium.anchor+json"

// An Anchor is the end of the operator's record at one time. It ends every
// export. Whoever keeps one can tell if the record up to it is later rewritten.
type Anchor struct {
	Format string        `json:"format"`
	Stream digest.Digest `json:"stream"`
	Number int           `json:"number"` // of the last entry, or 0
	Digest digest.Digest `json:"digest"` // the [Signed.Digest] of that entry, or else the stream
	Time   time.Time     `json:"time"`
}

// Sign returns a as the last line of an export.
func (a *Anchor) Sign(key crypto.Signer) (*Signed, error) {
	a.Format = AnchorFormat
	return sign(key, anchorPayload, a)
}

// OpenAnchor returns an anchor, if a trusted key signed it.
func OpenAnchor(line *Signed, trusted ...ed25519.PublicKey) (*Anchor, error) {
	return openAs[Anchor](line, anchorPayload, AnchorFormat, trusted)
}
