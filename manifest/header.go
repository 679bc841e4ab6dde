package manifest

import (
	"errors"
	"fmt"

	"github.com/cambium-retrieve/retrieve/digest"
)

// A Header says whose view a manifest is and what governs it. Feeds, envelopes
// and attestations repeat it.
type Header struct {
	Corpus string `json:"corpus"`
	Tenant string `json:"tenant"`
	Mode   Mode   `json:"enforcement_mode"`
	// Exactly one of Principal and Boundary is set: a pre-bounded corpus
	// claims nothing about users.
	Principal string    `json:"principal,omitempty"`
	Boundary  *Boundary `json:"boundary,omitzero"`
	Host      Component `json:"host"`
	// PermissionEpoch is a digest of the principal's rights over the pages
	// they may read. It can recur; only the watermark orders.
	PermissionEpoch digest.Digest `json:"permission_epoch"`
	// SnapshotID covers the paths and bytes of the manifest's objects, and no
	// other page.
	SnapshotID digest.Digest `json:"snapshot_id"`
	Governance
	Chunker  string `json:"chunker"`
	Embedder string `json:"embedder,omitempty"`
}

// Governance identifies the rules under which pages are eligible.
type Governance struct {
	Standards Standards `json:"standards"`
	Profile   Profile   `json:"profile,omitzero"` // only where Standards are adopted
	// Policy covers retrieval.yaml, its Rego and the built-in allow-list.
	Policy digest.Digest `json:"policy"`
}

// Standards is a Cambium repository's adopted Standards. A plain folder has none.
type Standards struct {
	Adopted  bool   `json:"adopted"`
	Version  string `json:"version,omitempty"`  // standards_version, under schema 1
	Revision string `json:"revision,omitempty"` // upstream_revision_id
}

// Profile is a Cambium repository's selected Profile.
type Profile struct {
	ID string `json:"id"`
	// Snapshot is the Profile hash in the adoption receipt, where that resolves.
	Snapshot digest.Digest `json:"snapshot,omitzero"`
	// CoversPolicy says whether that hash covers the retrieval policy as it is.
	CoversPolicy bool `json:"covers_policy"`
}

// A Component is a versioned Host or retriever adapter.
type Component struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

func (c Component) String() string { return c.Name + " " + c.Version }

// A Boundary is a corpus authorised as a whole, and the evidence for that.
type Boundary struct {
	Name     string `json:"name"`
	Evidence string `json:"evidence"`
}

// A Mode is a way of enforcing permissions.
type Mode string

// The enforcement modes.
const (
	Filtered   Mode = "filtered"    // one shared index, filtered by access labels
	Scoped     Mode = "scoped"      // an index that holds one principal's manifest
	PreBounded Mode = "pre-bounded" // an index that holds a named boundary
)

// Check reports whether the header names an audience that fits its mode.
func (h *Header) Check() error {
	switch h.Mode {
	case Filtered, Scoped:
		if h.Principal == "" || h.Boundary != nil {
			return fmt.Errorf("mode %s needs a principal and no boundary", h.Mode)
		}
	case PreBounded:
		if h.Principal != "" || h.Boundary == nil || h.Boundary.Name == "" || h.Boundary.Evidence == "" {
			return errors.New("mode pre-bounded needs a boundary with its evidence, and no principal")
		}
	default:
		return fmt.Errorf("unknown enforcement_mode %q", h.Mode)
	}
	return nil
}
