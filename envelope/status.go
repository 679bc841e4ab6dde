package envelope

import (
	"fmt"
	"slices"
)

// A Status says how far a citation, or the index behind it, can be relied on.
// The zero value fails closed.
type Status uint8

// The statuses.
const (
	Unsupported Status = iota // no valid evidence or policy
	Unverified                // could not be checked
	Stale                     // checked, and it no longer holds
	Current                   // checked, and it holds
)

var statusNames = []string{"unsupported", "unverified", "stale", "current"}

func (s Status) String() string {
	if int(s) >= len(statusNames) {
		s = Unsupported
	}
	return statusNames[s]
}

// MarshalText implements [encoding.TextMarshaler].
func (s Status) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *Status) UnmarshalText(text []byte) error {
	i := slices.Index(statusNames, string(text))
	if i < 0 {
		return fmt.Errorf("unknown status %q", text)
	}
	*s = Status(i)
	return nil
}

// A Reason is a fixed code for why a status is not [Current]. It names no page.
type Reason string

// Why a retrieval snapshot is [Stale].
const (
	ManifestChanged  Reason = "manifest-changed"         // the principal's view changed after the last sync
	EpochChanged     Reason = "permission-epoch-changed" // so did their rights, or the pages that those cover
	ComponentChanged Reason = "component-changed"        // the index was built by another adapter, analyser or embedder
	IndexMismatch    Reason = "index-mismatch"           // the index does not hold what a sync sent it
	SyncUnfinished   Reason = "sync-unfinished"          // a sync of their pages is under way, or was cut short
)

// Why a retrieval snapshot is [Unverified].
const (
	NoReadBack          Reason = "no-read-back"          // the index was never synced, or the hits are an outside retriever's
	ReadBackExpired     Reason = "read-back-expired"     // the last full read-back is too old, or lies in the future
	IndexReplaced       Reason = "index-replaced"        // the index is not the one that was read back
	IndexDamaged        Reason = "index-damaged"         // the index cannot be read
	NoConformanceRecord Reason = "no-conformance-record" // the adapter or the Host has not passed the suite in this mode
)

// Why a status is [Unsupported].
const (
	UnknownPrincipal    Reason = "unknown-principal"    // the Host has no evidence about the caller
	EvidenceExpired     Reason = "evidence-expired"     // the Host's evidence is past its expiry
	EvidenceUnavailable Reason = "evidence-unavailable" // the Host failed, or answered in part
	NotAuthorised       Reason = "not-authorised"       // the caller lacks the right that this call needs
	ModeUnsupported     Reason = "mode-unsupported"     // the index cannot enforce this mode for this caller
	GovernanceInvalid   Reason = "governance-invalid"   // the governed state is unknown, inconsistent or not vouched for
	WorkspaceUnreadable Reason = "workspace-unreadable" // a folder cannot be listed, or the disk failed
	MidWrite            Reason = "mid-write"            // the governed state is being written
	CallFailed          Reason = "call-failed"          // anything else, such as a policy that does not load; the error says what
)
