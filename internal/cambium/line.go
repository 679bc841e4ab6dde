package cambium

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/cambium-retrieve/retrieve/internal/parallel"
)

// A line is the members of a receipt that may matter.
type line struct {
	ID        string `json:"receipt_id"`
	Tool      string `json:"tool"`
	Check     string `json:"check"`
	Target    string `json:"target"`
	Result    string `json:"result"`
	CheckedAt string `json:"checked_at"`
	Task      string `json:"task_id"`
	Role      string `json:"actor_role"`
	Phase     string `json:"transaction_phase"`

	InvalidatedBy *jsontext.Value `json:"invalidated_by"` // of any type

	// Of a write to the ledger. Each writer has its own name for the Queue's hash.
	LedgerAfter        string `json:"after_coverage_sha256"`
	Queue              string `json:"required_queue_sha256"`
	QueueAfter         string `json:"after_queue_sha256"`
	RequiredQueueAfter string `json:"after_required_queue_sha256"`

	// Of an adoption, without a task and within one.
	FirstStandards string `json:"standards_state_sha256_after"`
	NextStandards  string `json:"after_standards_state_sha256"`
	ProfileAfter   string `json:"profile_snapshot_sha256_after"`
	Ends           ids    `json:"invalidated_evidence_receipt_ids"`

	// Of a review, and its attestation.
	Batch       string `json:"batch_id"`
	Integrator  string `json:"integrator_id"`
	Reviewer    string `json:"reviewer_id"`
	Snapshot    string `json:"merged_snapshot_sha256"`
	ReviewedOn  string `json:"reviewed_on"`
	Reviewed    string `json:"semantic_content_sha256"`
	Attestation string `json:"reviewer_attestation_receipt"`

	// Of an extension gate, and the transition that applies it.
	Field     string `json:"property_field"`
	Value     string `json:"requested_completion_value"`
	Gated     string `json:"semantic_content_fingerprint"`
	Profile   string `json:"profile_snapshot_sha256"`
	Manifest  string `json:"selected_profile_manifest_sha256"`
	Standards string `json:"active_standards_sha256"`
	Gate      string `json:"gate_receipt"`

	Changes  []change `json:"property_events"`      // of a delta
	Subjects []link   `json:"subjects"`             // of a correction
	Rows     string   `json:"manifest_rows_sha256"` // of a seal

	// With Attestation and Gate, the evidence that a receipt was accepted on.
	Baseline    ids    `json:"candidate_baseline_receipt"`
	Evidence    ids    `json:"evidence_ref"`
	Reused      ids    `json:"reused_receipt_id"`
	Consumed    ids    `json:"consumed_evidence_refs"`
	FirstRound  ids    `json:"round_1_receipt_id"`
	DeltaPages  ids    `json:"delta_page_receipt_ids"`
	Judgments   ids    `json:"judgment_receipt_ids"`
	ClosedList  ids    `json:"closed_list_evidence"`
	Producers   ids    `json:"closed_list_producer_evidence"`
	Pages       ids    `json:"page_review_receipts"`
	Global      ids    `json:"global_review_receipt"`
	Consistency ids    `json:"queue_consistency_receipt"`
	CorpusPlan  ids    `json:"corpus_plan_receipt"`
	Boundary    []link `json:"boundary_gate_receipts"`
	PostDelta   []link `json:"post_delta_evidence_bindings"`
	Audit       []link `json:"audit_evidence_bindings"`
}

// A change is a delta's acceptance of new content for one page.
type change struct {
	Path  string `json:"path"`
	Day   string `json:"accepted_on"`
	After string `json:"after_semantic_content_sha256"`
	Ends  ids    `json:"invalidated_property_receipt_ids"`
}

// A link is an object that names a receipt, in one of two ways.
type link struct {
	Receipt  string `json:"receipt_id"`
	Evidence string `json:"evidence_ref"`
}

func linked(links []link) (found ids) {
	for _, l := range links {
		found = append(found, cmp.Or(l.Evidence, l.Receipt))
	}
	return found
}

// needs returns the receipts from which a correction spreads to this one.
func (l *line) needs() ids {
	all := slices.Concat(ids{l.Attestation, l.Gate}, l.Baseline, l.Evidence, l.Reused, l.Consumed, l.FirstRound,
		l.DeltaPages, l.Judgments, l.ClosedList, l.Producers, l.Pages, l.Global, l.Consistency, l.CorpusPlan,
		linked(l.Boundary), linked(l.PostDelta), linked(l.Audit))
	return slices.DeleteFunc(all, func(id string) bool { return id == "" })
}

// ids are receipt IDs, written as one, as a list, or as an object's values.
type ids []string

func (found *ids) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	switch *found = nil; d.PeekKind() {
	case '"':
		*found = ids{""}
		return json.UnmarshalDecode(d, &(*found)[0])
	case '[':
		return json.UnmarshalDecode(d, (*[]string)(found))
	case '{':
		var members map[string]string
		err := json.UnmarshalDecode(d, &members)
		*found = slices.Collect(maps.Values(members))
		return err
	}
	return d.SkipValue()
}

// lenient reads JSON as Cambium does. The last of a repeated name wins and, as
// producers add members of any type, one of the wrong type counts as absent.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true),
	json.WithUnmarshalers(json.JoinUnmarshalers(
		only[string]('"'), only[[]change]('['), only[change]('{'), only[[]link]('['), only[link]('{'))))

// only leaves a T zero unless its JSON is of this kind.
func only[T any](kind jsontext.Kind) *json.Unmarshalers {
	return json.UnmarshalFromFunc(func(d *jsontext.Decoder, v *T) error {
		if d.PeekKind() == kind {
			return errors.ErrUnsupported // which has the library read it
		}
		*v = *new(T)
		return d.SkipValue()
	})
}

func parseReceipt(text []byte) (receipt, error) {
	var l line
	switch err := json.Unmarshal(text, &l, lenient); {
	case err != nil:
		return receipt{}, errors.New("is not valid JSON, or not an object") // the library's message might quote the line
	case l.ID == "":
		return receipt{}, errors.New("has no receipt_id")
	case l.Check == correction && (len(l.Subjects) == 0 || slices.Contains(linked(l.Subjects), "")):
		return receipt{}, errors.New("is a correction that does not name its subjects")
	}
	return l.receipt(), nil
}

// parseReceipts returns a file's receipts, as a []receipt.
func parseReceipts(name string, data []byte) (any, error) {
	lines := slices.Collect(bytes.Lines(data))
	receipts, faults := make([]receipt, len(lines)), make([]error, len(lines))
	parallel.Do(len(lines), func(i int) {
		if len(bytes.TrimSpace(lines[i])) > 0 {
			receipts[i], faults[i] = parseReceipt(lines[i])
			receipts[i].sealed = isSegment(name)
		}
	})
	if i := slices.IndexFunc(faults, func(err error) bool { return err != nil }); i >= 0 {
		return nil, invalid("%s:%d %v, so no receipt can be trusted; restore the file", name, i+1, faults[i])
	}
	return slices.DeleteFunc(receipts, func(r receipt) bool { return r.id == "" }), nil
}

func isSegment(name string) bool { return strings.HasPrefix(name, segmentsDir+"/") }
