// Package digest holds the SHA-256 value that names every page, chunk,
// manifest and key, and its one spelling: "sha256:" and 64 lower-case hex digits.
package digest

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
)

const prefix = "sha256:"

var errSyntax = errors.New(`a digest is "sha256:" and 64 lower-case hex digits`)

// A Digest is a SHA-256 value.
type Digest [sha256.Size]byte

// Of returns the digest of data.
func Of(data []byte) Digest { return sha256.Sum256(data) }

// Parse reads the spelling that [Digest.String] writes, and no other.
func Parse(s string) (Digest, error) {
	var d Digest
	err := d.UnmarshalText([]byte(s))
	return d, err
}

// String returns "sha256:" and the digest in hex.
func (d Digest) String() string {
	text, _ := d.MarshalText()
	return string(text)
}

// Hex returns the digest without its prefix.
func (d Digest) Hex() string { return hex.EncodeToString(d[:]) }

// IsZero reports whether d is the zero value, which names nothing.
func (d Digest) IsZero() bool { return d == Digest{} }

// Compare orders digests as their spellings sort.
func (d Digest) Compare(other Digest) int { return bytes.Compare(d[:], other[:]) }

// AppendText implements [encoding.TextAppender].
func (d Digest) AppendText(b []byte) ([]byte, error) {
	return hex.AppendEncode(append(b, prefix...), d[:]), nil
}

// MarshalText implements [encoding.TextMarshaler].
func (d Digest) MarshalText() ([]byte, error) {
	return d.AppendText(make([]byte, 0, len(prefix)+2*len(d)))
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Digest) UnmarshalText(text []byte) error {
	digits, ok := bytes.CutPrefix(text, []byte(prefix))
	if !ok || len(digits) != 2*len(d) || bytes.ContainsAny(digits, "ABCDEF") {
		return errSyntax
	}
	var parsed Digest
	if _, err := hex.Decode(parsed[:], digits); err != nil {
		return errSyntax
	}
	*d = parsed
	return nil
}
