package cambium_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cambium-retrieve/retrieve/internal/cambium"
	"github.com/cambium-retrieve/retrieve/internal/cambium/cambiumtest"
)

// fact returns a page's fact as text, or its error.
func fact(state *cambium.State, dir, page, from string) string {
	source, err := state.Facts(page, must(os.ReadFile(filepath.Join(dir, page))))
	var value any
	if err == nil {
		value, err = source(from)
	}
	if err != nil {
		return "error: " + err.Error()
	}
	return fmt.Sprint(value)
}

func TestFacts(t *testing.T) {
	const (
		review, gates = "property.last_reviewed.state", "ledger.gate_receipts.state"
		gate          = "property." + cambiumtest.Gate + ".state"
		edited        = "---\ntype: concept\n---\n# Edited\n"
	)
	type repo = *cambiumtest.Repo
	type want map[string]string // of page a, where "error: " matches any error that holds the rest
	receipt := func(name string, value any) func(repo) {
		return func(r repo) { r.Receipts[r.ReviewOf(a)][name] = value }
	}
	text := func(old, with string) func(repo) {
		return func(r repo) { r.Files[a] = strings.ReplaceAll(r.Files[a], old, with) }
	}
	needs := func(name string, naming func(id string) any) func(repo) {
		return func(r repo) {
			r.Receipts[r.Batches[0].Evidence][name] = naming(r.Rows[b].Gates[0])
			r.Correct(r.Rows[b].Gates[0])
		}
	}
	gated := func(change func(r repo, pass, transition string)) func(repo) {
		return func(r repo) {
			pass, transition := r.PassGate(a, "passed")
			change(r, pass, transition)
		}
	}
	unbacked := want{review: "error: does not vouch"}
	for _, test := range []struct {
		name   string
		change func(repo)
		want   want
	}{
		{"reviewed", func(repo) {}, want{
			review: "current", "property.last_reviewed.value": cambiumtest.Day, gates: "current", gate: "none",
			"ledger.authoring_status": "reviewed", "ledger.next_batch": "<nil>", "ledger.open_gaps": "[]",
			"queue.states": "[closed]", "queue.holds": "[]", "frontmatter.type": "concept", "frontmatter.lifecycle": "<nil>",
		}},
		{"drafted", func(r repo) { r.Draft(a, edited) }, want{review: "none", gates: "none", "ledger.gate_receipts.live": "[]"}},
		{"planned", func(r repo) { r.Rows[a].Status = "" }, want{review: "none", "ledger.authoring_status": "<nil>", "ledger.tier": "M"}},
		{"no row", func(r repo) { delete(r.Rows, a) }, want{review: "<nil>", "ledger.open_gaps": "<nil>", "frontmatter.type": "concept"}},
		{"two rows", func(r repo) { r.Rows[a+" "] = r.Rows[a] }, want{review: "error: two rows"}},

		{"copies written back", text("type: concept", "last_reviewed: 1999-01-01\ntype: 'concept'\nauthoring_status: drafted\nbench_test: x"),
			want{review: "current", "ledger.authoring_status": "reviewed", "property.last_reviewed.value": cambiumtest.Day}},
		{"unaccepted edit", text("# ", "# Not "), want{review: "stale", "ledger.authoring_status": "reviewed"}},
		{"retired in place", text("type:", "Lifecycle: retired\ntype:"), want{review: "stale", "frontmatter.lifecycle": "retired"}},
		{"saved with CRLF", text("\n", "\r\n"), want{review: "stale", "frontmatter.type": "concept"}},
		{"saved with a BOM", text("---\ntype", "\uFEFF---\ntype"), want{review: "stale", "frontmatter.type": "concept"}},
		{"text hidden from the fingerprint", text("concept\n", "concept\n...\n# Unreviewed\n"), want{review: "error: ends at one line"}},
		{"outside the subset", text("concept", "|\n  concept"), want{review: "error: pages/a.md:3: the frontmatter is not in Cambium's YAML subset"}},
		{"TOML", text("---", "+++"), want{review: "error: Cambium reads no other kind"}},
		{"unclosed", text("concept\n---", "concept"), want{review: "error: between two --- lines"}},
		{"too large", text("concept", strings.Repeat("x", 1<<20)), want{review: "error: limit of 1 MiB"}},
		{"quoted key", text("type", `"lifecycle"`), want{review: "error: starts with a quote"}},
		{"two owners agree", text("type:", "priority: P2\nprerequisites: []\ntype:"), want{"ledger.priority": "P2", "frontmatter.prerequisites": "[]"}},
		{"two owners disagree", text("type:", "priority: P0\ntype:"), want{"ledger.priority": "error: disagree", "frontmatter.priority": "error: disagree"}},
		{"two owners disagree, in capitals", text("type:", "Priority: P0\ntype:"), want{"ledger.priority": "error: disagree", "frontmatter.priority": "error: disagree"}},

		{"accepted change", func(r repo) { r.PassGate(a, "passed"); r.AcceptChange(a, edited) }, want{
			review: "invalidated", "property.last_reviewed.value": "<nil>", "property.last_content_modified.state": "current", gate: "none",
		}},
		{"change accepted by a worker", func(r repo) { r.Receipts[r.AcceptChange(a, edited)]["actor_role"] = "worker" },
			want{"property.last_content_modified.state": "error: does not vouch"}},
		{"reviewed with no gate receipt", func(r repo) { r.Rows[a].Gates = nil }, want{review: "error: gate_receipts"}},
		{"reviewed again", func(r repo) { r.AcceptChange(a, edited); r.Review(a) }, want{review: "current"}},
		{"old review put back", func(r repo) {
			was, row := r.Files[a], maps.Clone(r.Rows[a].Properties)
			r.AcceptChange(a, edited)
			r.Files[a], r.Rows[a].Properties = was, row
		}, want{review: "invalidated"}},
		{"accepted change rolled back", func(r repo) {
			was, row := r.Files[a], maps.Clone(r.Rows[a].Properties)
			r.RollBack(r.Batches[0], r.AcceptChange(a, edited))
			r.Files[a], r.Rows[a].Properties = was, row
		}, want{review: "current"}},
		{"re-review mark", func(r repo) { r.MarkForReview(a) }, want{review: "current", "ledger.open_gaps": "[rereview]"}},
		{"adoption ends the gates", func(r repo) { r.Adopt(r.Rows[a].Gates...) }, want{gates: "invalidated", "ledger.gate_receipts.live": "[]"}},
		{"adoption ends the review", func(r repo) { r.Adopt(r.ReviewOf(a)) }, want{review: "invalidated"}},
		{"adoption ends the attestation", func(r repo) { r.Adopt(r.Batches[0].Attestation) }, want{review: "invalidated"}},
		{"rollback", func(r repo) { r.Rows[a].Gates = r.Rows[a].Gates[:1]; r.RollBack(r.Batches[0], "") }, want{
			gates: "invalidated", "queue.holds": "[revalidation-required]", "queue.states": "[open]",
		}},
		{"correction", func(r repo) { r.Correct(r.ReviewOf(a)) }, want{review: "invalidated"}},
		{"correction of a neighbour", func(r repo) { r.Correct(r.ReviewOf(b)) }, want{review: "current"}},
		{"transitive correction", func(r repo) { r.Correct(r.Batches[0].Evidence) }, want{review: "invalidated"}},
		{"sealed correction", func(r repo) { r.Seal(r.Correct(r.Batches[0].Evidence), r.Batches[0].Evidence) }, want{review: "invalidated"}},
		{"correction in a cycle", func(r repo) {
			r.Receipts[r.Batches[0].Evidence]["consumed_evidence_refs"] = []string{r.ReviewOf(b)}
			r.Correct(r.ReviewOf(b))
		}, want{review: "invalidated"}},
		{"correction of history", func(r repo) {
			r.Receipts[r.ReviewOf(a)]["opening_transition_receipt"] = r.Rows[b].Gates[0]
			r.Correct(r.Rows[b].Gates[0])
		}, want{review: "current"}},
		{"correction marked as failed", func(r repo) { r.Receipts[r.Correct(r.ReviewOf(a))]["result"] = "fail" }, want{review: "invalidated"}},
		{"correction marked as undone", func(r repo) { r.Receipts[r.Correct(r.ReviewOf(a))]["invalidated_by"] = "x" }, want{review: "invalidated"}},
		{"correction through a lost receipt", func(r repo) {
			r.Correct(r.Rows[b].Gates[0])
			delete(r.Receipts, r.Batches[0].Evidence)
		}, want{review: "invalidated"}},
		{"correction of a consistency check", needs("queue_consistency_receipt", func(id string) any { return id }), want{review: "invalidated"}},
		{"correction of a corpus plan", needs("corpus_plan_receipt", func(id string) any { return id }), want{review: "invalidated"}},
		{"correction of a producer", needs("closed_list_producer_evidence", func(id string) any { return map[string]any{"links": id} }), want{review: "invalidated"}},
		{"correction of a boundary gate", needs("boundary_gate_receipts", func(id string) any { return []any{map[string]any{"receipt_id": id}} }), want{review: "invalidated"}},
		{"members of other types", func(r repo) {
			maps.Copy(r.Receipts[r.ReviewOf(a)], cambiumtest.Receipt{"subjects": "a", "property_events": []int{1}, "gate_receipt": 1, "evidence_ref": true})
		}, want{review: "current"}},

		{"receipt failed", receipt("result", "fail"), want{review: "invalidated"}},
		{"receipt says that it is invalidated", receipt("invalidated_by", "x"), want{review: "invalidated"}},
		{"receipt missing", func(r repo) { delete(r.Receipts, r.ReviewOf(a)) }, want{review: "error: is missing or sealed"}},
		{"receipt sealed", func(r repo) { r.Seal(r.ReviewOf(a)) }, want{review: "error: is missing or sealed"}},
		{"gate receipts sealed", func(r repo) { r.Seal(r.Rows[a].Gates...) }, want{gates: "current"}},
		{"attestation missing", func(r repo) { delete(r.Receipts, r.Batches[0].Attestation) }, want{review: "error: is missing or sealed"}},
		{"attestation of another batch", func(r repo) { receipt("reviewer_attestation_receipt", r.Batches[1].Attestation)(r) }, unbacked},
		{"receipt for another page", receipt("target", b), unbacked},
		{"receipt for other content", receipt("semantic_content_sha256", "sha256:0"), unbacked},
		{"receipt of another task", receipt("task_id", "other"), unbacked},
		{"receipt of another tool", receipt("tool", "cambium-retrieve"), unbacked},
		{"receipt of another day", receipt("checked_at", cambiumtest.Day+"T23:30:00-02:00"), unbacked},
		{"reviewed by the integrator", receipt("integrator_id", strings.ToUpper(cambiumtest.Private)), unbacked},

		{"gate passed", func(r repo) { r.PassGate(a, "passed") }, want{gate: "current", "property.bench_test.value": "passed"}},
		{"gate under earlier Standards", func(r repo) { r.PassGate(a, "passed"); r.Adopt() }, want{gate: "stale", review: "current"}},
		{"gate under an earlier Profile", func(r repo) { r.PassGate(a, "passed"); r.Files[policy] = "" }, want{gate: "stale"}},
		{"gate of another tool", gated(func(r repo, pass, _ string) { r.Receipts[pass]["tool"] = "manual-attestation" }), want{gate: "error: does not vouch"}},
		{"gate never applied", gated(func(r repo, _, id string) { delete(r.Receipts, id) }), want{gate: "error: no attestation or transition"}},
		{"gate applied by a worker", gated(func(r repo, _, id string) { r.Receipts[id]["actor_role"] = "worker" }), want{gate: "error: no attestation or transition"}},
		{"gate applied to another page", gated(func(r repo, _, id string) { r.Receipts[id]["target"] = b }), want{gate: "error: does not vouch"}},
		{"gate's transition invalidated", gated(func(r repo, _, id string) { r.Receipts[id]["invalidated_by"] = "x" }), want{gate: "invalidated"}},
	} {
		for _, layout := range []cambiumtest.Layout{oldest, newest} {
			t.Run(test.name+", "+layout.String(), func(t *testing.T) {
				r := shop(t, layout)
				test.change(r)
				dir := r.Write(t.TempDir())
				state := observe(t, dir)
				for from, want := range test.want {
					check(state.CheckSource(from))
					got := fact(state, dir, a, from)
					if cause, fails := strings.CutPrefix(want, "error: "); got != want && (!fails || !strings.Contains(got, cause)) {
						t.Errorf("%s is %s; want %s", from, got, want)
					}
				}
				if got := fact(state, dir, c, review); got != "current" {
					t.Errorf("the review of a page in another batch is %s", got)
				}
			})
		}
	}
}

// Each of these changes files that Cambium's writers had left consistent.
func TestFactsAfterAHandEdit(t *testing.T) {
	for _, layout := range cambiumtest.Layouts {
		t.Run(layout.String(), func(t *testing.T) {
			r := shop(t, layout)
			r.Adopt(r.ReviewOf(b))
			r.PassGate(a, "passed")
			dir := r.Write(t.TempDir())
			want := func(page, property, state string) {
				t.Helper()
				if got := fact(observe(t, dir), dir, page, "property."+property+".state"); got != state {
					t.Errorf("%s of %s is %s; want %s", property, page, got, state)
				}
			}
			want(a, cambiumtest.Gate, "current")

			replace(dir, cambiumtest.ProgressFile, r.ReviewOf(b), "another") // no receipt vouches for this file
			want(b, "last_reviewed", "invalidated")

			write(dir, policy, "")
			if layout == newest { // whose hash covers only the files that it names
				want(a, cambiumtest.Gate, "current")
				replace(dir, cambiumtest.ProfileDir+"/profile.toml", "P:shop:bench", "P:shop:stand")
			}
			want(a, cambiumtest.Gate, "stale")
			want(a, "last_reviewed", "current")
		})
	}
}

func TestSchema2ListsTheReviewAmongTheGates(t *testing.T) {
	for layout, want := range map[cambiumtest.Layout]string{oldest: "current", newest: "gate_receipts"} {
		r := shop(t, layout)
		r.Rows[a].Gates = r.Rows[a].Gates[:1]
		dir := r.Write(t.TempDir())
		if got := fact(observe(t, dir), dir, a, "property.last_reviewed.state"); !strings.Contains(got, want) {
			t.Errorf("%v: the review is %s; want %s", layout, got, want)
		}
	}
}

func TestCheckSource(t *testing.T) {
	state := observe(t, shop(t, oldest).Write(t.TempDir()))
	for from, remedy := range map[string]string{
		"frontmatter.authoring_status":     "use ledger.authoring_status",
		"frontmatter.Status":               "use ledger.authoring_status",
		"frontmatter.coverage_disposition": "use ledger.coverage_disposition",
		"frontmatter.last_reviewed":        "use property.last_reviewed.state",
		"frontmatter.bench_test":           "use property.bench_test.state",
		"ledger.status":                    "authoring_status",
		"ledger.property_state":            "no such fact",
		"property.last_reviewed":           "property.NAME.state",
		"property.last_verified.value":     "last_reviewed, last_content_modified, bench_test",
		"receipt.reviewer_id":              "nothing owns",
	} {
		if err := state.CheckSource(from); err == nil || !strings.Contains(err.Error(), remedy) {
			t.Errorf("%s gives %v; want %q", from, err, remedy)
		}
	}
}
