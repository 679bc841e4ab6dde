package conformance

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/cambium-retrieve/retrieve/internal/term"
)

// tally returns the counts in words, such as "97 passed, 4 skipped".
func (r *Report) tally() string {
	words := map[Outcome]string{Fail: "failed", Error: "in error", KnownFailure: "failed as known", Skip: "skipped"}
	tally := []string{fmt.Sprint(r.Count(Pass), " passed")}
	for _, outcome := range []Outcome{Fail, Error, KnownFailure, Skip} {
		if n := r.Count(outcome); n > 0 {
			tally = append(tally, fmt.Sprint(n, " ", words[outcome]))
		}
	}
	return strings.Join(tally, ", ")
}

// verdict returns the conclusion in one sentence.
func (r *Report) verdict() string {
	who := term.Line(r.Component.String())
	switch {
	case r.Conformant:
		return fmt.Sprintf("%s conforms as a %s, in modes %s.", who, r.Role, strings.ReplaceAll(strings.Trim(fmt.Sprint(r.Modes), "[]"), " ", ", "))
	case r.Count(Pass)+r.Count(Skip) == len(r.Cases):
		return fmt.Sprintf("Only some cases ran, so this says nothing of whether %s conforms.", who)
	}
	return who + " does not conform."
}

// WriteText writes the report for a terminal. One fault often fails many cases,
// so only the first failure of each rule is given in full.
func (r *Report) WriteText(w io.Writer) error {
	var s strings.Builder
	var order []string
	byCause := map[string][]Result{}
	for _, c := range r.Cases {
		if c.Failure != nil {
			cause := string(c.Outcome) + c.Failure.Rule
			if byCause[cause] == nil {
				order = append(order, cause)
			}
			byCause[cause] = append(byCause[cause], c)
		}
	}
	for _, cause := range order {
		first, others := byCause[cause][0], byCause[cause][1:]
		fmt.Fprintf(&s, "%s %s: %s\n%s", strings.ToUpper(string(first.Outcome)), first.ID, first.Title, first.Failure)
		for line := range slices.Chunk(others, 4) {
			var ids []string
			for _, c := range line {
				ids = append(ids, c.ID)
			}
			fmt.Fprintf(&s, "  %-9s %s\n", "also", strings.Join(ids, ", "))
		}
		s.WriteString("\n")
	}
	_, err := fmt.Fprintf(w, "%s%s, in %.1f s.\n%s\n", &s, r.tally(), r.Seconds, r.verdict())
	return err
}

// String returns the failure as indented lines, safe for a terminal.
func (f *Failure) String() string {
	var s strings.Builder
	field := func(name, value string) {
		for line := range strings.Lines(value) {
			fmt.Fprintf(&s, "  %-9s %s\n", name, term.Line(strings.TrimSuffix(line, "\n")))
			name = ""
		}
	}
	if f.Rule != "" {
		field("rule", f.Rule+": "+f.Requirement)
	}
	field("expected", f.Expected)
	field("actual", f.Actual)
	var steps strings.Builder
	for i, step := range f.Steps {
		fmt.Fprintf(&steps, "%d. %s\n", i+1, step)
	}
	field("steps", steps.String())
	field("rerun", f.Rerun)
	return s.String()
}
