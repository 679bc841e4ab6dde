package attest

import (
	"fmt"
	"slices"

	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/internal/canon"
	"github.com/cambium-retrieve/retrieve/manifest"
)

// ConformanceFormat is the version of the conformance record's format.
const ConformanceFormat = "cambium-conformance/v1"

// Suite is the version of the conformance suite whose records this release accepts.
const Suite = "1"

// Conformance is the record of a passing run of the conformance suite. It is
// not signed: the operator vouches for a record by supplying it.
type Conformance struct {
	Format    string             `json:"format"`
	Suite     string             `json:"suite"`
	Fixtures  digest.Digest      `json:"fixtures"`
	Role      Role               `json:"role"`
	Component manifest.Component `json:"component"`
	Modes     []manifest.Mode    `json:"modes"` // those that passed
}

// A Role is the part that a component plays.
type Role string

// The roles.
const (
	Retriever Role = "retriever"
	Host      Role = "host"
)

// Covers reports whether the record shows that component passed this release's
// suite in this role and mode.
func (c *Conformance) Covers(role Role, component manifest.Component, mode manifest.Mode) bool {
	return c.Suite == Suite && c.Role == role && c.Component == component && slices.Contains(c.Modes, mode)
}

// Encode returns the record as canonical JSON.
func (c *Conformance) Encode() ([]byte, error) { return canon.Marshal(c) }

// DecodeConformance reads a conformance record.
func DecodeConformance(data []byte) (Conformance, error) {
	var c Conformance
	err := canon.Decode(data, ConformanceFormat, &c)
	if err == nil {
		err = c.check()
	}
	if err != nil {
		return Conformance{}, fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	return c, nil
}

func (c *Conformance) check() error {
	if c.Format != ConformanceFormat || c.Role != Retriever && c.Role != Host {
		return fmt.Errorf("unknown conformance record: format %q, role %q", c.Format, c.Role)
	}
	for _, mode := range c.Modes {
		if mode != manifest.Filtered && mode != manifest.Scoped && mode != manifest.PreBounded {
			return fmt.Errorf("unknown mode %q in a conformance record", mode)
		}
	}
	return nil
}

// Certified is implemented by an adapter or a Host that ships with its record, as
// the built-in ones do. Whoever links one in vouches for that record.
type Certified interface {
	Conformance() Conformance
}
