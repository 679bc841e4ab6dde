package report

import (
	"strings"
	"testing"

	"github.com/cambium-retrieve/retrieve"
)

// The tests of the verify command cover each format from end to end.

func TestALongPageSaysWhatItLeavesOut(t *testing.T) {
	var out strings.Builder
	r := New(&out, "html", nil, About{})
	add := func(n int, x retrieve.Examination) {
		for range n {
			if err := r.add(row{File: "log", Examination: &x}); err != nil {
				t.Fatal(err)
			}
		}
	}
	current := retrieve.Verdict{Finding: retrieve.FindingCurrent}
	add(maxCards+1, retrieve.Examination{Verdict: current, Pass: true})
	add(1, retrieve.Examination{Verdict: current, AtIssue: &retrieve.AtIssue{Finding: retrieve.FindingUnverified, Reason: "not-recorded"}})
	add(maxPlaces+3, retrieve.Examination{Verdict: retrieve.Verdict{Finding: retrieve.FindingStale, Reason: "removed"}, Path: "gone.md"})
	if _, err := r.End(); err != nil {
		t.Fatal(err)
	}
	for part, want := range map[string]int{
		"<article>": maxCards + 1 + maxPlaces + 3, "<h2>2002 current": 1, "leaves out 1 more card.": 1,
		"not-recorded": 1, "<td>103</td>": 1, "and 3 more<": 1,
	} {
		if got := strings.Count(out.String(), part); got != want {
			t.Errorf("%q is there %d times, want %d", part, got, want)
		}
	}
}

func FuzzDiff(f *testing.F) {
	f.Add("Ask for sixteen weeks.\n", "Ask for eighteen weeks, 出差 😀.")
	f.Add("", "a")
	f.Fuzz(func(t *testing.T, before, after string) {
		var was, is string
		for _, e := range diff(before, after) {
			if !e.New {
				was += e.Text
			}
			if !e.Old {
				is += e.Text
			}
		}
		if was != before || is != after {
			t.Errorf("the edits turn %q into %q", was, is)
		}
	})
}
