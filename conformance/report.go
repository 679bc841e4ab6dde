package conformance

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/cambium-retrieve/retrieve/attest"
	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/internal/term"
	"github.com/cambium-retrieve/retrieve/manifest"
)

// ReportFormat is the version of a report's JSON form.
const ReportFormat = "cambium-conformance-report/v1"

// A Report is the outcome of a run.
type Report struct {
	Format    string             `json:"format"`
	Suite     string             `json:"suite"`
	Fixtures  digest.Digest      `json:"fixtures"`
	Role      attest.Role        `json:"role"`
	Component manifest.Component `json:"component"`
	Modes     []manifest.Mode    `json:"modes"` // those declared
	// Conformant says that every case for those modes ran and passed.
	Conformant bool     `json:"conformant"`
	Seconds    float64  `json:"seconds"`
	Cases      []Result `json:"cases"`
}

// A Result is the outcome of one case.
type Result struct {
	Case
	Outcome Outcome       `json:"outcome"`
	Mode    manifest.Mode `json:"mode,omitempty"` // if the case ran in a particular one
	Checks  int           `json:"checks"`
	Seconds float64       `json:"seconds"`
	Skipped string        `json:"skipped,omitempty"` // why
	Failure *Failure      `json:"failure,omitzero"`
}

// An Outcome says how a case ended.
type Outcome string

// The outcomes.
const (
	Pass         Outcome = "pass"
	Fail         Outcome = "fail"          // a rule was broken
	Error        Outcome = "error"         // a crash, a timeout or a garbled line left nothing to judge
	KnownFailure Outcome = "known-failure" // a rule was broken, as the options foretold
	Skip         Outcome = "skip"          // the case is for a mode or a transport that the subject does not have
)

// A Failure says what went wrong, and how to see it again.
type Failure struct {
	Rule        string   `json:"rule,omitempty"` // its ID in SPEC.md
	Requirement string   `json:"requirement,omitempty"`
	Expected    string   `json:"expected"`
	Actual      string   `json:"actual"`
	Steps       []string `json:"steps"` // the fewest found that lead to it
	Rerun       string   `json:"rerun,omitempty"`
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

// Count returns the number of cases with this outcome.
func (r *Report) Count(outcome Outcome) (n int) {
	for _, c := range r.Cases {
		if c.Outcome == outcome {
			n++
		}
	}
	return n
}

// Tally returns the counts in words, such as "97 passed, 4 skipped".
func (r *Report) Tally() string {
	words := map[Outcome]string{Fail: "failed", Error: "in error", KnownFailure: "failed as known", Skip: "skipped"}
	tally := []string{fmt.Sprint(r.Count(Pass), " passed")}
	for _, outcome := range []Outcome{Fail, Error, KnownFailure, Skip} {
		if n := r.Count(outcome); n > 0 {
			tally = append(tally, fmt.Sprint(n, " ", words[outcome]))
		}
	}
	return strings.Join(tally, ", ")
}

// Verdict returns the conclusion in one sentence.
func (r *Report) Verdict() string {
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
		for i := 0; i < len(others); i += 4 {
			var ids []string
			for _, c := range others[i:min(i+4, len(others))] {
				ids = append(ids, c.ID)
			}
			fmt.Fprintf(&s, "  %-9s %s\n", "also", strings.Join(ids, ", "))
		}
		s.WriteString("\n")
	}
	_, err := fmt.Fprintf(w, "%s%s, in %.1f s.\n%s\n", &s, r.Tally(), r.Seconds, r.Verdict())
	return err
}

// WriteJSON writes the report as JSON.
func (r *Report) WriteJSON(w io.Writer) error {
	data, err := json.Marshal(r, jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true))
	if err == nil {
		_, err = w.Write(append(data, '\n'))
	}
	return err
}

// WriteRecord writes the conformance record that attestations name. It fails,
// and writes nothing, unless the run was conformant.
func (r *Report) WriteRecord(w io.Writer) error {
	if !r.Conformant {
		return errors.New("only a run in which every case passed has a conformance record")
	}
	record := attest.Conformance{Format: attest.ConformanceFormat, Suite: r.Suite, Fixtures: r.Fixtures, Role: r.Role, Component: r.Component, Modes: r.Modes}
	data, err := record.Encode()
	if err == nil {
		_, err = w.Write(append(data, '\n'))
	}
	return err
}
