package cambium

import (
	"fmt"
	"path"
	"slices"

	"github.com/cambium-retrieve/retrieve/internal/cambium/subset"
)

// The states of a property, and of a row's gate receipts.
const (
	current     = "current"
	stale       = "stale"
	invalidated = "invalidated"
	none        = "none"
)

// propertyState says whether a record's evidence holds for the page as it is now.
func (f *facts) propertyState(property string, record subset.Value) (any, error) {
	if record.Kind() == subset.Absent {
		return none, nil
	}
	id, value, bound := record.Get("evidence_receipt").Text(), record.Get("value").Text(), record.Get("content_fingerprint").Text()
	if id == "" || bound == "" || record.Get("value").Kind() != subset.Scalar {
		return nil, flaw("the ledger's record of "+property+" is malformed", mendLedger)
	}
	seconder := f.task.seconder(id)
	if value == "" || f.task.ended(id) || f.task.ended(seconder) {
		return invalidated, nil // a null value is the tombstone that an accepted change leaves
	}

	task, gate := f.task.id, property != lastReviewed && property != lastModified
	if gate {
		task = "" // a gate's receipt is bound to the Profile and Standards instead
	}
	if err := f.task.backs(id, sets(task, f.path, property, value, bound)); err != nil {
		return nil, err
	}
	r := f.task.receipts[id]
	if property != lastModified {
		if seconder == "" {
			return nil, flaw(fmt.Sprintf("the receipt %.128q has no attestation or transition", id), "restore it")
		}
		if err := f.task.backs(seconder, r.seconded); err != nil {
			return nil, err
		}
	}
	if property == lastReviewed && !f.statusIsEarned(id) {
		return nil, flaw("the ledger row says reviewed, but its gate_receipts lack the review", "have the page reviewed again")
	}

	switch fingerprint, err := f.fingerprint(f.state.Profile.Gates); {
	case err != nil:
		return nil, err
	case fingerprint.String() != bound, gate && !r.makes(f.state.authority()):
		return stale, nil
	}
	return current, nil
}

// seconder returns the receipt that a review or a gate cannot stand without: the
// reviewer's attestation, or the integrator's transition.
func (t *task) seconder(id string) string {
	if r := t.receipts[id]; r != nil && r.attestation != "" {
		return r.attestation
	}
	return t.appliedBy[id]
}

// statusIsEarned reports whether a row that says reviewed lists evidence for that.
// Under schema 2 it must be the review's own receipt.
func (f *facts) statusIsEarned(review string) bool {
	listed := f.row.Get("gate_receipts").Texts()
	return f.row.Get("authoring_status").Text() != "reviewed" ||
		slices.Contains(listed, review) || f.state.Standards.Schema == "1" && len(listed) > 0
}

// authority is the claim that a gate ran under the Standards and Profile as they are.
func (s *State) authority() claim {
	profile := s.Present
	if path.Ext(s.Standards.Manifest) == ".toml" {
		// Only Cambium can tell which files this hash covers. The manifest, which
		// defines the gates, is compared in any case.
		profile = s.Adopted
	}
	return ranUnder(s.Standards.Hash.String(), profile.String(), s.files.find(s.Standards.Manifest).Hash.String())
}

// backs fails unless a receipt that is not sealed makes the claim.
func (t *task) backs(id string, c claim) error {
	switch r := t.receipts[id]; {
	case r == nil || r.sealed:
		return flaw(fmt.Sprintf("its evidence, the receipt %.128q, is missing or sealed", id), "restore it")
	case !r.makes(c):
		return flaw(fmt.Sprintf("the receipt %.128q does not vouch for what the ledger records", id), "have the page reviewed again")
	}
	return nil
}

// liveGates returns those of a row's gate receipts that resolve, pass and have not ended.
func (f *facts) liveGates() []any {
	live := []any{}
	for _, id := range f.row.Get("gate_receipts").Texts() {
		if f.task.receipts[id] != nil && !f.task.ended(id) {
			live = append(live, id)
		}
	}
	return live
}

// gateState asks for one live receipt, not all: a row keeps its dead ones for good.
func (f *facts) gateState() any {
	switch {
	case len(f.liveGates()) > 0:
		return current
	case len(f.row.Get("gate_receipts").Texts()) > 0:
		return invalidated
	}
	return none
}
