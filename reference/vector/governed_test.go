package vector_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"unicode"

	"github.com/google/uuid"
	"github.com/qdrant/go-client/qdrant"
	"google.golang.org/protobuf/proto"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/conformance"
	"github.com/cambium-retrieve/retrieve/embedding"
	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/fixtures"
	"github.com/cambium-retrieve/retrieve/internal/backends"
	"github.com/cambium-retrieve/retrieve/internal/realdata"
	"github.com/cambium-retrieve/retrieve/reference/vector"
)

func handbook(t testing.TB) string {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, fixtures.Handbook()))
	return dir
}

func govern(t testing.TB, dir string, index adapter.Opener) *retrieve.Retriever {
	t.Helper()
	sdk, err := retrieve.Open(t.Context(), dir, retrieve.Options{Index: index, State: t.TempDir()})
	must(t, err)
	t.Cleanup(func() { must(t, sdk.Close()) })
	return sdk
}

func synced(t testing.TB, sdk *retrieve.Retriever) retrieve.SyncReport {
	t.Helper()
	report, err := sdk.Sync(t.Context())
	must(t, err)
	return report
}

func edit(t testing.TB, dir, name, before, after string) {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, name))
	if must(t, err); !strings.Contains(string(data), before) {
		t.Fatalf("%s lacks %q", name, before)
	}
	must(t, os.WriteFile(filepath.Join(dir, name), []byte(strings.Replace(string(data), before, after, 1)), 0o600))
}

// best returns the first passage that a principal finds in a current index.
func best(t testing.TB, sdk *retrieve.Retriever, principal, query string) envelope.Envelope {
	t.Helper()
	results, err := sdk.As(principal).Search(t.Context(), query, 3)
	if must(t, err); results.SnapshotStatus != envelope.Current || len(results.Passages) != 3 {
		t.Fatalf("%q found %d passages in an index that is %v %v", query, len(results.Passages), results.SnapshotStatus, results.Reasons)
	}
	return results.Passages[0]
}

func TestRealModelFindsAParaphrase(t *testing.T) {
	t.Parallel()
	server := backends.Qdrant(t)
	model, err := embedding.NewClient(embedding.Config{URL: backends.Model(t), Model: backends.ModelName})
	must(t, err)
	dir := handbook(t)
	sdk := govern(t, dir, vector.Opener(vector.Config{URL: server.URL, Alias: server.Alias(t), Embedder: model}))
	synced(t, sdk)

	for query, want := range map[string]string{
		"maternity absence when expecting babies": "handbook/parental-leave.md",
		"annual vacation allowance":               "handbook/time-off.md",
		"restaurant bill reimbursement":           "handbook/expenses.md",
	} {
		page, err := os.ReadFile(filepath.Join(dir, want))
		must(t, err)
		for word := range strings.FieldsFuncSeq(strings.ToLower(string(page)), func(r rune) bool { return !unicode.IsLetter(r) }) {
			if slices.Contains(strings.Fields(query), word) {
				t.Errorf("%q shares %q with its page", query, word)
			}
		}
		if got := best(t, sdk, "alice", query).Path; got != want {
			t.Errorf("%q found %s, want %s", query, got, want)
		}
	}
	const wages, bands = "engineer wages", "hr/salary-bands.md"
	if allowed, denied := best(t, sdk, "bob", wages).Path, best(t, sdk, "carl", wages).Path; allowed != bands || denied == bands {
		t.Errorf("bob found %s, and carl %s", allowed, denied)
	}
}

func TestOnlyAnEditIsEmbeddedAgain(t *testing.T) {
	r, dir := newRig(t, vector.Config{}), handbook(t)
	sdk := govern(t, dir, vector.Opener(r.config))
	if report := synced(t, sdk); len(r.embedder.taken()) != report.Chunks || report.Chunks == 0 {
		t.Errorf("the first sync did not embed each of its %d chunks once", report.Chunks)
	}

	must(t, os.Rename(filepath.Join(dir, "handbook/expenses.md"), filepath.Join(dir, "handbook/costs.md")))
	renamed := synced(t, sdk)
	edit(t, dir, "grants.yaml", `["hr/salary-bands.md"]`, `["hr/hiring.md"]`)
	relabelled := synced(t, sdk)
	edit(t, dir, "eligibility.rego", "package ", "# Reviewed.\npackage ")
	synced(t, sdk)
	rebuilt, err := sdk.Rebuild(t.Context())
	if must(t, err); renamed.Put == 0 || relabelled.Put == 0 || rebuilt.Put != rebuilt.Chunks {
		t.Errorf("the syncs were %+v, %+v and %+v", renamed, relabelled, rebuilt)
	}
	r.embedded("a rename, new labels, a new policy and a rebuild")

	edit(t, dir, "handbook/time-off.md", "After three", "After four")
	synced(t, sdk)
	if got := r.embedder.taken(); len(got) != 1 || !strings.HasPrefix(got[0], "Time off") || !strings.Contains(got[0], "After four") {
		t.Errorf("an edit embedded %q", got)
	}

	r.embedder.alter = reversed
	if report := synced(t, sdk); !report.Rebuilt || len(r.embedder.taken()) != report.Chunks {
		t.Errorf("after the model was swapped, the sync was %+v", report)
	}
	if got := best(t, sdk, "alice", "sick days").Path; got != "handbook/time-off.md" {
		t.Errorf("found %s", got)
	}
}

func TestSixMonthsOfEIPsEmbedOnlyWhatChanged(t *testing.T) {
	t.Parallel()
	dir := realdata.Copy(t, "eips/2026-02")
	must(t, os.CopyFS(dir, os.DirFS("testdata/eips")))
	r, fresh := newRig(t, vector.Config{}), newRig(t, vector.Config{})
	sdk := govern(t, dir, vector.Opener(r.config))
	synced(t, sdk)
	february := slices.Sorted(slices.Values(r.embedder.taken()))

	must(t, os.RemoveAll(filepath.Join(dir, "EIPS")))
	must(t, os.CopyFS(dir, os.DirFS(realdata.Dir(t, "eips/2026-08"))))
	report := synced(t, sdk)
	got := slices.Sorted(slices.Values(r.embedder.taken()))

	// An index with no cache says what August holds.
	synced(t, govern(t, dir, vector.Opener(fresh.config)))
	august := slices.Sorted(slices.Values(fresh.embedder.taken()))
	want := slices.DeleteFunc(slices.Clone(august), func(text string) bool {
		_, known := slices.BinarySearch(february, text)
		return known
	})
	t.Logf("February has %d texts and August %d; the move embedded %d: %+v", len(february), len(august), len(got), report)
	if !slices.Equal(got, want) || len(got) == 0 || report.Rebuilt {
		t.Errorf("want the %d new texts, and no rebuild", len(want))
	}
	best(t, sdk, "editor", "gas price")
}

func TestTamperingIsRepaired(t *testing.T) {
	// forged is a point that the adapter could have written, for a chunk that is not there.
	forged := func(like *qdrant.RetrievedPoint) *qdrant.PointStruct {
		chunk := id("forged")
		like.Payload["chunk_id"] = qdrant.NewValueString(chunk.String())
		return &qdrant.PointStruct{Id: qdrant.NewID(uuid.UUID(chunk[:16]).String()), Payload: like.GetPayload(), Vectors: vectorsOf("x")}
	}
	for name, c := range map[string]struct {
		tamper  func(*rig, *qdrant.RetrievedPoint)
		rebuilt bool
	}{
		"deleted": {func(r *rig, p *qdrant.RetrievedPoint) { r.remove(p.GetId()) }, false},
		"planted": {func(r *rig, p *qdrant.RetrievedPoint) { r.plant(forged(p)) }, false},
		"swapped, with the count kept": {func(r *rig, p *qdrant.RetrievedPoint) {
			r.remove(p.GetId())
			r.plant(forged(p))
		}, false},
		"relabelled": {func(r *rig, p *qdrant.RetrievedPoint) {
			p.Payload["labels"] = qdrant.NewValueFromList(qdrant.NewValueString("everyone"))
			r.plant(&qdrant.PointStruct{Id: p.GetId(), Payload: p.GetPayload(), Vectors: vectorsOf("x")})
		}, false},
		"planted with no name": {func(r *rig, _ *qdrant.RetrievedPoint) {
			r.plant(&qdrant.PointStruct{Id: qdrant.NewIDNum(7), Vectors: vectorsOf("x")})
		}, true},
		"dropped": {func(r *rig, _ *qdrant.RetrievedPoint) { must(r.t, r.Drop(r.t.Context())) }, true},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, vector.Config{})
			sdk := govern(t, handbook(t), vector.Opener(r.config))
			synced(t, sdk)
			r.embedder.taken()
			chunks := func() []*qdrant.RetrievedPoint { return r.stored(where(qdrant.NewHasVector("passage"))) }
			before, total := chunks(), len(r.stored(nil))

			c.tamper(r, chunks()[0])
			report, err := sdk.FullSync(t.Context())
			if must(t, err); report.Put+report.Deleted == 0 || report.Rebuilt != c.rebuilt {
				t.Errorf("the repair was %+v", report)
			}
			same := func(a, b *qdrant.RetrievedPoint) bool { return proto.Equal(a, b) }
			if !slices.EqualFunc(before, chunks(), same) || len(r.stored(nil)) != total {
				t.Errorf("Qdrant holds %v, want %v", r.stored(nil), before)
			}
			r.embedded("the repair")
			best(t, sdk, "alice", "leave")
		})
	}
}

func TestNextSyncConvergesAfterAnOutage(t *testing.T) {
	for _, failing := range []string{"Qdrant", "embedder"} {
		t.Run(failing, func(t *testing.T) {
			t.Parallel()
			var down atomic.Bool
			model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
				if down.Load() {
					panic(http.ErrAbortHandler)
				}
				conformance.Embedder{}.ServeHTTP(w, request)
			}))
			defer model.Close()
			r, dir := newRig(t, vector.Config{}), handbook(t)
			client, err := embedding.NewClient(embedding.Config{URL: model.URL, Model: "words"})
			must(t, err)
			r.config.Embedder = client
			setDown := map[string]func(bool){"Qdrant": r.proxy.SetDown, "embedder": down.Store}[failing]
			sdk := govern(t, dir, vector.Opener(r.config))
			synced(t, sdk)

			edit(t, dir, "handbook/time-off.md", "bring a note", "bring a zeppelin")
			setDown(true)
			_, syncErr := sdk.Sync(t.Context())
			results, searchErr := sdk.As("alice").Search(t.Context(), "zeppelin", 1)
			for _, err := range []error{syncErr, searchErr} {
				wantError(t, err, "the "+failing)
				wantError(t, err, "cannot be reached")
			}
			setDown(false)
			if status, err := sdk.As("alice").Status(t.Context()); err != nil || status.SnapshotStatus != envelope.Stale || results.SnapshotStatus == envelope.Current {
				t.Errorf("the index was %v in the outage, and %v after it: %v", results.SnapshotStatus, status.SnapshotStatus, err)
			}

			if report := synced(t, sdk); report.Rebuilt || report.Put != 1 {
				t.Errorf("the next sync was %+v", report)
			}
			if got := best(t, sdk, "alice", "bring a zeppelin").Passage; !strings.Contains(got, "zeppelin") {
				t.Errorf("found %q", got)
			}
		})
	}
}
