package policy

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"
)

func TestHandbookVerdicts(t *testing.T) {
	p, err := Load(t.Context(), handbook, ".", nil)
	if err != nil {
		t.Fatal(err)
	}
	var wg sync.WaitGroup
	defer wg.Wait()
	for page, want := range map[string]string{
		"handbook/time-off.md":    "eligible approved",
		"sources/counsel-memo.md": "eligible approved",
		"handbook/remote-work.md": "diagnostic-only awaiting-approval",
		"handbook/travel-2019.md": "ineligible review-overdue",
		"handbook/pagers.md":      "ineligible retired",
		"handbook/security.md":    "unsupported fact-missing",
		"handbook/lunch-ideas.md": "unsupported no-rule",
	} {
		data, _, err := handbook.ReadFile(page, maxFileBytes)
		if err != nil {
			t.Fatal(err)
		}
		source := sourceOf(t, string(data))
		wg.Go(func() {
			r := p.Read(source)
			v, err := p.Decide(t.Context(), r.Rule, r.Facts, "2027-01-01")
			if r.Refusal != nil {
				v = *r.Refusal
			}
			if got := v.Outcome.String() + " " + v.Reason; got != want || err != nil || !p.Fresh(handbook) {
				t.Errorf("%s: %+v, %v; want %s", page, v, err, want)
			}
		})
	}
}

// Spec: POL-3.
func TestOnlyOneWellFormedValueCounts(t *testing.T) {
	for rego, want := range map[string]string{
		"decision := yes":                                                        "ok",
		"decision := yes if false":                                               RuleUndefined,
		"decision := true":                                                       RuleMalformed,
		`decision := "eligible"`:                                                 RuleMalformed,
		`decision := {"outcome": "eligible"}`:                                    RuleMalformed,
		`decision := {"outcome": "Eligible", "reason": "x"}`:                     RuleMalformed,
		`decision := {"outcome": "unsupported", "reason": "x"}`:                  RuleMalformed,
		`decision := {"outcome": "eligible", "reason": 1}`:                       RuleMalformed,
		`decision := {"outcome": "eligible", "reason": "a\nb"}`:                  RuleMalformed,
		`decision := {"outcome": "eligible", "reason": sprintf("%201d", [1])}`:   RuleMalformed,
		`decision := object.union(yes, {"unless": 1})`:                           RuleMalformed,
		"decision := yes\ndecision := 1 if input.facts.a":                        RuleFailed,
		"decision := yes if not deny\ndeny if to_number(input.facts.a) > 0":      RuleFailed,
		"decision := yes if not deny\ndeny if regex.match(\"(\", input.facts.a)": RuleFailed,
	} {
		v, err := mustLoad(t, baseYAML, baseRego+rego).Decide(t.Context(), "data.p.decision", `{"a":"x"}`, "2027-01-01")
		if err != nil || v.Reason != want || want == "ok" && v.Outcome != Eligible || want != "ok" && (v.Outcome != Unsupported || v.Detail == "") {
			t.Errorf("%s\ngives %+v, %v; want %s", rego, v, err, want)
		}
	}
}

func TestVerdictsFollowTheDateOnlyIfRead(t *testing.T) {
	// The recipe for an age in docs/policy.md.
	dated := mustLoad(t, baseYAML, baseRego+`
days(date) := time.parse_rfc3339_ns(concat("", [date, "T00:00:00Z"])) / 86400e9
decision := yes if days(input.as_of) - days(input.facts.a) <= 365`)
	undated := mustLoad(t, baseYAML, allowAll)
	for range 2 {
		for asOf, want := range map[string]Outcome{"2027-01-01": Eligible, "2027-01-02": Unsupported} {
			if v, err := dated.Decide(t.Context(), "data.p.decision", `{"a":"2026-01-01"}`, asOf); v.Outcome != want || err != nil {
				t.Errorf("as of %s: %+v, %v", asOf, v, err)
			}
			if v, err := undated.Decide(t.Context(), "data.p.decision", `{}`, asOf); v.Outcome != Eligible || err != nil {
				t.Errorf("as of %s: %+v, %v", asOf, v, err)
			}
		}
	}
	if d, u := dated.engine.verdicts.Len(), undated.engine.verdicts.Len(); d != 2 || u != 1 {
		t.Errorf("remembered %d dated and %d undated verdicts", d, u)
	}
}

// Spec: POL-6.
func TestAbortsAreErrorsAndForgotten(t *testing.T) {
	p := mustLoad(t, edit("string", "list"), baseRego+`
decision := yes if not endless
endless if { some a in input.facts.a; some b in input.facts.a; some c in input.facts.a; a + b + c < 0 }`)
	huge := `{"a":[` + strings.Repeat("1,", 5000) + "1]}"
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := p.Decide(cancelled, "data.p.decision", huge, ""); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: %v", err)
	}
	p.engine.timeLimit = 20 * time.Millisecond
	_, err := p.Decide(t.Context(), "data.p.decision", huge, "")
	wantProblem(t, err, "p.rego", "past the limit of 20ms")
	p.engine.timeLimit = time.Minute
	if v, err := p.Decide(t.Context(), "data.p.decision", `{"a":[1]}`, ""); v.Outcome != Eligible || err != nil || p.engine.verdicts.Len() != 1 {
		t.Errorf("afterwards: %+v, %v, with %d remembered", v, err, p.engine.verdicts.Len())
	}
}

func TestOutcomeText(t *testing.T) {
	if got := fmt.Sprint(Outcome(0), Ineligible, DiagnosticOnly, Eligible, Outcome(9)); got != "unsupported ineligible diagnostic-only eligible unsupported" {
		t.Error(got)
	}
	var o Outcome
	text, _ := DiagnosticOnly.MarshalText()
	if o.UnmarshalText(text) != nil || o != DiagnosticOnly || o.UnmarshalText([]byte("maybe")) == nil {
		t.Errorf("%s reads back as %v, or anything does", text, o)
	}
}

func BenchmarkReadAndDecide(b *testing.B) {
	p, err := Load(b.Context(), handbook, ".", nil)
	if err != nil {
		b.Fatal(err)
	}
	source := sourceOf(b, "---\ntype: policy\nstatus: approved\nreview_by: 2030-01-31\n---\n")
	b.ReportAllocs()
	for b.Loop() {
		r := p.Read(source)
		if v, _ := p.Decide(b.Context(), r.Rule, r.Facts, "2027-01-01"); v.Outcome != Eligible {
			b.Fatal(v)
		}
	}
}
