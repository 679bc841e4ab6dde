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

	attestation string // the receipt that must also make the claim attested
	attested    claim
	profile     digest.Digest // the Profile hash that it adopts, or that its gate ran under
	standards   digest.Digest // the Standards state that its gate ran under

	needs      []string // the receipts that it falls with, when one is corrected
	supersedes []string // those whose content its delta changed
	corrects   []string
}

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
	case l.Check == "batch_global_review_attestation" && l.Tool == "check_batch_close":
		r.claims = append(r.claims, l.attests())
	case l.Check == "page_review_acceptance" && l.Tool == "check_batch_close":
		if l.Reviewer != "" && l.Integrator != "" && !strings.EqualFold(l.Reviewer, l.Integrator) && l.checkedOn(l.ReviewedOn) {
			r.claims = append(r.claims, sets(l.Task, l.Target, lastReviewed, l.ReviewedOn, l.Reviewed))
			r.attestation, r.attested = l.Attestation, l.attests()
		}
	case l.Check == "delta_apply" && l.Tool == "apply_delta":
		for _, c := range l.Changes {
			r.claims = append(r.claims, sets(l.Task, c.Path, lastModified, c.Day, c.After))
			r.supersedes = append(r.supersedes, c.Ends...)
		}
	case l.Check == "profile-extension-gate":
		r.claims = append(r.claims, sets("", l.Target, l.Field, l.Value, l.Gated))
		r.profile, r.standards = hashOrZero(l.Profile), hashOrZero(l.Standards)
	case l.Check == "evidence_invalidation":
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
