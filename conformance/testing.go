package conformance

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"testing"
)

// Test runs the suite with a subtest for each case, so that "go test -run"
// selects among them. The cases in knownFailures must fail, and are only logged.
func Test(t *testing.T, s Subject, knownFailures ...string) *Report {
	t.Helper()
	options := Options{
		KnownFailures: knownFailures,
		Rerun:         func(id string) string { return fmt.Sprintf("go test -run '^%s$/^%s$'", t.Name(), id) },
	}
	report, err := run(t.Context(), s, options, func(id string, play func() *Result) {
		t.Run(id, func(t *testing.T) {
			r := play()
			if r == nil {
				t.Skip("the run ended early, and fails with the reason")
			}
			switch r.Outcome {
			case Pass:
			case Skip:
				t.Skip(r.Skipped)
			case KnownFailure:
				t.Logf("a known failure\n%s", r.Failure)
			default:
				t.Errorf("%s: %s\n%s", r.Outcome, r.Title, r.Failure)
			}
		})
	})
	if err != nil {
		t.Fatal(err)
	}
	return report
}

// CheckRecord fails the test unless file holds the conformance record of the
// report, so that a record which ships with an adapter is always that of a real
// run. With update, it writes the file first. It does nothing about a run that
// has failed already, or in which "go test -run" left cases out.
func CheckRecord(t *testing.T, report *Report, file string, update bool) {
	t.Helper()
	if t.Failed() || len(report.Cases) < len(suites()[report.Role]) {
		t.Logf("%s is not checked, because the run failed or was partial", file)
		return
	}
	var want bytes.Buffer
	err := report.WriteRecord(&want)
	if err == nil && update {
		err = os.WriteFile(file, want.Bytes(), 0o666)
	}
	got, readErr := os.ReadFile(file)
	if err := errors.Join(err, readErr); err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(bytes.TrimSpace(got), bytes.TrimSpace(want.Bytes())) {
		t.Errorf("%s is not the record of this run; run the test with its update flag\nfile: %srun:  %s", file, got, &want)
	}
}
