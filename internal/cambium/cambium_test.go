package cambium_test

import (
	"bytes"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/cespare/xxhash/v2"
	"github.com/google/go-cmp/cmp"

	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/internal/cambium"
	"github.com/cambium-retrieve/retrieve/internal/cambium/cambiumtest"
	"github.com/cambium-retrieve/retrieve/internal/problem"
	"github.com/cambium-retrieve/retrieve/internal/tree"
	"github.com/cambium-retrieve/retrieve/manifest"
)

const (
	a, b, c = "pages/a.md", "pages/b.md", "pages/c.md"
	policy  = cambiumtest.ProfileDir + "/retrieval.yaml"
)

var oldest, newest = cambiumtest.Layouts[0], cambiumtest.Layouts[2]

// shop returns a repository whose pages a and b were reviewed in one batch, and c in another.
func shop(t testing.TB, layout cambiumtest.Layout) *cambiumtest.Repo {
	r := cambiumtest.New(t, layout)
	for _, page := range []string{a, b, c} {
		r.Draft(page, "---\ntype: concept\n---\n# "+page+"\n")
	}
	r.Review(a, b)
	r.Review(c)
	return r
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func write(dir, name, text string) {
	check(os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
	check(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
}

func replace(dir, name, old, with string) {
	text := string(must(os.ReadFile(filepath.Join(dir, name))))
	if !strings.Contains(text, old) {
		panic(name + " lacks " + old)
	}
	write(dir, name, strings.ReplaceAll(text, old, with))
}

func observe(t testing.TB, dir string) *cambium.State {
	t.Helper()
	state, err := cambium.Open(tree.Dir(dir), nil).Observe(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return state
}

func wantUnsupported(t *testing.T, err error, reason envelope.Reason, cause string) {
	t.Helper()
	got, ok := errors.AsType[*problem.Unsupported](err)
	if !ok || got.Reason != reason || !strings.Contains(got.Detail, cause) {
		t.Fatalf("got %v; want %s, because %q", err, reason, cause)
	}
	if strings.Contains(got.Detail, "pages/") || strings.Contains(got.Detail, "hidden") || strings.Contains(got.Detail, cambiumtest.Private) {
		t.Errorf("%q names a page, or quotes a receipt", got.Detail)
	}
}

func TestIdentity(t *testing.T) {
	for _, layout := range cambiumtest.Layouts {
		t.Run(layout.String(), func(t *testing.T) {
			r := shop(t, layout)
			r.Files[policy] = "adopted with the Profile"
			dir := r.Write(t.TempDir())
			state := observe(t, dir)
			standards, profile := state.Identity([]string{policy})
			want := manifest.Standards{Adopted: true, Version: "1.10"}
			if layout.Schema == 2 {
				want = manifest.Standards{Adopted: true, Revision: "abc" + strings.Repeat("0", 37)}
			}
			if standards != want || profile.ID != "shop" || profile.Snapshot.IsZero() || !profile.CoversPolicy {
				t.Errorf("identity is %+v, %+v", standards, profile)
			}
			if state.PolicyDir() != cambiumtest.ProfileDir || !slices.Equal(state.Layers(), []string{"pages", "source notes"}) {
				t.Errorf("the Profile is in %s, with the layers %q", state.PolicyDir(), state.Layers())
			}
			if _, profile := state.Identity([]string{policy, "elsewhere.rego"}); profile.CoversPolicy {
				t.Error("the Profile covers a file outside its folder")
			}
			write(dir, policy, "edited since")
			if _, after := observe(t, dir).Identity([]string{policy}); after.CoversPolicy || after.Snapshot != profile.Snapshot {
				t.Errorf("after an edit of the policy, the Profile is %+v", after)
			}
		})
	}
}

func TestProfileAsEditorsSaveIt(t *testing.T) {
	for _, layout := range cambiumtest.Layouts {
		r := shop(t, layout)
		for name, text := range r.Files {
			if strings.HasPrefix(name, cambiumtest.ProfileDir) {
				r.Files[name] = "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n")
			}
		}
		state := observe(t, r.Write(t.TempDir()))
		if err := state.CheckSource("property." + cambiumtest.Gate + ".state"); err != nil || len(state.Layers()) != 2 {
			t.Errorf("%v: %v, %q", layout, err, state.Layers())
		}
	}
}

// Were a gate missed, a policy could read the page's own word for it.
func TestGatesOfAMarkdownProfile(t *testing.T) {
	const manifest, slot = cambiumtest.ProfileDir + "/profile.md", "- `Routing And Gate Registry`: "
	r := shop(t, oldest)
	r.Files[manifest] = "~~~\n<!--\n~~~\n<!--\n~~~\n-->\n" + r.Files[manifest]
	dir := r.Write(t.TempDir())
	check(observe(t, dir).CheckSource("property." + cambiumtest.Gate + ".state"))

	for _, bound := range []string{slot + "see ", slot + "`scope.md`\n" + slot} {
		replace(r.Write(dir), manifest, slot, bound)
		_, err := cambium.Open(tree.Dir(dir), nil).Observe(t.Context())
		wantUnsupported(t, err, envelope.GovernanceInvalid, "must bind the slot Routing And Gate Registry")
	}
}

func TestGoverns(t *testing.T) {
	dir := shop(t, oldest).Write(t.TempDir())
	for _, name := range []string{cambiumtest.StandardsFile, cambiumtest.LedgerFile} {
		if !must(cambium.Governs(tree.Dir(dir))) {
			t.Errorf("a folder with %s is plain", name)
		}
		check(os.Remove(filepath.Join(dir, name)))
	}
	if must(cambium.Governs(tree.Dir(dir))) {
		t.Error("a folder with no state is governed")
	}
	linked := t.TempDir()
	check(os.Symlink(filepath.Join(dir, ".cambium"), filepath.Join(linked, ".cambium")))
	_, err := cambium.Governs(tree.Dir(linked))
	wantUnsupported(t, err, envelope.GovernanceInvalid, "is a link")
}

func TestMarkers(t *testing.T) {
	for name, text := range cambiumtest.Markers {
		t.Run(name, func(t *testing.T) {
			if strings.HasPrefix(name, "pages/") { // for whoever lists the pages to find
				wantUnsupported(t, cambium.CheckName(filepath.Base(name)), envelope.MidWrite, "staged")
				return
			}
			r := shop(t, oldest)
			dir := r.Write(t.TempDir())
			repository := cambium.Open(tree.Dir(dir), nil)
			must(repository.Observe(t.Context()))
			write(dir, name, text)
			_, err := repository.Observe(t.Context())
			wantUnsupported(t, err, envelope.MidWrite, "recover")
		})
	}
}

func TestInvalidState(t *testing.T) {
	const (
		standards, ledger, queue, progress = cambiumtest.StandardsFile, cambiumtest.LedgerFile, cambiumtest.QueueFile, cambiumtest.ProgressFile
		writes, adoptions                  = ".cambium/receipts/queue-transitions.jsonl", ".cambium/receipts/standards-adoptions.jsonl"
		toml                               = cambiumtest.ProfileDir + "/profile.toml"
	)
	edit := func(name, old, with string) func(string) { return func(dir string) { replace(dir, name, old, with) } }
	add := func(name, text string) func(string) { return func(dir string) { write(dir, name, text) } }
	remove := func(name string) func(string) { return func(dir string) { check(os.Remove(filepath.Join(dir, name))) } }
	for _, test := range []struct {
		name   string
		damage func(dir string)
		cause  string
	}{
		{"unknown schema", edit(standards, "schema_version: 2", "schema_version: 3"), `schema_version "3", and this release reads 1 and 2`},
		{"unknown ledger schema", edit(ledger, "schema_version: 2", "schema_version: 9"), `coverage_ledger.yaml has schema_version "9"`},
		{"unknown Profile schema", edit(toml, "schema_version = 1", "schema_version = 2"), "profile.toml has schema_version 2"},
		{"mixed schemas", edit(queue, "schema_version: 2", "schema_version: 1"), "disagree about schema_version"},
		{"no Standards", remove(standards), "standards_state.yaml is missing"},
		{"unapproved", edit(standards, "approved", "draft"), "approved"},
		{"unknown key", edit(standards, "status:", "revoked: yes\nstatus:"), "standards_state.yaml:3 has a top-level key"},
		{"missing key", edit(standards, "effective_date", "#"), "has no effective_date"},
		{"Profile outside", edit(standards, "profiles/shop", "profiles/../../shop"), "must select"},
		{"example Profile", edit(standards, "profiles/shop", "profiles/examples/shop"), "example Profile"},
		{"Standards edited", edit(standards, "state_revision: 1", "state_revision: 2"), "edited by hand"},
		{"adoption lost", remove(adoptions), "adoption receipt"},
		{"adoption failed", edit(adoptions, `"pass"`, `"fail"`), "did not pass"},
		{"no manifest", remove(toml), `lacks its file "profile.toml"`},
		{"other Profile ID", edit(toml, `"shop"`, `"other"`), "profile_id"},
		{"no Queue", remove(queue), "required_queue.yaml is missing"},
		{"other task", edit(progress, "task_id: task", "task_id: other"), "disagree about task_id"},
		{"other scope", edit(queue, "s1", "s2"), "disagree about scope_version"},
		{"other Standards", edit(ledger, "id: abc", "id: def"), "disagree about upstream_revision_id"},
		{"Queue edited", edit(queue, "closed", "open"), "not the Queue"},
		{"ledger edited", edit(ledger, "tier: M", "tier: L"), "no receipt vouches"},
		{"ledger with CRLF", edit(ledger, "\n", "\r\n"), "line endings"},
		{"ledger with a BOM", edit(ledger, "schema_version", "\uFEFFschema_version"), "byte order mark"},
		{"ledger not in the subset", edit(ledger, "    tier", "\ttier"), "line 12: it is indented with a tab"},
		{"writer of another role", edit(writes, `"integrator"`, `"worker"`), "no receipt vouches"},
		{"writer of another task", edit(writes, `"task"`, `"other"`), "no receipt vouches"},
		{"writer of another Queue", edit(writes, "after_required_queue", "before_required_queue"), "no receipt vouches"},
		{"no writer at all", edit(writes, "update_queue", "check_queue"), "no receipt vouches"},
		{"writer invalidated", edit(writes, `"invalidated_by":null`, `"invalidated_by":"x"`), "no receipt vouches"},
		{"torn receipt", add(".cambium/receipts/more/x.jsonl", "\n{\"receipt_id\": \""+cambiumtest.Private), "more/x.jsonl:2 is not valid JSON"},
		{"two receipts on a line", add(".cambium/receipts/x.jsonl", `{"receipt_id":"1"}{"receipt_id":"2"}`), "not valid JSON"},
		{"receipt with no ID", add(".cambium/receipts/x.jsonl", `{"result": "pass"}`), "has no receipt_id"},
		{"repeated receipt", add(".cambium/receipts/x.jsonl", `{"receipt_id": "write"}`), "repeats a receipt_id"},
		{"linked receipts", func(dir string) { check(os.Symlink(t.TempDir(), filepath.Join(dir, ".cambium/receipts/more"))) }, "is a link"},
		{"segment lost", remove(cambiumtest.SegmentFile), "missing or altered"},
		{"segment altered", edit(cambiumtest.SegmentFile, "pass", "fail"), "missing or altered"},
		{"cold folder lost", func(dir string) { check(os.RemoveAll(filepath.Join(dir, ".cambium/receipts/cold"))) }, "lacks the rows"},
		{"segment and its row altered", func(dir string) {
			before := digestOf(filepath.Join(dir, cambiumtest.SegmentFile))
			write(dir, cambiumtest.SegmentFile, "")
			replace(dir, ".cambium/receipts/cold/manifest.jsonl", before, digestOf(filepath.Join(dir, cambiumtest.SegmentFile)))
		}, "no seal receipt vouches"},
		{"seal receipt lost", remove(".cambium/receipts/seal-receipts.jsonl"), "no seal receipt vouches"},
		{"seal in an unknown phase", edit(".cambium/receipts/cold/journal.jsonl", `"begin"`, `"abort"`), "unknown phase"},
		{"correction of nothing", add(".cambium/receipts/x.jsonl", `{"receipt_id":"x","check":"evidence_invalidation","subjects":["a"]}`), "x.jsonl:1 is a correction"},
		{"stray segment", add(".cambium/receipts/cold/segments/0002.jsonl", ""), "is not listed"},
	} {
		t.Run(test.name, func(t *testing.T) {
			r := shop(t, newest)
			r.Seal(r.Batches[0].Evidence)
			dir := r.Write(t.TempDir())
			repository := cambium.Open(tree.Dir(dir), nil)
			before := must(repository.Observe(t.Context()))
			test.damage(dir)
			_, err := repository.Observe(t.Context())
			wantUnsupported(t, err, envelope.GovernanceInvalid, test.cause)
			r.Write(dir)
			if after := must(repository.Observe(t.Context())); after.Key() != before.Key() {
				t.Error("the mended state has another key")
			}
		})
	}
}

func TestStatesThatNeedNoReceipt(t *testing.T) {
	r := cambiumtest.New(t, oldest)
	r.Draft(a, "# A\n")
	dir := r.Write(t.TempDir())
	check(os.RemoveAll(filepath.Join(dir, ".cambium/receipts")))
	_, err := cambium.Open(tree.Dir(dir), nil).Observe(t.Context())
	wantUnsupported(t, err, envelope.GovernanceInvalid, "no receipt vouches")

	hash := func() string { return digestOf(filepath.Join(dir, cambiumtest.QueueFile)) }
	compiled := hash()
	replace(dir, cambiumtest.QueueFile, "queue_revision: 2\nstate_revision: 1", "queue_revision: 1\nstate_revision: 0")
	replace(dir, cambiumtest.ProgressFile, compiled+"\ninitial_queue_receipt: write", hash()+"\ninitial_queue_receipt: null")
	if _, profile := observe(t, dir).Identity(nil); !profile.Snapshot.IsZero() || profile.CoversPolicy {
		t.Errorf("with no adoption receipt, the Profile is %+v", profile)
	}

	r.Adopt()
	check(os.Remove(filepath.Join(r.Write(dir), ".cambium/receipts/standards-adoptions.jsonl")))
	_, err = cambium.Open(tree.Dir(dir), nil).Observe(t.Context())
	wantUnsupported(t, err, envelope.GovernanceInvalid, "adoption receipt")
}

// A spy is a folder whose stamps are known at once, as a settled one's are. It
// notes each read, and lets a test act before one.
type spy struct {
	tree.Dir
	mu     sync.Mutex
	reads  map[string]int
	before func(name string)
}

func (s *spy) stamp(name string) tree.Stamp {
	data, _ := os.ReadFile(filepath.Join(string(s.Dir), name)) // a folder has none
	return tree.Stamp(xxhash.Sum64(data))
}

func (s *spy) ReadDir(dir string) ([]tree.Entry, error) {
	entries, err := s.Dir.ReadDir(dir)
	for i := range entries {
		entries[i].Stamp = s.stamp(dir + "/" + entries[i].Name)
	}
	return entries, err
}

func (s *spy) ReadFile(name string, limit int64) ([]byte, tree.Stamp, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.reads[name]++; s.before != nil {
		s.before(name)
	}
	data, _, err := s.Dir.ReadFile(name, limit)
	return data, s.stamp(name), err
}

func (s *spy) take() []string {
	defer clear(s.reads)
	return slices.Sorted(maps.Keys(s.reads))
}

func TestReadsOnlyWhatChanged(t *testing.T) {
	dir := shop(t, newest).Write(t.TempDir())
	files := &spy{Dir: tree.Dir(dir), reads: map[string]int{}}
	repository := cambium.Open(files, []byte("no memo"))
	first := must(repository.Observe(t.Context()))
	if files.reads[cambiumtest.LedgerFile] != 1 {
		t.Errorf("the first observation read %v", files.reads)
	}
	files.take()

	again := cambium.Open(files, repository.Memo())
	resumed := must(again.Observe(t.Context()))
	if must(repository.Observe(t.Context())) != first || resumed.Key() != first.Key() || !bytes.Equal(again.Memo(), repository.Memo()) {
		t.Error("an unchanged state is not the same")
	}
	if err := resumed.CheckSource("property." + cambiumtest.Gate + ".state"); err != nil || len(files.reads) > 0 {
		t.Errorf("with no change: %v, after reading %v", err, files.take())
	}
	check(resumed.Load(t.Context()))
	if got := fact(resumed, dir, a, "property.last_reviewed.state"); got != "current" || !slices.Contains(files.take(), cambiumtest.LedgerFile) {
		t.Errorf("once loaded, the review is %v", got)
	}

	write(dir, ".cambium/receipts/new.jsonl", `{"receipt_id": "new"}`)
	if must(repository.Observe(t.Context())).Key() == first.Key() {
		t.Error("a new receipt leaves the key alone")
	}
	if diff := cmp.Diff([]string{".cambium/receipts/new.jsonl", cambiumtest.ProfileDir + "/profile.toml"}, files.take()); diff != "" {
		t.Error(diff)
	}
}

func TestChangeDuringTheRead(t *testing.T) {
	r := shop(t, newest)
	dir := r.Write(t.TempDir())
	files := &spy{Dir: tree.Dir(dir), reads: map[string]int{}}
	files.before = func(name string) {
		if name == cambiumtest.LedgerFile && files.reads[name] == 1 { // after the Standards were read
			r.Adopt()
			r.Write(dir)
		}
	}
	repository := cambium.Open(files, nil)
	_, err := repository.Observe(t.Context())
	wantUnsupported(t, err, envelope.MidWrite, "changed while")
	must(repository.Observe(t.Context()))

	resumed := must(cambium.Open(files, repository.Memo()).Observe(t.Context()))
	r.MarkForReview(a)
	r.Write(dir)
	wantUnsupported(t, resumed.Load(t.Context()), envelope.MidWrite, "changed while")
}
