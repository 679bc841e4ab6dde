package cambium

import "github.com/cambium-retrieve/retrieve/internal/cambium/subset"

// spreadCorrections marks each corrected receipt, and every one that depends on it.
// Nothing undoes a correction, so its own result does not matter.
func (t *task) spreadCorrections() {
	var pending []string
	for _, r := range t.receipts {
		pending = append(pending, r.corrects...)
	}
	if len(pending) == 0 {
		return
	}
	dependents := map[string][]string{}
	for _, r := range t.receipts {
		for _, id := range r.needs {
			dependents[id] = append(dependents[id], r.id)
			if t.receipts[id] == nil { // the lost receipt might have led to a subject
				pending = append(pending, r.id)
			}
		}
	}
	for len(pending) > 0 {
		id := pending[0]
		if pending = pending[1:]; !t.corrected[id] {
			t.corrected[id] = true
			pending = append(pending, dependents[id]...)
		}
	}
}

// readInvalidations gathers what ends a receipt's use. Cambium keeps no single
// list, and never amends the receipt itself. An adoption's list is taken from its
// receipt as well, since nothing vouches for the Progress ledger's copy.
func (t *task) readInvalidations(queue, progress subset.Value) {
	withdraw := func(ids ...string) {
		for _, id := range ids {
			t.withdrawn[id] = true
		}
	}
	for _, adoption := range progress.Get("standards_adoptions").All() {
		t.readopted = true
		withdraw(adoption.Get("invalidated_evidence_receipt_ids").Texts()...)
	}
	undone := map[string]bool{} // deltas that were applied and then rolled back
	for _, item := range queue.Get("required_queue").All() {
		for _, rollback := range item.Get("invalidation_history").All() {
			for _, list := range []string{"batch_receipts", "delta_gate_receipts", "revalidation_receipts"} {
				withdraw(rollback.Get(list).Texts()...)
			}
			if delta := rollback.Get("delta_apply_receipt").Text(); delta != "" {
				undone[delta] = true
				withdraw(delta)
			}
		}
	}
	for _, r := range t.receipts {
		if r.passed && !undone[r.id] {
			withdraw(r.ends...)
		}
	}
}

// ended reports whether a receipt is known to be no evidence any more.
func (t *task) ended(id string) bool {
	r := t.receipts[id]
	return t.withdrawn[id] || t.corrected[id] || r != nil && !r.passed
}
