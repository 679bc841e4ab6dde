package attest

import (
	"bufio"
	"bytes"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/internal/text"
)

const maxLineBytes = 1 << 20

// ErrBroken says that an exported record is not the whole of what was written.
var ErrBroken = errors.New("the record is broken")

// ReadRecord yields the entries of an exported record, checking each signature
// and link, and that the record passes through every kept anchor. An error is the
// last thing that it yields. Rely on no entry until it has ended without one.
func ReadRecord(export io.Reader, kept []*Anchor, trusted ...ed25519.PublicKey) iter.Seq2[*Entry, error] {
	return func(yield func(*Entry, error) bool) {
		c := chain{kept: kept, trusted: trusted}
		lines := bufio.NewScanner(text.Reader(export))
		lines.Buffer(nil, maxLineBytes)
		n := 1
		for ; lines.Scan(); n++ {
			if len(bytes.TrimSpace(lines.Bytes())) == 0 {
				continue
			}
			e, err := c.add(lines.Bytes())
			if err != nil {
				yield(nil, fmt.Errorf("line %d: %w", n, err))
				return
			}
			if e != nil && !yield(e, nil) {
				return
			}
		}
		switch err := lines.Err(); {
		case errors.Is(err, bufio.ErrTooLong):
			yield(nil, fmt.Errorf("line %d: %w: it is over 1 MiB", n, ErrMalformed))
		case err != nil:
			yield(nil, err)
		case !c.ended:
			yield(nil, fmt.Errorf("%w: it stops after entry %d, with no anchor", ErrBroken, c.number))
		}
	}
}

// A chain is as much of a record as has been read.
type chain struct {
	kept    []*Anchor
	trusted []ed25519.PublicKey

	stream, last digest.Digest
	number       int
	ended        bool
}

// add returns the entry on a line, or nil for the anchor.
func (c *chain) add(data []byte) (*Entry, error) {
	var line Signed
	if err := line.UnmarshalJSON(data); err != nil {
		return nil, fmt.Errorf("%w; keep an export as it was written, with one entry to a line", err)
	}
	if c.ended {
		return nil, fmt.Errorf("%w: something follows its anchor", ErrBroken)
	}
	if line.PayloadType == anchorPayload {
		return nil, c.end(&line)
	}
	e, err := OpenEntry(&line, c.trusted...)
	if err != nil {
		return nil, err
	}
	c.begin(e.Previous)
	switch {
	case e.Number != c.number+1:
		return nil, fmt.Errorf("%w: entry %d stands where entry %d should", ErrBroken, e.Number, c.number+1)
	case e.Previous != c.last:
		return nil, fmt.Errorf("%w: entry %d follows some other entry %d", ErrBroken, e.Number, c.number)
	}
	c.number, c.last = e.Number, line.Digest()
	if slices.ContainsFunc(c.kept, func(a *Anchor) bool { return a.Number == c.number && a.Digest != c.last }) {
		return nil, fmt.Errorf("%w: entry %d is not the one that the kept anchor names", ErrBroken, c.number)
	}
	return e, c.checkAttestation(e.Issue)
}

func (c *chain) begin(stream digest.Digest) {
	if c.number == 0 {
		c.stream, c.last = stream, stream
	}
}

func (c *chain) checkAttestation(issue *Issue) error {
	if issue == nil || issue.Attestation == nil {
		return nil
	}
	v, err := Open(issue.Attestation, c.trusted...)
	if err == nil && (v.Stream != c.stream || v.ManifestID != issue.ManifestID || v.Watermark != issue.Watermark) {
		err = fmt.Errorf("%w: entry %d holds the attestation of another view", ErrMalformed, c.number)
	}
	return err
}

func (c *chain) end(line *Signed) error {
	a, err := OpenAnchor(line, c.trusted...)
	if err != nil {
		return err
	}
	c.begin(a.Stream)
	if a.Stream != c.stream || a.Number != c.number || a.Digest != c.last {
		return fmt.Errorf("%w: the entries stop at %d, and are not those of its anchor at %d", ErrBroken, c.number, a.Number)
	}
	for _, kept := range c.kept {
		if kept.Stream != c.stream {
			return fmt.Errorf("%w: the kept anchor is of another stream", ErrBroken)
		}
		if kept.Number > c.number {
			return fmt.Errorf("%w: it stops at entry %d, and the kept anchor is at %d", ErrBroken, c.number, kept.Number)
		}
	}
	c.ended = true
	return nil
}
