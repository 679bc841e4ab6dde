package oracle

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/cambium-retrieve/retrieve/host"
)

// A Page is a recipe for a file. Its spans are known from how it is put
// together, so the oracle needs no chunker.
type Page struct {
	Sections []string // each becomes one passage
	Status   string   // "approved", "draft" or "retired"; any other text is a mistake
	ReviewBy string   // the first date on which it is overdue
	Sources  []string // pages that it depends on
	Newline  string
	BOM      bool
}

// A Passage is the bytes of a file from Start up to End.
type Passage struct{ Start, End int }

// Render returns the page's file, and its passages.
func (p Page) Render() (file string, passages []Passage) {
	if p.BOM {
		file = "\uFEFF"
	}
	front := []string{"---", "status: " + p.Status, "review_by: " + p.ReviewBy, "sources: [" + strings.Join(p.Sources, ", ") + "]", "---", ""}
	file += strings.Join(front, p.Newline)
	for _, section := range p.Sections {
		file += p.Newline
		start := len(file)
		file += "# Notes" + p.Newline + p.Newline + section + " " + Everywhere
		passages = append(passages, Passage{start, len(file)})
		file += p.Newline
	}
	return file, passages
}

// A Workspace is everything that decides what a principal may retrieve.
type Workspace struct {
	World
	Pages  map[string]Page
	Policy int    // how often it has been edited
	Date   string // today's
}

// Clone returns a workspace that later changes to w leave alone.
func (w Workspace) Clone() Workspace {
	w.World, w.Pages = w.World.Clone(), maps.Clone(w.Pages)
	return w
}

// Outcome returns what the suite's policy makes of a page. Sources form no cycle.
func (w Workspace) Outcome(path string) string {
	p, exists := w.Pages[path]
	file, _ := p.Render()
	outcome, legal := map[string]string{"approved": "eligible", "draft": "diagnostic-only", "retired": "ineligible"}[p.Status]
	if !exists || !legal || !utf8.ValidString(file) {
		return "unsupported"
	}
	if p.ReviewBy <= w.Date {
		outcome = "ineligible"
	}
	for _, source := range p.Sources {
		switch theirs := w.Outcome(source); {
		case theirs == "unsupported":
			return theirs
		case theirs != "eligible" && outcome == "eligible":
			outcome = "ineligible"
		}
	}
	return outcome
}

// May reports whether a principal has a right on a path.
func (w Workspace) May(name, right, path string) bool {
	return slices.Contains(w.Rights(host.Principal{Name: name}, path), right)
}

// An Object is a page as a principal is given it.
type Object struct {
	File     string
	Passages []Passage
	Sources  []string // those disclosed
	Explains bool     // whether its eligibility is disclosed
}

// Equal reports whether a feed has nothing to say between o and other.
func (o Object) Equal(other Object) bool {
	return o.File == other.File && slices.Equal(o.Sources, other.Sources) && o.Explains == other.Explains
}

// View returns what a principal may retrieve, by path.
func (w Workspace) View(name string) map[string]Object {
	view := map[string]Object{}
	for path, p := range w.Pages {
		if !w.May(name, "read", path) || w.Outcome(path) != "eligible" {
			continue
		}
		o := Object{Explains: w.May(name, "eligibility", path)}
		o.File, o.Passages = p.Render()
		for _, source := range p.Sources {
			if w.May(name, "sources", path) && w.May(name, "read", source) {
				o.Sources = append(o.Sources, source)
			}
		}
		view[path] = o
	}
	return view
}

// Knowable spells out all that a principal may know of the workspace. While it
// stays the same, so must everything that they are given.
func (w Workspace) Knowable(name string) string {
	known := fmt.Appendln(nil, w.Tenant, w.Policy, w.Boundary)
	for _, path := range slices.Sorted(maps.Keys(w.Pages)) {
		if w.May(name, "read", path) {
			known = fmt.Appendln(known, path, w.Pages[path], w.Outcome(path), w.Rights(host.Principal{Name: name}, path))
		}
	}
	return string(known)
}

// Events returns a principal's feed since an earlier workspace, as sorted lines
// of a kind and a path.
func (w Workspace) Events(name string, since Workspace) (events []string) {
	if w.Policy != since.Policy {
		events = append(events, "reindex governance")
	}
	before, after := since.View(name), w.View(name)
	for path := range before {
		_, exists := w.Pages[path]
		now, stays := after[path]
		switch {
		case !w.May(name, "read", path):
			events = append(events, "revoke "+path)
		case !exists:
			events = append(events, "remove "+path)
		case !stays:
			events = append(events, "invalidate "+path)
		case !now.Equal(before[path]):
			events = append(events, "replace "+path)
		}
	}
	for path := range after {
		if _, had := before[path]; !had {
			events = append(events, "add "+path)
		}
	}
	slices.Sort(events)
	return events
}

// MinBucket is the smallest count of excluded pages that the suite's policy discloses.
const MinBucket = 2

// Diagnostics returns what a principal may learn of the excluded pages, as sorted
// lines: an outcome and a path for each page that is named, and an outcome and a
// count for each bucket of the others.
func (w Workspace) Diagnostics(name string) (lines []string) {
	counts, readsAny := map[string]int{}, false
	for path := range w.Pages {
		reads := w.May(name, "read", path)
		readsAny = readsAny || reads
		switch outcome := w.Outcome(path); {
		case outcome == "eligible":
		case reads && w.May(name, "objects", path):
			lines = append(lines, outcome+" "+path)
		case w.May(name, "aggregates", path):
			counts[outcome]++
		}
	}
	for outcome, n := range counts {
		if n >= MinBucket && readsAny {
			lines = append(lines, fmt.Sprint(outcome, " ", n))
		}
	}
	slices.Sort(lines)
	return lines
}
