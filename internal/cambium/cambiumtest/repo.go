// Package cambiumtest builds small or large Cambium repositories for tests and
// benchmarks. Each method leaves the state that the matching Cambium tool would,
// as far as retrieval can see, with receipts of about the real size.
package cambiumtest

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/internal/cambium"
)

// What every built repository has in common.
const (
	ProfileDir = "profiles/shop"
	Day        = "2026-03-04" // of every review
	Gate       = "bench_test" // the page field that the Profile's extension gate manages
	// Private is in every receipt's details, reviewer and host path, and must
	// reach no output.
	Private = "private-7f3a"
)

// A Layout is a state schema with a kind of Profile manifest.
type Layout struct {
	Schema   int
	Manifest string
}

// Layouts are those that Cambium has shipped, oldest first.
var Layouts = []Layout{{1, "profile.md"}, {2, "profile.md"}, {2, "profile.toml"}}

func (l Layout) String() string { return fmt.Sprintf("schema %d with %s", l.Schema, l.Manifest) }

// A Receipt is one line of evidence.
type Receipt map[string]any

// A Row is a page's row in the ledger.
type Row struct {
	Status     string // "" makes a planning row
	Gates      []string
	Properties map[string]Record
}

// A Record is the state of one property.
type Record struct{ Value, Receipt, Fingerprint string }

// A Batch is an item of the Queue.
type Batch struct {
	State, Hold string
	Pages       []string
	// The receipts of its close: each depends on the one before, and every page
	// review on the last.
	Evidence, Attestation string

	rolledBack  []string
	undoneDelta string
}

// A Repo is a repository under construction. Nothing reaches the disk until Write.
type Repo struct {
	Layout
	Files    map[string]string // pages, the policy, and anything else to write as it is
	Rows     map[string]*Row
	Batches  []*Batch
	Receipts map[string]Receipt // by ID
	Bounded  bool               // no task is under way

	t         testing.TB
	adoption  int
	withdrawn []string
	gaps      []string
	sealed    map[string]bool
	fileOf    map[string]string // by receipt ID
}

// New returns an adopted repository with a task and no pages.
func New(t testing.TB, layout Layout) *Repo {
	r := &Repo{
		Layout: layout, t: t, Files: map[string]string{}, Rows: map[string]*Row{},
		Receipts: map[string]Receipt{}, sealed: map[string]bool{}, fileOf: map[string]string{},
	}
	r.addProfile()
	return r
}

// record adds a receipt, and returns its ID.
func (r *Repo) record(file, tool, check, target string, extra Receipt) string {
	id := fmt.Sprintf("audit-%s-20260304T090000Z-%032x-%04d", tool, len(r.fileOf), len(r.fileOf)%10000)
	r.Receipts[id], r.fileOf[id] = r.receipt(id, tool, check, target, extra), file
	return id
}

func (r *Repo) receipt(id, tool, check, target string, extra Receipt) Receipt {
	field, identity := r.identity()
	receipt := Receipt{
		"receipt_id": id, "tool": tool, "tool_version": "1.0.0", "check": check, "target": target,
		"result": "pass", "invalidated_by": nil, "checked_at": Day + "T09:00:00Z", "task_id": "task",
		"details": "checked in /home/" + Private, field: identity, "selected_profile_manifest": r.manifest(),
	}
	if r.Schema == 2 {
		receipt["receipt_type_id"] = check + "-v1"
	}
	maps.Copy(receipt, extra)
	return receipt
}

func (r *Repo) fingerprint(page string) string {
	sum, err := cambium.Fingerprint(page, []byte(r.Files[page]), Gate)
	if err != nil {
		r.t.Fatal(err)
	}
	return sum.String()
}

// Draft adds a page with a row and no review.
func (r *Repo) Draft(page, text string) {
	r.Files[page], r.Rows[page] = text, &Row{Status: "drafted", Properties: map[string]Record{}}
}

// Review closes a batch that accepts the pages as they are.
func (r *Repo) Review(pages ...string) *Batch {
	b := &Batch{State: "closed", Hold: "none", Pages: pages}
	r.Batches = append(r.Batches, b)
	name, opaque := fmt.Sprint("B", len(r.Batches)), digest.Of([]byte(Private)).String()
	closing := func(extra Receipt) Receipt {
		maps.Copy(extra, Receipt{
			"gate_id": "batch-close", "batch_id": name, "integrator_id": "integrator", "reviewer_id": Private,
			"merged_snapshot_sha256": opaque, "metadata_execution_contract_fingerprint": opaque, "profile_snapshot_sha256": opaque,
			"profile_contract_fingerprint": opaque, "profile_load_inputs_sha256": opaque,
		})
		return extra
	}
	r.record("applied-"+name, "apply_delta", "delta_apply", name, closing(Receipt{"property_events": []Receipt{}}))
	b.Evidence = r.record("batch-close", "check_batch_close", "closed_list_structural_validity", name, closing(Receipt{}))
	b.Attestation = r.record("batch-close", "check_batch_close", "batch_global_review_attestation", name,
		closing(Receipt{"post_delta_evidence_bindings": []Receipt{{"evidence_ref": b.Evidence}}}))
	for _, page := range pages {
		row, fingerprint := r.Rows[page], r.fingerprint(page)
		review := r.record("batch-close", "check_batch_close", "page_review_acceptance", page,
			closing(Receipt{"reviewer_attestation_receipt": b.Attestation, "reviewed_on": Day, "semantic_content_sha256": fingerprint}))
		row.Status, row.Properties["last_reviewed"] = "reviewed", Record{Day, review, fingerprint}
		row.Gates = append(row.Gates, r.record("batch-evidence", "manual-attestation", "page_review", page, nil))
		if r.Schema == 2 {
			row.Gates = append(row.Gates, review)
		}
	}
	return b
}

// ReviewOf returns the ID of the receipt behind a page's review.
func (r *Repo) ReviewOf(page string) string { return r.Rows[page].Properties["last_reviewed"].Receipt }

// PassGate passes a page through the Profile's extension gate, and returns the
// receipts of the pass and of the integrator's transition. The Profile and the
// Standards must not change afterwards, or the pass is stale.
func (r *Repo) PassGate(page, value string) (pass, transition string) {
	pass = r.record("gates", "record_gate_attestation", "profile-extension-gate", page, Receipt{
		"property_field": Gate, "requested_completion_value": value, "semantic_content_fingerprint": r.fingerprint(page),
		"profile_snapshot_sha256": r.profileHash(), "selected_profile_manifest_sha256": hash(r.Files[r.manifest()]),
		"active_standards_sha256": hash(r.standards()),
	})
	r.Rows[page].Properties[Gate] = Record{value, pass, r.fingerprint(page)}
	return pass, r.record("gates", "apply_metadata_transition", "metadata-transition", page,
		Receipt{"actor_role": "integrator", "gate_receipt": pass, "property_field": Gate})
}

// AcceptChange applies a delta that changes a page, which leaves a tombstone for
// its review. It returns the delta's receipt.
func (r *Repo) AcceptChange(page, text string) string {
	r.Files[page] = text
	row, fingerprint := r.Rows[page], r.fingerprint(page)
	var ended []string
	for _, name := range slices.Sorted(maps.Keys(row.Properties)) {
		if name != "last_content_modified" {
			ended = append(ended, row.Properties[name].Receipt)
		}
	}
	id := r.record("applied", "apply_delta", "delta_apply", "B", Receipt{"actor_role": "integrator", "property_events": []Receipt{{
		"path": page, "accepted_on": Day, "after_semantic_content_sha256": fingerprint,
		"last_reviewed_invalidated": true, "invalidated_property_receipt_ids": ended,
	}}})
	row.Properties = map[string]Record{"last_reviewed": {"null", id, fingerprint}, "last_content_modified": {Day, id, fingerprint}}
	return id
}

// MarkForReview opens a rereview gap on a page.
func (r *Repo) MarkForReview(page string) { r.gaps = append(r.gaps, page) }

// Adopt adopts the next Standards, which invalidate these receipts.
func (r *Repo) Adopt(invalidated ...string) {
	r.adoption++
	r.withdrawn = append(r.withdrawn, invalidated...)
	r.record("adoptions", "adopt_standards", "standards_adoption", "SA",
		Receipt{"transaction_phase": "commit", "invalidated_evidence_receipt_ids": invalidated})
}

// RollBack reopens a batch, and invalidates its pages' gate receipts. delta is
// the receipt of the delta that it undoes, if one had been applied.
func (r *Repo) RollBack(b *Batch, delta string) {
	b.State, b.Hold, b.undoneDelta = "open", "revalidation-required", delta
	for _, page := range b.Pages {
		b.rolledBack = append(b.rolledBack, r.Rows[page].Gates[0])
	}
}

// Correct records that a receipt was wrong, and returns the event's ID.
func (r *Repo) Correct(subject string) string {
	return r.record("corrections", "record_evidence_invalidation", "evidence_invalidation", subject, Receipt{
		"receipt_type_id": "evidence-invalidation-event-v1", "reason": "incorrect-result",
		"subjects": []Receipt{{"receipt_id": subject}}, "decision": Receipt{"statement": Private},
	})
}

// Seal moves receipts to a cold segment.
func (r *Repo) Seal(ids ...string) {
	for _, id := range ids {
		r.sealed[id] = true
	}
}

// Markers are what a Cambium writer leaves while it works, as a file's path and
// content. The last three lie in the folder "pages".
var Markers = map[string]string{
	".cambium/tmp/state-writer.lock/owner.json": "{}",
	".cambium/tmp/other.lock":                   "",
	".cambium/tmp/receipt-append.held":          "{}",
	".cambium/receipts/cold/journal.jsonl":      `{"phase": "begin", "seal_receipt": "seal-2"}` + "\n",
	".r09-adoption-1/journal.json":              "{}",
	".cambium-init-1/state":                     "",
	".cambium/state/.cambium-write-1":           "",
	".cambium/governance/.r09-restore-state-1":  "",
	ProfileDir + "/.cambium-write-1":            "",
	"pages/.cambium-write-1":                    "",
	"pages/.cambium-page-state-1":               "",
	"pages/.r09-restore-hidden.md-1":            "",
}
