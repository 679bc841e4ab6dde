package retrieve

import (
	"errors"

	"github.com/cambium-retrieve/retrieve/envelope"
)

// A Verdict answers two questions apart: is an envelope authentic, and does its
// citation hold?
type Verdict struct {
	Authentic bool          `json:"authentic"`
	Finding   Finding       `json:"citation_status"`
	Reason    FindingReason `json:"reason,omitempty"`
}

// A Finding is the outcome of verifying an envelope. The [envelope.Status] inside
// an envelope says only what held when it was issued.
type Finding string

// The findings.
const (
	FindingCurrent     Finding = "current"     // authentic; its bytes, facts and permission hold now
	FindingHeldThen    Finding = "held-then"   // the same, at another revision or date
	FindingStale       Finding = "stale"       // authentic; its bytes or governing facts changed
	FindingWithheld    Finding = "withheld"    // authentic; the caller may not read the page
	FindingUnverified  Finding = "unverified"  // authentic; it could not be checked here
	FindingUnsupported Finding = "unsupported" // there is no valid evidence or policy to check it by
	FindingInvalid     Finding = "invalid"     // altered, or signed by no trusted key
)

// A FindingReason is a fixed code for why a [Finding] is stale, unverified or
// invalid. It names no page.
type FindingReason string

// The reasons for [FindingStale].
const (
	ReasonRemoved         FindingReason = "removed"          // the page is gone, or out of scope
	ReasonInvalidated     FindingReason = "invalidated"      // it is no longer eligible
	ReasonEdited          FindingReason = "edited"           // it no longer has the passage
	ReasonMoved           FindingReason = "moved"            // it has the passage at another offset
	ReasonEditedElsewhere FindingReason = "edited-elsewhere" // the passage is in place, and the rest changed
	ReasonFactsChanged    FindingReason = "facts-changed"    // the bytes stand, and a disclosed fact does not
)

// The reasons for [FindingUnverified]. Only an [AtIssue] has the last two.
const (
	ReasonOffline          FindingReason = "offline"           // there is no workspace to check it in
	ReasonOtherCorpus      FindingReason = "other-corpus"      // it cites another corpus, or another tenant's
	ReasonUnreadable       FindingReason = "unreadable"        // the page cannot be read
	ReasonChangedMeanwhile FindingReason = "changed-meanwhile" // the page changed after the snapshot was taken
	ReasonNotRecorded      FindingReason = "not-recorded"      // the operator's record does not issue its manifest
	ReasonNoRevision       FindingReason = "no-revision"       // no state of the corpus that the record names is here
)

// The reasons for [FindingInvalid].
const (
	ReasonMalformed    FindingReason = "malformed"     // it is no envelope that this release reads
	ReasonUntrustedKey FindingReason = "untrusted-key" // no trusted key signed it
	ReasonAltered      FindingReason = "altered"       // it changed after it was signed
)

func authentic(finding Finding, reason FindingReason) Verdict { return Verdict{true, finding, reason} }

func invalid(err error) Verdict {
	reason := ReasonMalformed
	if errors.Is(err, envelope.ErrUntrusted) {
		reason = ReasonUntrustedKey
	} else if errors.Is(err, envelope.ErrAltered) {
		reason = ReasonAltered
	}
	return Verdict{Finding: FindingInvalid, Reason: reason}
}

func (v Verdict) holds() bool { return v.Finding == FindingCurrent || v.Finding == FindingHeldThen }
