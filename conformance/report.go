package conformance

import (
	"errors"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/cambium-retrieve/retrieve/attest"
	"github.com/cambium-retrieve/retrieve/digest"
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

// Count returns the number of cases with this outcome.
func (r *Report) Count(outcome Outcome) (n int) {
	for _, c := range r.Cases {
		if c.Outcome == outcome {
			n++
		}
	}
	return n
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
