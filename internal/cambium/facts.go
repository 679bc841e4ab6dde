package cambium

import (
	"path"
	"slices"
	"strings"

	"github.com/cambium-retrieve/retrieve/internal/cambium/subset"
	"github.com/cambium-retrieve/retrieve/internal/frontmatter"
	"github.com/cambium-retrieve/retrieve/internal/problem"
)

var (
	// rowFields are read straight from a page's row.
	rowFields = []string{
		"authoring_status", "coverage_disposition", "type", "priority", "tier", "canonical_owner",
		"prerequisites", "batch", "next_batch", "deferred_reason", "reentry_condition", "gate_receipts",
	}
	// derived are the other facts that only a page with a row has.
	derived = map[string]func(*facts) any{
		"ledger.open_gaps":           func(f *facts) any { return append([]any{}, f.task.gaps[f.path]...) },
		"ledger.gate_receipts.live":  func(f *facts) any { return f.liveGates() },
		"ledger.gate_receipts.state": (*facts).gateState,
		"queue.states":               func(f *facts) any { return f.ofBatches(func(b batch) string { return b.state }) },
		"queue.holds":                func(f *facts) any { return f.ofBatches(func(b batch) string { return b.hold }) },
	}
	// twoOwners are kept in both the row and the page, with no rule for which wins.
	twoOwners = []string{"type", "priority", "prerequisites"}
)

func flaw(what, remedy string) error { return &problem.Input{Problem: what, Remedy: remedy} }

const mendLedger = "mend it with Cambium's tools"

func (s *State) properties() []string {
	return append([]string{lastReviewed, lastModified}, s.Profile.Gates...)
}

// CheckSource vets the "from:" of a policy's fact or reference.
func (s *State) CheckSource(from string) error {
	const onlyACopy = "that is only a page's copy of what the ledger owns"
	owner, name, _ := strings.Cut(from, ".")
	switch {
	case owner == "frontmatter" && name != "":
		field := strings.ToLower(strings.TrimSpace(name)) // as a page's keys are matched
		if field == "status" {
			field = "authoring_status" // its old name
		}
		if slices.Contains(rowCopies, field) {
			return flaw(onlyACopy, "use ledger."+field)
		}
		for _, property := range s.properties() {
			if strings.EqualFold(property, field) {
				return flaw(onlyACopy, "use property."+property+".state, with property."+property+".value if you need it")
			}
		}
	case derived[from] != nil, owner == "ledger" && slices.Contains(rowFields, name):
	case owner == "ledger":
		return flaw("the ledger has no such fact", "use one of open_gaps, gate_receipts.live, gate_receipts.state, "+strings.Join(rowFields, ", "))
	case owner == "property":
		property, part, _ := strings.Cut(name, ".")
		if !slices.Contains(s.properties(), property) || part != "state" && part != "value" {
			return flaw("this Profile has no such fact", "use property.NAME.state or property.NAME.value, where NAME is one of "+strings.Join(s.properties(), ", "))
		}
	default:
		return flaw("nothing owns such a fact", "use frontmatter.*, ledger.*, property.*, queue.states or queue.holds")
	}
	return nil
}

// facts answers for one page.
type facts struct {
	*page
	state  *State
	task   *task
	row    subset.Value
	listed bool
	own    *frontmatter.Fields // once needed
}

// Facts returns the source of one page's facts, or why its frontmatter cannot be
// read. The source gives nil for an absent fact, and an error for one that is
// ambiguous or lacks its evidence. [State.Load] must have succeeded.
func (s *State) Facts(path string, data []byte) (func(from string) (any, error), error) {
	p, err := readPage(path, data)
	if err != nil {
		return nil, err
	}
	f := &facts{page: p, state: s, task: s.task.Load()}
	f.row, f.listed = f.task.rows[path]
	return f.get, nil
}

func (f *facts) get(from string) (any, error) {
	owner, name, _ := strings.Cut(from, ".")
	if field := strings.ToLower(name); slices.Contains(twoOwners, field) && f.disagree(field) {
		return nil, flaw("the page and its ledger row disagree about "+field, "make them agree")
	}
	if owner == "frontmatter" {
		if f.own == nil {
			members, _ := f.fields.Any().(map[string]any)
			f.own = new(frontmatter.Of(members))
		}
		return f.own.Lookup(name)
	}
	if !f.listed {
		return nil, nil
	}
	if err := f.checkRow(); err != nil {
		return nil, err
	}
	if derive := derived[from]; derive != nil {
		return derive(f), nil
	}
	if owner == "ledger" {
		return f.row.Get(name).Any(), nil
	}
	property, part, _ := strings.Cut(name, ".")
	record := f.row.Get("property_state").Get(property)
	if part == "value" {
		return record.Get("value").Any(), nil
	}
	return f.propertyState(property, record)
}

// disagree reports whether the row and the page give a field different values.
func (f *facts) disagree(field string) bool {
	inRow := f.row.Get(field)
	for key, inPage := range f.fields.All() {
		if strings.EqualFold(key, field) && inRow.Any() != nil && inPage.Any() != nil && !sameNames(inRow, inPage) {
			return true
		}
	}
	return false
}

// sameNames reports whether two values say the same, where a page may be named by
// its path, its base name or a wiki link.
func sameNames(a, b subset.Value) bool {
	names := func(v subset.Value) []string {
		texts := append(v.Texts(), v.Text())
		for i, text := range texts {
			texts[i] = strings.TrimSuffix(path.Base(strings.Trim(text, "[]")), ".md")
		}
		slices.Sort(texts)
		return slices.Compact(texts)
	}
	return slices.Equal(names(a), names(b))
}

// checkRow refuses a row that is not one of Cambium's two shapes: a runtime row,
// or under schema 2 a planning row, which has none of the runtime fields.
func (f *facts) checkRow() error {
	if f.row.Kind() == subset.Absent {
		return flaw("the ledger has two rows for the page", mendLedger)
	}
	shape := [...]subset.Kind{f.row.Get("authoring_status").Kind(), f.row.Get("gate_receipts").Kind(), f.row.Get("property_state").Kind()}
	if f.state.Standards.Schema != "1" && shape != [3]subset.Kind{} && shape != [...]subset.Kind{subset.Scalar, subset.List, subset.Map} {
		return flaw("the ledger row has some of authoring_status, gate_receipts and property_state, but not all", mendLedger)
	}
	return nil
}

// ofBatches returns the distinct values of the batches that list the page, in order.
func (f *facts) ofBatches(value func(batch) string) []any {
	var texts []string
	for _, b := range f.task.batches[f.path] {
		if text := value(b); text != none {
			texts = append(texts, text)
		}
	}
	slices.Sort(texts)
	values := []any{}
	for _, text := range slices.Compact(texts) {
		values = append(values, text)
	}
	return values
}
