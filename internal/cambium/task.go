package cambium

import (
	"context"
	"slices"

	"github.com/cambium-retrieve/retrieve/internal/cambium/subset"
)

// A task is the ledgers and their evidence. With no task under way, it has
// receipts and nothing else.
type task struct {
	id string
	ledger
	batches map[string][]batch // by page

	receipts  map[string]*receipt
	appliedBy map[string]string // the transition of each gate's receipt
	withdrawn map[string]bool   // receipts that an adoption, a rollback or an accepted change ended
	corrected map[string]bool   // those found wrong, and all that depend on them
	readopted bool              // the task has adopted other Standards
}

// A ledger is the Coverage Ledger, indexed by page.
type ledger struct {
	doc  subset.Value
	rows map[string]subset.Value // the zero Value for a page that is listed twice
	gaps map[string][]any        // the types of a page's open gaps
}

type batch struct{ state, hold string }

// parseLedger returns a ledger.
func parseLedger(name string, data []byte) (any, error) {
	doc, err := parseState(name, data)
	if err != nil {
		return nil, err
	}
	if err := checkKeys(name, doc, "schema_version", "task_id", "updated_at", "scope_version", "standards_version", "upstream_revision_id",
		"selected_profile_manifest", "batch_specs", "maintenance_candidates", "pages", "open_gaps"); err != nil {
		return nil, err
	}
	if doc.Get("pages").Kind() != subset.List || doc.Get("open_gaps").Kind() != subset.List {
		return nil, invalid("%s needs the lists pages and open_gaps; restore it", name)
	}
	l := ledger{doc: doc, rows: map[string]subset.Value{}, gaps: map[string][]any{}}
	for _, row := range doc.Get("pages").All() {
		page := row.Get("path").Text()
		if page == "" {
			return nil, invalid("%s:%d is a row with no path; restore the file", name, row.Line())
		}
		if _, twice := l.rows[page]; twice {
			row = subset.Value{}
		}
		l.rows[page] = row
	}
	for _, gap := range doc.Get("open_gaps").All() {
		page := gap.Get("page").Text()
		if page == "" {
			return nil, invalid("%s:%d is an open gap with no page; restore the file", name, gap.Line())
		}
		l.gaps[page] = append(l.gaps[page], gap.Get("type").Any())
	}
	return l, nil
}

// readTask parses the task's files, and checks that they hold together.
func (s *State) readTask(ctx context.Context) (*task, error) {
	parsed, err := s.repository.parses.all(ctx, s.repository.tree, s.files)
	if err != nil {
		return nil, err
	}
	if err := checkJournal(parsed); err != nil {
		return nil, err
	}
	t := &task{batches: map[string][]batch{}, appliedBy: map[string]string{}, withdrawn: map[string]bool{}, corrected: map[string]bool{}}
	if err := t.catalogue(s.files, parsed); err != nil {
		return nil, err
	}
	if err := t.checkSeals(s.files, parsed); err != nil {
		return nil, err
	}
	t.spreadCorrections()

	stateFiles := []string{ledgerFile, queueFile, progressFile}
	switch missing := slices.DeleteFunc(slices.Clone(stateFiles), func(name string) bool { return parsed[name] != nil }); len(missing) {
	case 0:
	case len(stateFiles):
		return t, nil
	default:
		return nil, invalid("%s is missing, while other state files of the task are there; restore it", missing[0])
	}
	queue, progress := parsed[queueFile].(subset.Value), parsed[progressFile].(subset.Value)
	t.ledger = parsed[ledgerFile].(ledger)
	t.id = t.doc.Get("task_id").Text()
	if err := s.checkAgreement(t.doc, queue, progress); err != nil {
		return nil, err
	}
	if !t.vouchedFor(s.files) && !neverCompiled(queue, progress) {
		return nil, invalid("no receipt vouches for %s as it is: %s", ledgerFile, handEdit)
	}
	for _, item := range queue.Get("required_queue").All() {
		b := batch{item.Get("state").Text(), item.Get("hold_state").Text()}
		for _, page := range item.Get("manifest").All() {
			t.batches[page.Text()] = append(t.batches[page.Text()], b)
		}
	}
	t.readInvalidations(queue, progress)
	return t, nil
}

func (t *task) catalogue(files inventory, parsed map[string]any) error {
	count := 0
	for _, value := range parsed {
		receipts, _ := value.([]receipt)
		count += len(receipts)
	}
	t.receipts = make(map[string]*receipt, count)
	for _, f := range files {
		receipts, _ := parsed[f.Path].([]receipt)
		for i := range receipts {
			r := &receipts[i]
			if t.receipts[r.id] != nil {
				return invalid("%s repeats a receipt_id, so no receipt can be trusted; restore the file", f.Path)
			}
			if t.receipts[r.id] = r; r.applies != "" {
				t.appliedBy[r.applies] = r.id
			}
		}
	}
	return nil
}

// checkAgreement refuses state files that belong to different tasks, Standards or moments.
func (s *State) checkAgreement(ledger, queue, progress subset.Value) error {
	identity, adopted := s.Standards.identity()
	for _, want := range []struct{ field, value, from string }{
		{"schema_version", s.Standards.Schema, standardsFile},
		{identity, adopted, standardsFile},
		{"selected_profile_manifest", s.Standards.Manifest, standardsFile},
		{"task_id", ledger.Get("task_id").Text(), ledgerFile},
		{"scope_version", ledger.Get("scope_version").Text(), ledgerFile},
	} {
		inProgress := progress.Get(want.field)
		if inProgress.Kind() == subset.Absent {
			inProgress = progress.Get("contract").Get(want.field)
		}
		for i, got := range []subset.Value{ledger.Get(want.field), queue.Get(want.field), inProgress} {
			switch name := []string{ledgerFile, queueFile, progressFile}[i]; got.Text() {
			case "":
				return invalid("%s has no %s; restore it", name, want.field)
			case want.value:
			default:
				return invalid("%s and %s disagree about %s; recover with Cambium's tools", want.from, name, want.field)
			}
		}
	}
	if progress.Get("required_queue_sha256").Text() != s.files.find(queueFile).Hash.String() {
		return invalid("%s is not the Queue that %s records: %s", queueFile, progressFile, handEdit)
	}
	return nil
}

// vouchedFor reports whether one of Cambium's writers left the ledger and the
// Queue as they are. Naming the Queue too stops an old ledger from being put back.
func (t *task) vouchedFor(files inventory) bool {
	need := writes(t.id, files.find(ledgerFile).Hash.String(), files.find(queueFile).Hash.String())
	for _, r := range t.receipts {
		if r.passed && !r.sealed && r.makes(need) {
			return true
		}
	}
	return false
}

// neverCompiled reports whether the task is so new that its ledger is still the
// adopter's own input, which no receipt is expected to vouch for.
func neverCompiled(queue, progress subset.Value) bool {
	return queue.Get("required_queue").Kind() == subset.List && queue.Get("required_queue").Texts() == nil &&
		queue.Get("queue_revision").Text() == "1" && queue.Get("state_revision").Text() == "0" &&
		progress.Get("initial_queue_receipt").Text() == ""
}
