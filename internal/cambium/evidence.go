package cambium

import (
	"fmt"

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
	r, gate := f.task.receipts[id], property != lastReviewed && property != lastModified
	if value == "" || f.task.ended(id) || r != nil && r.attestation != "" && f.task.ended(r.attestation) {
		return invalidated, nil // a null value is the tombstone that an accepted change leaves
	}

	task := f.task.id
	if gate {
		task = "" // a gate's receipt is bound to the Profile and Standards instead
	}
	if err := f.task.backs(id, sets(task, f.path, property, value, bound)); err != nil {
		return nil, err
	}
	if property == lastReviewed {
		if err := f.task.backs(r.attestation, r.attested); err != nil {
			return nil, err
		}
	}

	fingerprint, err := f.fingerprint(f.state.Profile.Gates)
	switch s := f.state; {
	case err != nil:
		return nil, err
	case fingerprint.String() != bound:
		return stale, nil
	case gate && (r.standards != s.Standards.Hash || r.profile.IsZero() || r.profile != s.Adopted && r.profile != s.Present):
		return stale, nil
	}
	return current, nil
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
