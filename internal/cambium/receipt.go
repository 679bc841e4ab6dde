package cambium

import (
	"bytes"
	"errors"
	"io"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/errgroup"

	"github.com/cambium-retrieve/retrieve/digest"
)

// A receipt is what is kept of one line of evidence. Receipts hold reviewers'
// names and host paths, so all but IDs is reduced to digests as it is read.
type receipt struct {
	id     string
	passed bool // and does not itself say that it is invalidated
	sealed bool
	claims []claim // in order

	attestation string // the receipt that must also make the claim attested
	attested    claim
	profile     digest.Digest // the Profile hash that it adopts, or that its gate ran under
	standards   digest.Digest // the Standards state that its gate ran under

	needs      []string // the receipts that it falls with, when one is corrected
	supersedes []string // those whose content its delta changed
	corrects   []string
}

// A claim is the digest of one thing that a receipt vouches for. The state files
// are checked by working out the claim that they need.
type claim = digest.Digest

func newClaim(parts ...string) claim {
	b := make([]byte, 0, 512)
	for _, part := range parts {
		b = append(append(b, part...), 0xff) // in no UTF-8 text
	}
	return digest.Of(b)
}

func adopts(standards string) claim { return newClaim("standards", standards) }

func writes(task, ledger, queue string) claim { return newClaim("ledger", task, ledger, queue) }

func sets(task, page, property, value, fingerprint string) claim {
	return newClaim("property", task, page, property, value, fingerprint)
}

func (r *receipt) makes(c claim) bool {
	_, found := slices.BinarySearchFunc(r.claims, c, claim.Compare)
	return found
}

// A line is the members of a receipt that may matter, still as JSON. Producers
// add members of any type, so one of the wrong type counts as absent.
type line map[string]jsontext.Value

func (l line) text(name string) string { return unquote(l[name]) }

func unquote(v jsontext.Value) string {
	if v.Kind() != '"' {
		return ""
	}
	if !bytes.Contains(v, []byte(`\`)) {
		return string(v[1 : len(v)-1])
	}
	s, _ := jsontext.AppendUnquote(nil, v) // it mends a lone surrogate
	return string(s)
}

func (l line) hash(name string) digest.Digest {
	d, _ := digest.Parse(l.text(name)) // zero if it is no digest
	return d
}

// items returns the objects in a list.
func (l line) items(name string) []line {
	var values []jsontext.Value
	_ = json.Unmarshal(l[name], &values, lenient) // anything but a list has no items
	items := make([]line, len(values))
	for i, v := range values {
		_ = json.Unmarshal(v, &items[i], lenient)
	}
	return items
}

// ids returns every string in a member, at any depth.
func (l line) ids(name string) (ids []string) {
	switch v := l[name]; v.Kind() {
	case '"':
		return []string{unquote(v)}
	case '[', '{':
		for d := jsontext.NewDecoder(bytes.NewBuffer(v), lenient); ; {
			token, err := d.ReadToken()
			if err != nil {
				break
			}
			if token.Kind() == '"' {
				ids = append(ids, token.String())
			}
		}
	}
	return ids
}

// lenient reads JSON as Cambium does, where the last of a repeated name wins.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// The members through which a correction spreads: those that hold receipt IDs,
// and the lists of objects that each hold an evidence_ref.
var (
	dependencies = []string{
		"reviewer_attestation_receipt", "candidate_baseline_receipt", "evidence_ref", "reused_receipt_id",
		"consumed_evidence_refs", "round_1_receipt_id", "gate_receipt", "delta_page_receipt_ids",
		"judgment_receipt_ids", "closed_list_evidence", "page_review_receipts", "global_review_receipt",
	}
	bindings = []string{"post_delta_evidence_bindings", "audit_evidence_bindings"}
)

// members maps the name of each member that is read to itself, so that a line
// can be filled without a copy of any name.
var members = func() map[string]string {
	names := map[string]string{}
	for _, name := range slices.Concat(dependencies, bindings, strings.Fields(`
		receipt_id result invalidated_by tool check target checked_at task_id actor_role transaction_phase
		batch_id integrator_id reviewer_id reviewed_on semantic_content_sha256 merged_snapshot_sha256
		property_events property_field requested_completion_value semantic_content_fingerprint
		profile_snapshot_sha256 active_standards_sha256 subjects
		after_coverage_sha256 after_required_queue_sha256 after_queue_sha256 required_queue_sha256
		standards_state_sha256_after after_standards_state_sha256 profile_snapshot_sha256_after`)) {
		names[`"`+name+`"`] = name
	}
	return names
}()

// A ledgerWriter is a tool whose receipt can vouch for the ledger.
type ledgerWriter struct {
	queue  string // the member that names the Queue's hash
	phased bool   // only the commit phase counts
}

// ledgerWriters are keyed by tool and check.
var ledgerWriters = map[[2]string]ledgerWriter{
	{"compile_queue", "queue_structure"}:                 {"after_required_queue_sha256", false},
	{"compile_queue", "queue_replan"}:                    {"after_required_queue_sha256", false},
	{"update_queue", "queue_transition"}:                 {"after_required_queue_sha256", false},
	{"update_task", "task_transition"}:                   {"after_required_queue_sha256", false},
	{"apply_metadata_transition", "metadata-transition"}: {"after_required_queue_sha256", false},
	{"apply_delta", "delta_apply"}:                       {"required_queue_sha256", false},
	{"apply_amendment", "amendment_transaction"}:         {"after_queue_sha256", true},
	{"apply_contract_amendment", "contract_amendment"}:   {"after_required_queue_sha256", true},
	{"adopt_standards", "standards_adoption"}:            {"after_queue_sha256", true},
}

// receipt reduces a line to what it vouches for and what it depends on.
func (l line) receipt() receipt {
	invalidated := l["invalidated_by"] != nil && l["invalidated_by"].Kind() != 'n'
	r := receipt{id: l.text("receipt_id"), passed: l.text("result") == "pass" && !invalidated}
	for _, name := range dependencies {
		r.needs = append(r.needs, l.ids(name)...)
	}
	for _, name := range bindings {
		if l[name] != nil {
			for _, binding := range l.items(name) {
				r.needs = append(r.needs, binding.ids("evidence_ref")...)
			}
		}
	}

	tool, check, task := l.text("tool"), l.text("check"), l.text("task_id")
	if w, ok := ledgerWriters[[2]string{tool, check}]; ok && l.text("actor_role") == "integrator" {
		if !w.phased || l.text("transaction_phase") == "commit" {
			r.claims = append(r.claims, writes(task, l.text("after_coverage_sha256"), l.text(w.queue)))
		}
	}
	switch {
	case check == "profile_adoption":
		r.claims, r.profile = append(r.claims, adopts(l.text("standards_state_sha256_after"))), l.hash("profile_snapshot_sha256_after")
	case check == "standards_adoption" && l.text("transaction_phase") == "commit":
		r.claims, r.profile = append(r.claims, adopts(l.text("after_standards_state_sha256"))), l.hash("profile_snapshot_sha256_after")
	case check == "batch_global_review_attestation" && tool == "check_batch_close":
		r.claims = append(r.claims, l.attests())
	case check == "page_review_acceptance" && tool == "check_batch_close":
		reviewer, integrator, day := l.text("reviewer_id"), l.text("integrator_id"), l.text("reviewed_on")
		if reviewer != "" && integrator != "" && !strings.EqualFold(reviewer, integrator) && day == l.day() {
			r.claims = append(r.claims, sets(task, l.text("target"), lastReviewed, day, l.text("semantic_content_sha256")))
			r.attestation, r.attested = l.text("reviewer_attestation_receipt"), l.attests()
		}
	case check == "delta_apply" && tool == "apply_delta":
		for _, event := range l.items("property_events") {
			r.claims = append(r.claims, sets(task, event.text("path"), lastModified, event.text("accepted_on"), event.text("after_semantic_content_sha256")))
			r.supersedes = append(r.supersedes, event.ids("invalidated_property_receipt_ids")...)
		}
	case check == "profile-extension-gate":
		r.claims = append(r.claims, sets("", l.text("target"), l.text("property_field"), l.text("requested_completion_value"), l.text("semantic_content_fingerprint")))
		r.profile, r.standards = l.hash("profile_snapshot_sha256"), l.hash("active_standards_sha256")
	case check == "evidence_invalidation":
		for _, subject := range l.items("subjects") {
			r.corrects = append(r.corrects, subject.ids("receipt_id")...)
		}
	}
	slices.SortFunc(r.claims, claim.Compare)
	return r
}

// attests is the claim that a batch's reviewer makes, and each of its page reviews needs.
func (l line) attests() claim {
	return newClaim("attestation", l.text("task_id"), l.text("batch_id"), l.text("integrator_id"), l.text("reviewer_id"), l.text("merged_snapshot_sha256"))
}

// day returns the UTC date of the check, or text that is no date.
func (l line) day() string {
	at, err := time.Parse(time.RFC3339, l.text("checked_at"))
	if err != nil {
		return "\xff"
	}
	return at.UTC().Format(time.DateOnly)
}

// fill reads one object from d, whose input is data. The line's values alias data.
func (l line) fill(d *jsontext.Decoder, data []byte) error {
	clear(l)
	if token, err := d.ReadToken(); err != nil || token.Kind() != '{' {
		return errors.New("is not a JSON object")
	}
	malformed := errors.New("is not valid JSON") // the library's message might quote the line
	for d.PeekKind() == '"' {
		quoted, err := d.ReadValue()
		if err != nil {
			return malformed
		}
		if bytes.Contains(quoted, []byte(`\`)) {
			quoted = []byte(`"` + unquote(quoted) + `"`)
		}
		name, wanted := members[string(quoted)]
		value, err := d.ReadValue()
		if err != nil {
			return malformed
		}
		if end := int(d.InputOffset()); wanted {
			l[name] = data[end-len(value) : end]
		}
	}
	if _, err := d.ReadToken(); err != nil {
		return malformed
	}
	if _, err := d.ReadToken(); !errors.Is(err, io.EOF) {
		return malformed
	}
	if l.text("receipt_id") == "" {
		return errors.New("has no receipt_id")
	}
	return nil
}

// linesPerWorker is how many lines are worth a goroutine.
const linesPerWorker = 512

// parseReceipts returns a file's receipts, as a []receipt.
func parseReceipts(name string, data []byte) (any, error) {
	lines := slices.Collect(bytes.Lines(data))
	receipts, faults := make([]receipt, len(lines)), make([]error, len(lines)/linesPerWorker+1)
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for part := range faults {
		group.Go(func() error {
			d, l := new(jsontext.Decoder), line{}
			for i := part * linesPerWorker; i < min((part+1)*linesPerWorker, len(lines)); i++ {
				if len(bytes.TrimSpace(lines[i])) == 0 {
					continue
				}
				d.Reset(bytes.NewBuffer(lines[i]), lenient)
				if err := l.fill(d, lines[i]); err != nil {
					faults[part] = invalid("%s:%d %v, so no receipt can be trusted; restore the file", name, i+1, err)
					break
				}
				receipts[i] = l.receipt()
				receipts[i].sealed = strings.HasPrefix(name, segmentsDir+"/")
			}
			return nil
		})
	}
	_ = group.Wait() // the first fault in the file is wanted, not the first in time
	if i := slices.IndexFunc(faults, func(err error) bool { return err != nil }); i >= 0 {
		return nil, faults[i]
	}
	return slices.DeleteFunc(receipts, func(r receipt) bool { return r.id == "" }), nil
}
