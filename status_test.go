package retrieve_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/attest"
	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/host"
	"github.com/cambium-retrieve/retrieve/manifest"
	"github.com/cambium-retrieve/retrieve/reference/lexical"
)

// Spec: GATE-1, GATE-3, GATE-4.
func TestEditsAndRevocationsAreStaleUntilSynced(t *testing.T) {
	w := newHandbook(t).open()
	w.equal("before any sync", []envelope.Reason{envelope.NoReadBack}, w.finds("alice", "sixteen", envelope.Unverified).Reasons)
	w.sync()
	w.finds("alice", "sixteen", envelope.Current, leave)
	w.finds("alice", "zebra", envelope.Current)

	w.edit(leave, "sixteen", "forty")
	w.equal("an edit", []envelope.Reason{envelope.ManifestChanged}, w.finds("alice", "sixteen", envelope.Stale).Reasons)
	index := w.finds("alice", "manager", envelope.Stale, leave).Passages[0].Index
	w.equal("what the index holds", []any{1, true}, []any{index.Watermark, index.Attestation.IsZero()})
	w.equal("chunks written", 1, w.sync().Put)
	w.finds("alice", "forty", envelope.Current, leave)

	w.finds("bob", "interviewers", envelope.Current, hiring)
	w.edit("grants.yaml", "bob: [staff, hr]", "bob: [staff]")
	w.equal("a revocation", []envelope.Reason{envelope.ManifestChanged, envelope.EpochChanged}, w.finds("bob", "interviewers", envelope.Stale).Reasons)
	w.finds("carl", "interviewers", envelope.Current, hiring)
	report := w.sync()
	w.equal("writes for a change of membership", 0, report.Put+report.Deleted)
	w.finds("bob", "interviewers", envelope.Current)

	w.edit("grants.yaml", "denies:", "  - {to: [user:mallory], paths: [hr/hiring.md]}\ndenies:")
	w.finds("carl", "interviewers", envelope.Current, hiring) // another's grant costs him nothing
	w.finds("mallory", "interviewers", envelope.Stale)
	w.sync()
	w.finds("mallory", "interviewers", envelope.Current, hiring)
}

// Spec: GATE-1, GATE-2.
func TestKHitsComeBackAmongBetterHiddenOnes(t *testing.T) {
	w := newHandbook(t).open()
	for i := range 500 {
		w.guide(fmt.Sprintf("hr/decoy-%d.md", i), "walrus walrus walrus")
	}
	for i := range 12 {
		w.guide(fmt.Sprintf("handbook/weak-%d.md", i), "one walrus among a good many other words")
	}
	w.sync()
	under := func(name, folder string) {
		t.Helper()
		results := w.search(name, "walrus", 10)
		w.equal(name+"'s hits under "+folder, 10, strings.Count(results.Context(), "] "+folder))
	}
	under("bob", "hr/")
	under("alice", "handbook/")
	w.edit("grants.yaml", "bob: [staff, hr]", "bob: [staff]")
	under("bob", "handbook/")
	under("carl", "hr/")
	w.edit("grants.yaml", `"hr/salary-bands.md"`, `"hr/decoy-*"`)
	under("carl", "handbook/")
}

// Spec: ATT-2, GATE-4, GATE-5, ID-3.
func TestTimePasses(t *testing.T) {
	w := syncedHandbook(t)
	attested := func() *attest.AppliedView {
		v, err := attest.Open(w.status("alice").Attestation, w.PublicKey())
		w.ok(err)
		return v
	}
	first := attested()
	w.equal("the first attestation", []any{attest.Full, w.manifest("alice").ID, 6, 24 * time.Hour},
		[]any{first.Method, first.ManifestID, first.Chunks, first.ExpiresAt.Sub(first.ObservedAt)})
	w.equal("what envelopes name", w.status("alice").Attestation.Digest(), w.search("alice", "leave", 1).Passages[0].Index.Attestation)

	w.wait(10 * time.Hour) // past midnight
	w.equal("the attestation next day", first, attested())
	w.edit(timeOff, "Five", "Six")
	w.sync()
	w.equal("an incremental one", []any{attest.Incremental, first.ExpiresAt}, []any{attested().Method, attested().ExpiresAt})

	w.wait(14 * time.Hour)
	w.equal("expired", []envelope.Reason{envelope.ReadBackExpired}, w.finds("alice", "sixteen", envelope.Unverified, leave).Reasons)
	w.equal("the renewal", attest.Full, w.sync().Method)
	w.finds("alice", "sixteen", envelope.Current, leave)
	w.wait(-time.Hour)
	w.finds("alice", "sixteen", envelope.Unverified, leave)

	w.edit(expenses, "2099-01-01", "2027-01-04")
	w.edit("grants.yaml", "2099-01-01T00:00:00Z", "2027-01-04T06:00:00Z")
	w.sync()
	w.finds("alice", "meals", envelope.Current, expenses)
	w.equal("the evidence's expiry", time.Date(2027, 1, 4, 6, 0, 0, 0, time.UTC), attested().ExpiresAt)
	w.wait(11 * time.Hour) // the review falls due at midnight
	w.finds("alice", "meals", envelope.Stale)
	w.wait(5 * time.Hour)
	_, err := w.As("alice").Search(t.Context(), "sixteen", 1)
	w.refused(envelope.EvidenceExpired, err)
}

// tampered is the lexical adapter with some of its methods replaced.
type tampered struct {
	adapter.Adapter
	apply     func(context.Context, adapter.Batch) error
	describe  func(*adapter.Description)
	inventory func() // called first
	search    func() // so is this
}

func (x *tampered) Search(ctx context.Context, q adapter.Query) (adapter.Result, error) {
	if x.search != nil {
		x.search()
	}
	return x.Adapter.Search(ctx, q)
}

func (x *tampered) Inventory(ctx context.Context, s adapter.Selection, visit func(adapter.Entry) error) (adapter.Summary, error) {
	if x.inventory != nil {
		x.inventory()
	}
	return x.Adapter.Inventory(ctx, s, visit)
}

func (x *tampered) Apply(ctx context.Context, b adapter.Batch) error {
	if x.apply != nil {
		return x.apply(ctx, b)
	}
	return x.Adapter.Apply(ctx, b)
}

func (x *tampered) Describe(ctx context.Context) (adapter.Description, error) {
	d, err := x.Adapter.Describe(ctx)
	if x.describe != nil {
		x.describe(&d)
	}
	return d, err
}

func (x *tampered) Conformance() attest.Conformance {
	return x.Adapter.(attest.Certified).Conformance()
}

func tamperedHandbook(t *testing.T) (*workspace, *tampered) {
	w, x := newHandbook(t), new(tampered)
	w.opts.Index = func(ctx context.Context, home adapter.Home) (_ adapter.Adapter, err error) {
		x.Adapter, err = lexical.Open(ctx, home)
		return x, err
	}
	return w.open(), x
}

// behindItsBack writes to the store without moving its stamp.
func (x *tampered) behindItsBack(w *workspace, b adapter.Batch) {
	summary, err := x.Inventory(w.Context(), adapter.Selection{}, nil)
	w.ok(err)
	b.Stamp = summary.Stamp
	w.ok(x.Adapter.Apply(w.Context(), b))
}

// swapForStray puts a stray in place of alice's chunk with a word, so that the count holds.
func (x *tampered) swapForStray(w *workspace, word, text string) {
	cited := w.search("alice", word, 1).Passages[0]
	var stray adapter.Entry
	_, err := x.Inventory(w.Context(), adapter.Selection{Objects: []digest.Digest{cited.ObjectID}}, func(e adapter.Entry) error {
		stray = adapter.Entry{ID: digest.Of([]byte("stray")), Object: e.Object, Labels: e.Labels}
		return nil
	})
	w.ok(err)
	x.behindItsBack(w, adapter.Batch{Delete: []digest.Digest{cited.Span.ChunkID}, Put: []adapter.Chunk{{Entry: stray, Text: text}}})
}

// Spec: ATT-1, ATT-3.
func TestAnAcknowledgementIsNotAReadBack(t *testing.T) {
	w, x := tamperedHandbook(t)
	x.apply = func(ctx context.Context, b adapter.Batch) error {
		return x.Adapter.Apply(ctx, adapter.Batch{Stamp: b.Stamp})
	}
	if _, err := w.Sync(t.Context()); !errors.Is(err, retrieve.ErrMismatch) {
		t.Errorf("syncing an index that keeps nothing: %v", err)
	}
	w.equal("reasons", []envelope.Reason{envelope.IndexMismatch}, w.finds("alice", "sixteen", envelope.Stale).Reasons)
	x.apply = nil
	w.sync()
	w.finds("alice", "sixteen", envelope.Current, leave)
}

// Spec: ATT-3.
func TestDriftIsFoundAndRepaired(t *testing.T) {
	w, x := tamperedHandbook(t)
	w.sync()
	cited := w.search("alice", "sixteen", 1).Passages[0]
	var labels []string
	_, err := x.Inventory(t.Context(), adapter.Selection{Objects: []digest.Digest{cited.ObjectID}}, func(e adapter.Entry) error {
		labels = e.Labels
		return nil
	})
	w.ok(err)
	lose := []digest.Digest{cited.Span.ChunkID}
	plant := []adapter.Chunk{{Entry: adapter.Entry{ID: digest.Of([]byte("stray")), Object: cited.ObjectID, Labels: labels}, Text: "walrus"}}

	x.behindItsBack(w, adapter.Batch{Delete: lose})
	w.equal("a count that is off", envelope.Stale, w.status("alice").SnapshotStatus)
	w.equal("the repair", 1, w.sync().Put)

	x.behindItsBack(w, adapter.Batch{Delete: lose, Put: plant}) // the count is right
	report, err := w.FullSync(t.Context())
	w.ok(err)
	w.equal("the full sync", []any{1, 1, false}, []any{report.Put, report.Deleted, report.Rebuilt})

	x.behindItsBack(w, adapter.Batch{Delete: lose, Put: plant})
	w.finds("alice", "walrus", envelope.Stale) // a search that meets the stray makes the next sync a full one
	w.equal("the next sync", attest.Full, w.sync().Method)
	w.finds("alice", "walrus sixteen", envelope.Current, leave)
}

func TestDriftThatASearchMetStandsUntilAFullReadBack(t *testing.T) {
	w, x := tamperedHandbook(t)
	w.sync()
	x.swapForStray(w, "sixteen", "walrus")
	w.finds("alice", "walrus", envelope.Stale)
	w.finds("alice", "sixteen", envelope.Stale)
	first := w
	w.opts.Index = lexical.Open
	w = w.open()
	w.finds("alice", "sixteen", envelope.Stale) // in another process too

	grants := w.read("grants.yaml")
	w.write("grants.yaml", "[")
	if _, err := w.Sync(t.Context()); err == nil {
		t.Fatal("the sync did not fail")
	}
	results, _ := w.As("alice").Search(t.Context(), "sixteen", 1)
	w.equal("a search meanwhile", retrieve.Results{Currency: retrieve.Currency{Reasons: []envelope.Reason{envelope.CallFailed}}}, results)
	w.write("grants.yaml", grants)
	w.equal("the sync after a failed one", attest.Full, w.sync().Method)
	w.finds("alice", "sixteen", envelope.Current, leave)
	first.finds("alice", "sixteen", envelope.Current, leave)
	w.equal("the sync after that", attest.Incremental, w.open().sync().Method)
}

func TestDamageThatASearchMetStandsUntilAFullReadBack(t *testing.T) {
	w := syncedHandbook(t)
	segments, err := filepath.Glob(filepath.Join(w.opts.State, "index", "*", "bleve", "*.zap"))
	w.ok(err)
	info, err := os.Stat(segments[0])
	w.ok(err)
	data, err := os.ReadFile(segments[0])
	w.ok(err)
	data[10] ^= 0xff // rot leaves the times alone, so only a call that reads the segment meets it
	w.ok(errors.Join(os.WriteFile(segments[0], data, 0o600), os.Chtimes(segments[0], time.Time{}, info.ModTime())))

	w = w.open()
	damaged := []any{envelope.Unverified, []envelope.Reason{envelope.IndexDamaged}}
	results := w.search("alice", "sixteen", 1)
	w.equal("the search", damaged, []any{results.SnapshotStatus, results.Reasons})
	for _, process := range []*workspace{w, w.open()} {
		status := process.status("alice")
		w.equal("the status after it", damaged, []any{status.SnapshotStatus, status.Reasons})
	}
	w.equal("rebuilt", true, w.open().sync().Rebuilt)
	w.finds("alice", "sixteen", envelope.Current, leave)
}

func TestAFailedSyncConcernsOnlyItsReaders(t *testing.T) {
	w, x := tamperedHandbook(t)
	w.sync()
	original := w.read(hiring)
	w.edit(hiring, "Two", "Three")
	x.apply = func(ctx context.Context, b adapter.Batch) error {
		return errors.Join(x.Adapter.Apply(ctx, b), errors.New("the connection dropped"))
	}
	if _, err := w.Sync(t.Context()); err == nil {
		t.Fatal("the sync did not fail")
	}
	w.write(hiring, original) // the workspace is as it was read back, and the index is not
	w.equal("bob's reasons", []envelope.Reason{envelope.SyncUnfinished}, w.finds("bob", "interviewers", envelope.Stale).Reasons)
	w.finds("alice", "sixteen", envelope.Current, leave)
	x.apply = nil
	w.sync()
	w.finds("bob", "interviewers", envelope.Current, hiring)
}

// Spec: GATE-4.
func TestARestoredIndexIsNotTheOneReadBack(t *testing.T) {
	w := syncedHandbook(t)
	index, backup := filepath.Join(w.opts.State, "index"), t.TempDir()
	w.ok(os.CopyFS(backup, os.DirFS(index)))
	w.edit(leave, "sixteen", "forty")
	w.sync()
	w.finds("alice", "forty", envelope.Current, leave)
	w.ok(errors.Join(os.RemoveAll(index), os.CopyFS(index, os.DirFS(backup))))
	w.equal("reasons", []envelope.Reason{envelope.IndexReplaced}, w.finds("alice", "forty", envelope.Unverified).Reasons)
	w.sync()
	w.finds("alice", "forty", envelope.Current, leave)
}

// Spec: MOD-1.
func TestComponentsMustBeKnownAndCertified(t *testing.T) {
	w, x := tamperedHandbook(t)
	w.sync()
	x.describe = func(d *adapter.Description) { d.Version = "2" }
	w = w.open()
	w.equal("another version", []envelope.Reason{envelope.ComponentChanged}, w.finds("alice", "sixteen", envelope.Stale).Reasons)
	w.equal("rebuilt", true, w.sync().Rebuilt)
	w.equal("no record", []envelope.Reason{envelope.NoConformanceRecord}, w.finds("alice", "sixteen", envelope.Unverified, leave).Reasons)

	record := x.Conformance()
	record.Component.Version = "2"
	w.opts.ConformanceRecords = []attest.Conformance{record}
	w.open().finds("alice", "sixteen", envelope.Current, leave)

	x.describe = func(d *adapter.Description) { d.Modes = []manifest.Mode{manifest.Scoped} }
	w = w.open()
	_, err := w.Sync(t.Context())
	w.refused(envelope.ModeUnsupported, err)
	_, err = w.As("alice").Search(t.Context(), "sixteen", 1)
	w.refused(envelope.ModeUnsupported, err)
}

// countingHost counts the principals that it is asked about.
type countingHost struct {
	*host.File
	resolved int
	partial  bool
}

func (h *countingHost) Resolve(ctx context.Context, e host.Evidence, p host.Principal, labels []string) ([]host.Rights, error) {
	h.resolved++
	rights, err := h.File.Resolve(ctx, e, p, labels)
	if h.partial {
		return rights[:1], nil
	}
	return rights, err
}

// Spec: MOD-3, GATE-5.
func TestASyncAsksAboutNoPrincipal(t *testing.T) {
	w := newHandbook(t)
	h := &countingHost{File: host.NewFile(w.file("grants.yaml"))}
	w.opts.Host = h
	w = w.open()
	w.sync()
	w.equal("asked by the sync", 0, h.resolved)
	w.finds("alice", "sixteen", envelope.Current, leave)
	w.finds("alice", "meals", envelope.Current, expenses)
	w.equal("asked by two searches", 1, h.resolved)

	h.partial = true
	_, err := w.As("bob").Search(t.Context(), "sixteen", 1)
	w.refused(envelope.EvidenceUnavailable, err)
}

// Spec: GATE-6.
func TestGateForAnOutsideRetriever(t *testing.T) {
	w := newHandbook(t).open()
	var hits []adapter.Hit
	for _, o := range w.manifest("bob").Objects {
		hits = append(hits, adapter.Hit{ID: o.Spans[0].ChunkID, Score: 0.5})
	}
	results, err := w.As("alice").Gate(t.Context(), append(hits, hits[0], adapter.Hit{}))
	w.ok(err)
	w.equal("the status", []any{envelope.Unverified, []envelope.Reason{envelope.NoReadBack}}, []any{results.SnapshotStatus, results.Reasons})
	var paths []string
	for _, e := range results.Passages {
		w.ok(e.Verify(w.PublicKey()))
		paths = append(paths, e.Path)
	}
	w.equal("what passed", w.paths("alice"), paths)
}

func TestDriftThatIsMetDuringAnotherProcessesSyncStands(t *testing.T) {
	w, x := tamperedHandbook(t)
	w.sync()
	x.swapForStray(w, "sixteen", "walrus")
	other := *w
	other.opts.Index = lexical.Open
	searcher := other.open()
	w.edit(hiring, "Two", "Three")
	x.inventory = func() { // the sync has loaded its record, and saved nothing
		x.inventory = nil
		searcher.finds("alice", "walrus", envelope.Stale)
	}
	w.equal("the sync under way", attest.Incremental, w.sync().Method)
	w.equal("its process's status", envelope.Stale, w.status("alice").SnapshotStatus)
	w.equal("its next sync", attest.Full, w.sync().Method)
	w.finds("alice", "sixteen", envelope.Current, leave)
}
