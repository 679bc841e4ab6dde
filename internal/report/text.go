package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/internal/term"
)

// maxPassLines keeps a long log's failures from being lost among its passes.
const maxPassLines = 20

// textFormat is the terminal summary.
type textFormat struct {
	out    io.Writer
	passes int
}

func (t *textFormat) add(r row) error {
	if r.passed() {
		if t.passes++; t.passes > maxPassLines {
			return nil
		}
	}
	line := r.Problem
	if r.Examination != nil {
		line = r.status()
		if !r.Pass {
			line = explained(line, r.Reason, r.Exclusion)
		}
		if r.Path != "" {
			line += fmt.Sprintf("  %s:%d", r.Path, r.Line)
		}
		if r.AtIssue != nil {
			line += "  at issue: " + explained(string(r.AtIssue.Finding), r.AtIssue.Reason, "")
		}
	}
	_, err := fmt.Fprintln(t.out, term.Line(r.where()+": "+line))
	return err
}

func explained(status string, reason retrieve.FindingReason, detail string) string {
	if reason == "" {
		return status
	}
	return status + " (" + strings.TrimSuffix(string(reason)+": "+detail, ": ") + ")"
}

func (t *textFormat) end(totals Totals) error {
	if t.passes > maxPassLines {
		fmt.Fprintf(t.out, "and %d more that passed\n", t.passes-maxPassLines)
	}
	_, err := fmt.Fprintln(t.out, totals)
	return err
}
