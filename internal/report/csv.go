package report

import (
	"cmp"
	"encoding/csv"
	"io"
	"regexp"
	"strconv"
	"time"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/internal/term"
)

type csvFormat struct{ *csv.Writer }

func newCSV(w io.Writer) csvFormat {
	c := csvFormat{csv.NewWriter(w)}
	_ = c.Write([]string{ // Error reports a failure
		"file", "file_line", "nth", "pass", "authentic", "citation_status", "reason", "exclusion",
		"at_issue", "at_issue_reason", "commit", "path", "line", "principal", "issued_at", "passage", "problem",
	})
	return c
}

// formula matches where a spreadsheet would start one: at the start of a cell,
// or after what some locales take for a separator.
var formula = regexp.MustCompile(`(^|[;\t])([\s"]*[=+\-@])`)

func (c csvFormat) add(r row) error {
	x := cmp.Or(r.Examination, &retrieve.Examination{})
	then := cmp.Or(x.AtIssue, &retrieve.AtIssue{})
	issued := ""
	if !x.IssuedAt.IsZero() {
		issued = x.IssuedAt.Format(time.RFC3339)
	}
	cells := []string{
		r.File, number(r.LogLine), number(r.Nth), strconv.FormatBool(x.Pass), strconv.FormatBool(x.Authentic), string(x.Finding), string(x.Reason), x.Exclusion,
		string(then.Finding), string(then.Reason), then.Commit, x.Path, number(x.Line), x.Principal, issued, x.Passage, r.Problem,
	}
	for i, cell := range cells {
		cells[i] = formula.ReplaceAllString(term.Line(cell), "$1'$2")
	}
	return c.Write(cells)
}

func number(n int) string {
	if n == 0 {
		return ""
	}
	return strconv.Itoa(n)
}

func (c csvFormat) end(Totals) error {
	c.Flush()
	return c.Error()
}
