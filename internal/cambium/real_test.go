package cambium_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/internal/cambium"
	"github.com/cambium-retrieve/retrieve/internal/cambium/cambiumtest"
	"github.com/cambium-retrieve/retrieve/internal/realdata"
	"github.com/cambium-retrieve/retrieve/internal/tree"
)

func digestOf(file string) string { return digest.Of(must(os.ReadFile(file))).String() }

func TestFingerprintVectors(t *testing.T) {
	var vectors []struct{ Name, Path, Text, Fingerprint string }
	data := must(os.ReadFile(filepath.Join(realdata.Dir(t, "cambium"), "fingerprint-vectors.json")))
	check(json.Unmarshal(data, &vectors, json.MatchCaseInsensitiveNames(true)))
	if len(vectors) != 12 {
		t.Fatalf("there are %d vectors", len(vectors))
	}
	for _, v := range vectors {
		if got, err := cambium.Fingerprint(v.Path, []byte(v.Text)); err != nil || got.String() != v.Fingerprint {
			t.Errorf("%s: got %v, %v; want %s", v.Name, got, err, v.Fingerprint)
		}
	}
}

func TestWrittenByCambium(t *testing.T) {
	const source, truing = "corpus/Source Notes/Manufacturer Service Documents.md", "corpus/Procedures/Wheel Truing Procedure.md"
	for set, want := range map[string]string{
		"bounded":        "<nil> <nil> <nil> <nil>",
		"planned":        "none none [queued] none",
		"b2-closed":      "current none [closed queued] current",
		"adopted-1.1":    "current none [closed queued] invalidated",
		"b3-open-edited": "stale none [closed open] current",
		"b3-tombstone":   "invalidated current [closed merge-ready] current",
	} {
		dir := realdata.Dir(t, "cambium/"+set)
		state := observe(t, dir)
		got := strings.Join([]string{
			fact(state, dir, source, "property.last_reviewed.state"), fact(state, dir, source, "property.last_content_modified.state"),
			fact(state, dir, source, "queue.states"), fact(state, dir, truing, "ledger.gate_receipts.state"),
		}, " ")
		if got != want {
			t.Errorf("%s: got %s; want %s", set, got, want)
		}
		// Only these two have an adoption receipt, whose Profile hash must be the one computed here.
		_, profile := state.Identity(nil)
		if profile.ID != "worked-planning" || profile.CoversPolicy != (set == "bounded" || set == "adopted-1.1") || len(state.Layers()) != 4 {
			t.Errorf("%s: the Profile is %+v, with the layers %q", set, profile, state.Layers())
		}
	}
}

// The second batch's attestation takes the first's as its baseline. Neither rests
// on the check of the Queue that came after it.
func TestCorrectionAmongRealReceipts(t *testing.T) {
	const first, second = "corpus/Source Notes/Manufacturer Service Documents.md", "corpus/Procedures/Wheel Truing Procedure.md"
	dir := realdata.Copy(t, "cambium/b2-closed")
	closes := string(must(os.ReadFile(filepath.Join(dir, ".cambium/receipts/batch-close.jsonl"))))
	for member, want := range map[string]string{
		"queue_consistency_receipt":    "current current",
		"reviewer_attestation_receipt": "invalidated invalidated",
	} {
		subject := regexp.MustCompile(`"` + member + `": ("[^"]+")`).FindStringSubmatch(closes)[1]
		write(dir, ".cambium/receipts/x.jsonl", `{"receipt_id":"x","result":"pass","check":"evidence_invalidation","subjects":[{"receipt_id":`+subject+"}]}")
		state := observe(t, dir)
		if got := fact(state, dir, first, "property.last_reviewed.state") + " " + fact(state, dir, second, "property.last_reviewed.state"); got != want {
			t.Errorf("with the first %s corrected, the reviews are %s; want %s", member, got, want)
		}
	}
}

// The sets of the second schema lack most receipts. Each is refused for exactly
// that, and is read once stand-ins for them are added.
func TestSecondSchema(t *testing.T) {
	refused := func(dir, cause string) {
		t.Helper()
		_, err := cambium.Open(tree.Dir(dir), nil).Observe(t.Context())
		wantUnsupported(t, err, envelope.GovernanceInvalid, cause)
	}
	standIn := func(dir, name, members string) {
		write(dir, ".cambium/receipts/"+name+".jsonl", `{"result":"pass","task_id":"fixture-task",`+members+"}")
	}
	closed, valid := realdata.Copy(t, "cambium-g2/terminal-closed"), realdata.Copy(t, "cambium-g2/valid")
	refused(valid, "standards_state.yaml is missing")
	write(valid, cambiumtest.StandardsFile, string(must(os.ReadFile(filepath.Join(closed, cambiumtest.StandardsFile)))))

	for _, dir := range []string{closed, valid} {
		refused(dir, "no receipt vouches")
		standIn(dir, "write", `"receipt_id":"write","tool":"update_queue","check":"queue_transition","actor_role":"integrator","after_coverage_sha256":"`+
			digestOf(filepath.Join(dir, cambiumtest.LedgerFile))+`","after_required_queue_sha256":"`+digestOf(filepath.Join(dir, cambiumtest.QueueFile))+`"`)
		refused(dir, "adoption receipt")
		check(os.CopyFS(filepath.Join(dir, ".cambium/receipts"), os.DirFS(realdata.Dir(t, "cambium-g2/samples"))))
		if standards, profile := observe(t, dir).Identity(nil); len(standards.Revision) != 40 || profile.ID != "test-profile" || profile.Snapshot.IsZero() {
			t.Errorf("identity is %+v, %+v", standards, profile)
		}
	}
	if got := fact(observe(t, valid), valid, "Topics/B.md", "ledger.prerequisites"); got != "[Topics/A.md]" {
		t.Errorf("the prerequisites are %s", got)
	}

	if got := fact(observe(t, closed), closed, "Topics/A.md", "property.last_reviewed.state"); !strings.Contains(got, `-0009", is missing`) {
		t.Errorf("with no attestation, the review is %s", got)
	}
	var review map[string]any
	first, _, _ := strings.Cut(string(must(os.ReadFile(filepath.Join(closed, ".cambium/receipts/batch-close.jsonl")))), "\n")
	check(json.Unmarshal([]byte(first), &review))
	review["receipt_id"], review["check"] = review["reviewer_attestation_receipt"], "batch_global_review_attestation"
	write(closed, ".cambium/receipts/attestation.jsonl", string(must(json.Marshal(review))))
	if got := fact(observe(t, closed), closed, "Topics/A.md", "property.last_reviewed.state"); got != "current" {
		t.Errorf("with an attestation, the review is %s", got)
	}
}
