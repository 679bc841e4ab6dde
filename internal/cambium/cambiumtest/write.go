package cambiumtest

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/cambium-retrieve/retrieve/digest"
)

// The state files.
const (
	StandardsFile = ".cambium/governance/standards_state.yaml"
	LedgerFile    = ".cambium/state/coverage_ledger.yaml"
	QueueFile     = ".cambium/state/required_queue.yaml"
	ProgressFile  = ".cambium/state/progress_ledger.yaml"
	SegmentFile   = ".cambium/receipts/cold/segments/0001.jsonl"
)

func hash(text string) string { return digest.Of([]byte(text)).String() }

func (r *Repo) manifest() string { return ProfileDir + "/" + r.Manifest }

func (r *Repo) identity() (field, value string) {
	if r.Schema == 1 {
		return "standards_version", fmt.Sprintf("1.%d0", r.adoption+1) // unquoted, it is also a number
	}
	return "upstream_revision_id", fmt.Sprintf("abc%037d", r.adoption)
}

func (r *Repo) addProfile() {
	if r.Manifest == "profile.toml" {
		r.Files[r.manifest()] = `schema_version = 1
profile_id = "shop"
[[slots.profile-scope.logical_architecture]]
layer_id = "L-ALL"
directories = ["pages", "source notes"]
[slots.routing-and-gate-registry.extension_gates]
mode = "configured"
items = [{gate_id = "P:shop:bench", vocabulary_field = "` + Gate + `"}, {gate_id = "P:shop:other"}]
`
		return
	}
	ticks := strings.NewReplacer("'", "`").Replace
	r.Files[r.manifest()] = ticks(`# Shop
## Profile Identity
- 'profile_id': 'shop'
'''
- 'profile_id': 'an-example'
'''
<!-- - 'profile_id': 'a-comment' -->
## Implemented Slots
- 'Profile Scope': [[scope.md|scope]]
- 'Routing And Gate Registry': [gates](registries/gates.md)
`)
	r.Files[ProfileDir+"/scope.md"] = "## Logical Architecture\n\n| Layer | Folders |\n|---|---|\n| L-ALL | pages; `source notes` |\n"
	r.Files[ProfileDir+"/registries/gates.md"] = ticks(`## Extension Gates

| Gate | Owner | Blocks | Role | When | Field |
|---|---|---|---|---|---|
| P:shop:bench | a \| b | ship | lead | always | '` + Gate + `' |
| P:shop:other | c | ship | lead | always | None |
`)
}

// profileHash is the tree hash of the Profile's folder.
func (r *Repo) profileHash() string {
	b := []byte("cambium-repository-tree-snapshot-v1\x00")
	for _, name := range slices.Sorted(maps.Keys(r.Files)) {
		if strings.HasPrefix(name, ProfileDir+"/") {
			sum := sha256.Sum256([]byte(r.Files[name]))
			b = append(binary.BigEndian.AppendUint64(b, uint64(len(name))), name...)
			b = append(binary.BigEndian.AppendUint64(b, uint64(len(r.Files[name]))), sum[:]...)
		}
	}
	return hash(string(b))
}

// header is the lines by which a state file names its Standards and Profile.
func (r *Repo) header(indent string) string {
	field, value := r.identity()
	return fmt.Sprintf("%s%s: %s\n%[1]sselected_profile_manifest: %[4]s\n", indent, field, value, r.manifest())
}

func (r *Repo) standards() string {
	upstream := "upstream_source_ref: example\n"
	if r.Schema == 1 {
		upstream = "upstream_source_ref: null\nupstream_revision_id: null\n"
	}
	return fmt.Sprintf("schema_version: %d\nstate_revision: %d\nstatus: approved\neffective_date: %s\nlatest_adoption_receipt: adoption\n",
		r.Schema, r.adoption+1, Day) + r.header("") + upstream
}

func list(indent string, items []string) string {
	if len(items) == 0 {
		return " []\n"
	}
	return "\n" + indent + "- " + strings.Join(items, "\n"+indent+"- ") + "\n"
}

func (r *Repo) opening() string { return fmt.Sprintf("schema_version: %d\ntask_id: task\n", r.Schema) }

func (r *Repo) ledger() string {
	var rows, gaps []string
	for _, page := range slices.Sorted(maps.Keys(r.Rows)) {
		row := r.Rows[page]
		text := fmt.Sprintf("path: %s\n    canonical_owner: %[1]s\n    tier: M\n    priority: P2\n    coverage_disposition: required\n"+
			"    prerequisites: []\n    batch: B1\n    next_batch: null\n    deferred_reason: null\n    reentry_condition: null", page)
		if row.Status != "" {
			text += "\n    authoring_status: " + row.Status + "\n    gate_receipts:" + list("      ", row.Gates) + "    property_state:"
			var records []byte
			for _, name := range slices.Sorted(maps.Keys(row.Properties)) {
				p := row.Properties[name]
				records = fmt.Appendf(records, "\n      %s:\n        value: %s\n        evidence_receipt: %s\n        content_fingerprint: %s", name, p.Value, p.Receipt, p.Fingerprint)
			}
			text += cmp.Or(string(records), " {}")
		}
		rows = append(rows, text)
	}
	for _, page := range r.gaps {
		gaps = append(gaps, "page: "+page+"\n    type: rereview")
	}
	return r.opening() + "updated_at: " + Day + "T09:00:00Z\nscope_version: s1\n" + r.header("") +
		"batch_specs: []\nmaintenance_candidates: []\npages:" + list("  ", rows) + "open_gaps:" + list("  ", gaps)
}

func (r *Repo) queue() string {
	var items []string
	for i, b := range r.Batches {
		text := fmt.Sprintf("id: B%d\n    manifest:%s    state: %s\n    hold_state: %s", i+1, list("      ", b.Pages), b.State, b.Hold)
		if b.rolledBack != nil {
			text += "\n    invalidation_history:\n      - delta_gate_receipts:" + list("          ", b.rolledBack) + "        delta_apply_receipt: " + b.undoneDelta
		}
		items = append(items, text)
	}
	return r.opening() + "scope_version: s1\nqueue_revision: 2\nstate_revision: 1\n" + r.header("") + "required_queue:" + list("  ", items)
}

func (r *Repo) progress(queue string) string {
	var adoptions []string
	if r.adoption > 0 {
		adoptions = []string{"invalidated_evidence_receipt_ids:" + list("      ", r.withdrawn)}
	}
	return r.opening() + "task_state: active\nrequired_queue_sha256: " + hash(queue) + "\ninitial_queue_receipt: write\n" +
		"contract:\n  scope_version: s1\n" + r.header("  ") + "standards_adoptions:" + list("  ", adoptions)
}

func (r *Repo) line(receipt Receipt) string {
	line, err := json.Marshal(receipt, json.Deterministic(true))
	if err != nil {
		r.t.Fatal(err)
	}
	return string(line) + "\n"
}

// state returns the files under .cambium.
func (r *Repo) state() map[string]string {
	files := map[string]string{StandardsFile: r.standards(), ".cambium/tmp/receipt-append.free": "{}\n"}
	files[".cambium/receipts/standards-adoptions.jsonl"] = r.line(r.receipt("adoption", "apply_profile_adoption", "profile_adoption", "PA",
		Receipt{"standards_state_sha256_after": hash(r.standards()), "profile_snapshot_sha256_after": r.profileHash()}))
	if r.Bounded {
		return files
	}
	files[LedgerFile], files[QueueFile] = r.ledger(), r.queue()
	files[ProgressFile] = r.progress(files[QueueFile])
	files[".cambium/receipts/queue-transitions.jsonl"] = r.line(r.receipt("write", "update_queue", "queue_transition", "B",
		Receipt{"actor_role": "integrator", "after_coverage_sha256": hash(files[LedgerFile]), "after_required_queue_sha256": hash(files[QueueFile])}))

	lines := map[string][]string{}
	for _, id := range slices.Sorted(maps.Keys(r.Receipts)) {
		name := ".cambium/receipts/" + r.fileOf[id] + ".jsonl"
		if r.sealed[id] {
			name = SegmentFile
		}
		lines[name] = append(lines[name], r.line(r.Receipts[id]))
	}
	for name := range lines {
		files[name] = strings.Join(lines[name], "")
	}
	if segment, ok := files[SegmentFile]; ok {
		rows := r.line(Receipt{"segment": SegmentFile, "segment_sha256": hash(segment), "seal_receipt": "seal-1"})
		files[".cambium/receipts/cold/manifest.jsonl"] = rows
		files[".cambium/receipts/seal-receipts.jsonl"] = r.line(r.receipt("seal-1", "seal_receipts", "receipt_seal", ".", Receipt{"manifest_rows_sha256": hash(rows)}))
		files[".cambium/receipts/cold/journal.jsonl"] = r.line(Receipt{"phase": "begin", "seal_receipt": "seal-1"}) + r.line(Receipt{"phase": "complete", "seal_receipt": "seal-1"})
	}
	return files
}

// Write writes the repository into dir, replacing any earlier state, and returns
// dir. The Profile is adopted as it is in Files.
func (r *Repo) Write(dir string) string {
	r.t.Helper()
	if err := os.RemoveAll(filepath.Join(dir, ".cambium")); err != nil {
		r.t.Fatal(err)
	}
	files := r.state()
	maps.Copy(files, r.Files)
	for name, text := range files {
		name = filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			r.t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
			r.t.Fatal(err)
		}
	}
	return dir
}
