package retrieve_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/diagnosis"
	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/host"
	"github.com/cambium-retrieve/retrieve/internal/canon"
)

const (
	expenses = "handbook/expenses.md"
	leave    = "handbook/parental-leave.md"
	timeOff  = "handbook/time-off.md"
	hiring   = "hr/hiring.md"
	salaries = "hr/salary-bands.md"
	memo     = "sources/counsel-memo.md"
)

// Spec: MAN-1, GATE-5.
func TestHandbookManifests(t *testing.T) {
	w := newHandbook(t).open()
	staff := []string{expenses, leave, timeOff}
	everything := slices.Concat(staff, []string{hiring, salaries, memo})
	for name, want := range map[string][]string{
		"alice": staff, "priya": staff, "bob": everything, "olivia": everything,
		"carl": slices.Concat(staff, []string{hiring, memo}), "mallory": nil,
	} {
		w.equal(name+"'s manifest", want, w.paths(name))
	}
	for _, name := range []string{"zed", "", "Alice", "\xff"} {
		_, err := w.As(name).Manifest(t.Context())
		w.refused(envelope.UnknownPrincipal, err)
		results, err := w.As(name).Search(t.Context(), "leave", 5)
		w.refused(envelope.UnknownPrincipal, err)
		w.equal("a stranger's results", retrieve.Results{Currency: retrieve.Currency{Reasons: []envelope.Reason{envelope.UnknownPrincipal}}}, results)
	}
}

// Spec: POL-2, POL-4, DIS-2, DIS-3, DIS-4.
func TestHandbookDiagnostics(t *testing.T) {
	w := newHandbook(t).open()
	w.equal("olivia's exclusions", map[string]string{
		"handbook/remote-work.md":     "diagnostic-only awaiting-approval",
		"handbook/travel-2019.md":     "ineligible review-overdue",
		"handbook/pagers.md":          "ineligible retired",
		"handbook/pager-etiquette.md": "ineligible source-ineligible",
		"handbook/security.md":        "unsupported fact-missing",
		"handbook/lunch-ideas.md":     "unsupported no-rule",
	}, w.outcomes())

	nothing := diagnosis.Report{Format: diagnosis.Format}
	bucket := diagnosis.Report{Format: diagnosis.Format, Aggregates: []diagnosis.Bucket{{GroupBy: "outcome", Value: "ineligible", Count: 3}}}
	w.equal("priya's report", bucket, w.diagnose("priya", ""))
	w.equal("olivia's counts", nothing.Aggregates, w.diagnose("olivia", "").Aggregates)
	for _, name := range []string{"alice", "bob", "mallory"} {
		w.equal(name+"'s report", nothing, w.diagnose(name, ""))
	}
	for _, path := range []string{"handbook/travel-2019.md", salaries, "handbook/no-such-page.md"} {
		w.equal("priya's report on "+path, nothing, w.diagnose("priya", path))
	}
	w.equal("one page explained", []diagnosis.Explanation{{
		Path: "handbook/travel-2019.md", Outcome: "ineligible", Reason: "review-overdue", Rule: "data.handbook.approved_and_in_date",
		Facts: []diagnosis.Fact{{Name: "review_by", Value: "2020-01-01", Owner: "frontmatter.review_by"}, {Name: "status", Value: "approved", Owner: "frontmatter.status"}},
	}}, w.diagnose("olivia", "./handbook/travel-2019.md").Objects)

	w.edit("retrieval.yaml", "min_bucket: 3}", "min_bucket: 3}\n    - {group_by: class, min_bucket: 2}")
	w.equal("a second grouping", bucket, w.diagnose("priya", ""))
	w.edit("grants.yaml", "priya: [staff]", "priya: []")
	w.equal("counts for one who reads nothing", nothing, w.diagnose("priya", ""))
	w.edit("retrieval.yaml", "diagnostics: true", "diagnostics: false")
	w.equal("a policy without diagnostics", nothing, w.diagnose("olivia", ""))
}

func (w *workspace) diagnose(name, path string) diagnosis.Report {
	w.Helper()
	report, err := w.As(name).Diagnose(w.Context(), path)
	w.ok(err)
	return report
}

// Spec: DIS-1.
func TestFieldsAreNarrowedThreeTimes(t *testing.T) {
	w := syncedHandbook(t)
	type fields struct {
		Sources, Claims    []string
		Eligibility, Trace bool
	}
	shown := func(name string) fields {
		e := w.search(name, "sixteen", 1).Passages[0]
		w.equal("the manifest's fields", w.manifest(name).Objects[1].Disclosure, e.Disclosure)
		return fields{e.Sources, e.Claims, e.Eligibility != nil, len(e.Trace) > 0}
	}
	w.equal("alice", fields{Sources: []string{timeOff}, Eligibility: true}, shown("alice"))
	w.equal("bob", fields{Sources: []string{memo, timeOff}, Eligibility: true}, shown("bob"))
	w.equal("olivia", fields{[]string{memo, timeOff}, []string{"leave-16-weeks"}, true, true}, shown("olivia"))
	w.edit("retrieval.yaml", "[sources, claims, eligibility, trace]", "[claims]")
	w.equal("olivia under a narrower policy", fields{Claims: []string{"leave-16-weeks"}}, shown("olivia"))
	w.edit("retrieval.yaml", "fields: [claims]", "")
	w.equal("olivia under no list", fields{}, shown("olivia"))
}

// Spec: DIS-1.
func TestValuesThatNameHiddenPagesAreWithheld(t *testing.T) {
	w := newHandbook(t).open()
	w.edit("retrieval.yaml", "facts:\n", "facts:\n  see: {from: frontmatter.see, type: list, default: []}\n")
	w.edit("eligibility.rego", `input.facts.status == "approved"`, `input.facts.status == "approved"; count(input.facts.see) < 9`)
	w.edit("grants.yaml", "fields: [sources, eligibility]", "fields: [sources, claims, eligibility]")
	names := `["hr/hiring.md", "hr/hiring", "[[hiring|how]]", "../hr/hiring.md#notes", "hr/gone.md", "handbook/time-off.md", "plain", "https://example.org/x"]`
	w.guide("handbook/a.md", "aardvark", "see: "+names, "claims: "+names)

	a := w.manifest("alice").Objects[0]
	w.equal("alice's claims", []string{timeOff, "plain", "https://example.org/x"}, a.Claims)
	w.equal("alice's fact", []any{timeOff, "plain", "https://example.org/x"}, a.Eligibility.Facts["see"])
	w.equal("bob's claims", []string{hiring, hiring, hiring, hiring, "hr/gone.md", timeOff, "plain", "https://example.org/x"}, w.manifest("bob").Objects[0].Claims)
}

// Spec: DIS-2.
func TestDiagnosticsDoNotDescribeHiddenSources(t *testing.T) {
	w := newHandbook(t).open()
	w.edit("grants.yaml", "fields: [sources, eligibility]", "diagnostics: objects")
	w.edit(memo, "approved", "retired")
	if got := w.diagnose("olivia", leave).Objects[0]; !strings.Contains(got.Detail, memo) {
		t.Errorf("olivia is told %+v, which does not name the source", got)
	}
	got := w.diagnose("alice", leave).Objects[0]
	if got.Reason != "source-excluded" || strings.Contains(fmt.Sprint(got), "counsel") {
		t.Errorf("alice is told %+v", got)
	}
}

// Spec: DIS-5.
func TestPreview(t *testing.T) {
	w := syncedHandbook(t)
	next := t.TempDir()
	save := func(name, content string) string {
		w.ok(os.WriteFile(filepath.Join(next, name), []byte(content), 0o666))
		return filepath.Join(next, name)
	}
	preview := func(c retrieve.Candidate) []retrieve.Effect {
		effects, err := w.As("olivia").Preview(t.Context(), c)
		w.ok(err)
		return effects
	}
	before, err := canon.Marshal(w.status("carl"))
	w.ok(err)

	grants := host.NewFile(save("g.yaml", strings.NewReplacer("user:carl", "user:bob", "mallory: []", "dave: [hr]").Replace(w.read("grants.yaml"))))
	w.equal("new grants", []retrieve.Effect{
		{Principal: "bob", Losses: []string{salaries}},
		{Principal: "carl", Gains: []string{salaries}},
		{Principal: "dave", Gains: []string{hiring, salaries, memo}},
	}, preview(retrieve.Candidate{Host: grants}))

	policy := save("next.yaml", strings.Replace(w.read("retrieval.yaml"), `"README.md"`, `"hr/hiring.md"`, 1))
	lost := []string{hiring}
	w.equal("a new scope", []retrieve.Effect{{Principal: "bob", Losses: lost}, {Principal: "carl", Losses: lost}, {Principal: "olivia", Losses: lost}},
		preview(retrieve.Candidate{Policy: policy}))
	save("eligibility.rego", strings.Replace(w.read("eligibility.rego"), "diagnostic-only", "eligible", 1))
	w.equal("new Rego", retrieve.Effect{Principal: "alice", Gains: []string{"handbook/remote-work.md"}}, preview(retrieve.Candidate{Policy: policy})[0])

	after, err := canon.Marshal(w.status("carl"))
	w.ok(err)
	w.equal("carl's status after the previews", string(before), string(after))

	for _, name := range []string{"priya", "bob", "zed"} {
		_, err = w.As(name).Preview(t.Context(), retrieve.Candidate{Host: grants})
		w.refused(envelope.NotAuthorised, err)
	}
	w.write("grants.yaml", w.read("grants.yaml")+`  - {to: [user:olivia], paths: [no-such-page.md]}`)
	_, err = w.As("olivia").Preview(t.Context(), retrieve.Candidate{Host: grants})
	w.refused(envelope.NotAuthorised, err)
}
