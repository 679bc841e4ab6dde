package report

import (
	"cmp"
	_ "embed"
	"html/template"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/internal/term"
)

// A browser cannot show a card for each of 100,000 citations. The counts are
// always whole, and the page says what it leaves out.
const (
	maxCards  = 2000 // for each status, of those that pass and of those that fail
	maxPlaces = 100  // for each withdrawn page
)

//go:embed page.html
var pageSource string

var pageTemplate = template.Must(template.New("page").Funcs(template.FuncMap{
	"line": term.Line, "prose": prose, "plural": english.Plural, "diff": diff, "where": row.where, "meaning": meaning,
}).Parse(pageSource))

// htmlFormat is the HTML report: one file, with no script and nothing to fetch.
type htmlFormat struct {
	out       io.Writer
	about     About
	sections  map[string]*section
	withdrawn map[string]*withdrawnPage
}

// A section is the rows with one status.
type section struct {
	Status         string
	Count          int
	Failed, Passed []row
}

func (s *section) Cards() []row { return slices.Concat(s.Failed, s.Passed) }

func (s *section) Unlisted() int { return s.Count - len(s.Failed) - len(s.Passed) }

// A withdrawnPage is one that is gone or no longer eligible, and what cites it.
type withdrawnPage struct {
	Path, Why string
	Count     int
	Places    []string
}

func (w *withdrawnPage) Unlisted() int { return w.Count - len(w.Places) }

func newHTML(w io.Writer, about About) *htmlFormat {
	return &htmlFormat{w, about, map[string]*section{}, map[string]*withdrawnPage{}}
}

func (p *htmlFormat) add(r row) error {
	s := cmp.Or(p.sections[r.status()], &section{Status: r.status()})
	p.sections[s.Status] = s
	s.Count++
	cards := &s.Failed
	if r.passed() {
		cards = &s.Passed
	}
	if len(*cards) < maxCards {
		*cards = append(*cards, r)
	}
	if r.Examination != nil && (r.Reason == retrieve.ReasonRemoved || r.Reason == retrieve.ReasonInvalidated) {
		w := cmp.Or(p.withdrawn[r.Path], &withdrawnPage{Path: r.Path, Why: cmp.Or(r.Exclusion, string(r.Reason))})
		p.withdrawn[r.Path] = w
		if w.Count++; len(w.Places) < maxPlaces {
			w.Places = append(w.Places, r.where())
		}
	}
	return nil
}

func (p *htmlFormat) end(totals Totals) error {
	var sections []*section
	for _, status := range statuses {
		if s := p.sections[status]; s != nil {
			sections = append(sections, s)
		}
	}
	withdrawn := slices.SortedFunc(maps.Values(p.withdrawn), func(a, b *withdrawnPage) int {
		return cmp.Or(b.Count-a.Count, strings.Compare(a.Path, b.Path))
	})
	return pageTemplate.Execute(p.out, map[string]any{
		"About": p.about, "Totals": totals, "All": totals.Citations + totals.Problems, "Sections": sections, "Withdrawn": withdrawn,
	})
}

// prose keeps line breaks, and spells out the characters that would reorder text.
func prose(s string) string {
	lines := strings.Split(strings.ReplaceAll(s, "\r\n", "\n"), "\n")
	for i, line := range lines {
		lines[i] = term.Line(line)
	}
	return strings.Join(lines, "\n")
}

var meanings = map[retrieve.FindingReason]string{
	retrieve.ReasonMalformed:        "It is not a well-formed envelope of a version that this release reads.",
	retrieve.ReasonUntrustedKey:     "None of the trusted keys signed it.",
	retrieve.ReasonAltered:          "It was changed after it was signed.",
	retrieve.ReasonOffline:          "A trusted key signed it. Whether it still holds was not checked.",
	retrieve.ReasonOtherCorpus:      "It cites another corpus, or another tenant's.",
	retrieve.ReasonRemoved:          "The page is gone, or out of scope.",
	retrieve.ReasonInvalidated:      "The page is no longer eligible.",
	retrieve.ReasonUnreadable:       "The page cannot be read.",
	retrieve.ReasonChangedMeanwhile: "The page changed during the audit.",
	retrieve.ReasonEdited:           "The page no longer has this passage.",
	retrieve.ReasonMoved:            "The passage is intact, at another place in the page.",
	retrieve.ReasonEditedElsewhere:  "The passage is intact, but the page has changed.",
	retrieve.ReasonFactsChanged:     "The page is the same, but the facts that made it eligible have changed.",
}

func meaning(reason retrieve.FindingReason) string { return meanings[reason] }
