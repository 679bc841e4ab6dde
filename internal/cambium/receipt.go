package cambium

import (
	"slices"
	"strings"
	"time"

	"github.com/cambium-retrieve/retrieve/digest"
)

// A receipt is what is kept of one line of evidence. Receipts hold reviewers'
// names and host paths, so all but IDs is reduced to digests as it is read.
type receipt struct {
	id     string
	passed bool // and does not itself say that it is invalidated
	sealed bool
	claims []claim // in order

	// A review needs its attestation, and a gate its transition, to make the claim seconded.
	seconded    claim
	attestation string // of a review
	applies     string // the gate of a transition

	profile  digest.Digest // the Profile hash that it adopts
	sealRows string        // the hash of the rows that its seal wrote

	needs    []string // the receipts that it falls with, when one is corrected
	ends     []string // those that its delta or adoption put out of use
	corrects []string
}

// correction is the check of a receipt that finds others wrong.
const correction = "evidence_invalidation"

// A claim is the digest of one thing that a receipt vouches for. The state files
// are checked by working out the claim that they need.
type claim = digest.Digest

func newClaim(parts ...string) claim {
	b := make([]byte, 0, 512)
	for _, part := range parts {
		b = append(append(b, part...), 0xff) // in no UTF-8 text
	}
	return digest.Of(b)
}

func adopts(standards string) claim { return newClaim("standards", standards) }

func writes(task, ledger, queue string) claim { return newClaim("ledger", task, ledger, queue) }

func sets(task, page, property, value, fingerprint string) claim {
	return newClaim("property", task, page, property, value, fingerprint)
}

func ranUnder(standards, profile, manifest string) claim {
	return newClaim("authority", standards, profile, manifest)
}

func applied(page, property string) claim { return newClaim("transition", page, property) }

func (r *receipt) makes(c claim) bool {
	_, found := slices.BinarySearchFunc(r.claims, c, claim.Compare)
	return found
}

// receipt reduces a line to what it vouches for and what it depends on.
func (l *line) receipt() receipt {
	r := receipt{id: l.ID, passed: l.Result == "pass" && l.InvalidatedBy == nil, needs: l.needs()}
	if queue := l.queueWritten(); queue != "" && l.Role == "integrator" {
		r.claims = append(r.claims, writes(l.Task, l.LedgerAfter, queue))
	}
	switch {
	case l.Check == "profile_adoption":
		r.claims, r.profile = append(r.claims, adopts(l.FirstStandards)), hashOrZero(l.ProfileAfter)
	case l.Check == "standards_adoption" && l.Phase == "commit":
		r.claims, r.profile = append(r.claims, adopts(l.NextStandards)), hashOrZero(l.ProfileAfter)
		r.ends = l.Ends
	case l.Check == "batch_global_review_attestation" && l.Tool == "check_batch_close":
		r.claims = append(r.claims, l.attests())
	case l.Check == "page_review_acceptance" && l.Tool == "check_batch_close":
		if l.Reviewer != "" && l.Integrator != "" && !strings.EqualFold(l.Reviewer, l.Integrator) && l.checkedOn(l.ReviewedOn) {
			r.claims = append(r.claims, sets(l.Task, l.Target, lastReviewed, l.ReviewedOn, l.Reviewed))
			r.attestation, r.seconded = l.Attestation, l.attests()
		}
	case l.Check == "delta_apply" && l.Tool == "apply_delta":
		for _, c := range l.Changes {
			r.ends = append(r.ends, c.Ends...)
			if l.Role == "integrator" && l.checkedOn(c.Day) {
				r.claims = append(r.claims, sets(l.Task, c.Path, lastModified, c.Day, c.After))
			}
		}
	case l.Check == "profile-extension-gate" && (l.Tool == "record_gate_attestation" || l.Tool == "record_gate_result"):
		r.claims = append(r.claims, sets("", l.Target, l.Field, l.Value, l.Gated), ranUnder(l.Standards, l.Profile, l.Manifest))
		r.seconded = applied(l.Target, l.Field)
	case l.Check == "metadata-transition" && l.Tool == "apply_metadata_transition" && l.Role == "integrator":
		r.claims, r.applies = append(r.claims, applied(l.Target, l.Field)), l.Gate
	case l.Check == "receipt_seal" && l.Tool == "seal_receipts" && r.passed:
		r.sealRows = l.Rows
	case l.Check == correction:
		r.corrects = linked(l.Subjects)
	}
	slices.SortFunc(r.claims, claim.Compare)
	return r
}

// queueWritten returns the Queue's hash as a writer of the ledger left it, or ""
// for any other receipt.
func (l *line) queueWritten() string {
	switch l.Tool + " " + l.Check {
	case "compile_queue queue_structure", "compile_queue queue_replan", "update_queue queue_transition",
		"update_task task_transition", "apply_metadata_transition metadata-transition":
		return l.RequiredQueueAfter
	case "apply_delta delta_apply":
		return l.Queue
	case "apply_amendment amendment_transaction", "adopt_standards standards_adoption":
		if l.Phase == "commit" {
			return l.QueueAfter
		}
	case "apply_contract_amendment contract_amendment":
		if l.Phase == "commit" {
			return l.RequiredQueueAfter
		}
	}
	return ""
}

// attests is the claim that a batch's reviewer makes, and each of its page reviews needs.
func (l *line) attests() claim {
	return newClaim("attestation", l.Task, l.Batch, l.Integrator, l.Reviewer, l.Snapshot)
}

// checkedOn reports whether day is the UTC date of the check.
func (l *line) checkedOn(day string) bool {
	at, err := time.Parse(time.RFC3339, l.CheckedAt)
	return err == nil && at.UTC().Format(time.DateOnly) == day
}

func hashOrZero(text string) digest.Digest {
	d, _ := digest.Parse(text)
	return d
}
