package retrieve_test

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/feed"
	"github.com/cambium-retrieve/retrieve/internal/cambium/cambiumtest"
	"github.com/cambium-retrieve/retrieve/internal/git/gittest"
	"github.com/cambium-retrieve/retrieve/internal/realdata"
	"github.com/cambium-retrieve/retrieve/manifest"
)

// titles returns the names of a manifest's pages, in order.
func titles(m *manifest.Manifest) string {
	var names []string
	for _, o := range m.Objects {
		names = append(names, strings.TrimSuffix(path.Base(o.Path), ".md"))
	}
	slices.Sort(names)
	return strings.Join(names, ", ")
}

// become replaces the workspace's files with one state of the wheel shop.
func (w *workspace) become(set string) *workspace {
	w.Helper()
	from := realdata.Dir(w, "cambium/"+set)
	for _, name := range []string{".cambium", "corpus", "planning", "profiles", "grants.yaml"} {
		w.ok(os.RemoveAll(w.file(name)))
	}
	w.ok(errors.Join(os.CopyFS(w.dir, os.DirFS(from)), os.CopyFS(w.dir, os.DirFS("testdata/wheel-shop"))))
	return w
}

func TestWheelShop(t *testing.T) {
	const (
		reviewed   = "Bearing Service Procedure, Manufacturer Service Documents, Spoke Tension Basics, Wheel Truing Procedure"
		lessSource = "Bearing Service Procedure, Spoke Tension Basics, Wheel Truing Procedure"
	)
	for set, want := range map[string][2]string{
		"b2-closed": {reviewed, lessSource}, "adopted-1.1": {reviewed, lessSource},
		"b3-open-edited": {}, "b3-tombstone": {}, "planned": {}, "bounded": {},
	} {
		t.Run(set, func(t *testing.T) {
			w := newWorkspace(t, t.TempDir()).become(set).open()
			lead, mechanic := w.manifest("lead"), w.manifest("mechanic")
			w.equal("the pages", want, [2]string{titles(lead), titles(mechanic)})
			w.equal("the Profile", "worked-planning", lead.Profile.ID)
			w.equal("it covers the policy", false, lead.Profile.CoversPolicy)

			namesSource := func(o manifest.Object) bool {
				return strings.Contains(fmt.Sprint(o.Disclosure), "Manufacturer Service Documents")
			}
			w.equal("the lead sees the source", want[0] != "", slices.ContainsFunc(lead.Objects, namesSource))
			w.equal("the mechanic sees the source", false, slices.ContainsFunc(mechanic.Objects, namesSource))

			report, err := w.As("lead").Diagnose(t.Context(), "")
			w.ok(err)
			if len(report.Objects)+len(lead.Objects) < 8 {
				t.Errorf("only %d pages are explained", len(report.Objects))
			}
			for _, e := range report.Objects {
				w.equal("it is unsupported", set == "bounded", e.Outcome == "unsupported")
			}
		})
	}
}

func TestWheelShopFeeds(t *testing.T) {
	for _, test := range []struct {
		from, to       string
		lead, mechanic kinds
	}{
		{"planned", "b2-closed", kinds{feed.Add: 4}, kinds{feed.Add: 3}},
		{"b2-closed", "b3-open-edited", kinds{feed.Invalidate: 4}, kinds{feed.Invalidate: 3}},
		{"b2-closed", "b3-tombstone", kinds{feed.Invalidate: 4}, kinds{feed.Invalidate: 3}},
		{"b3-open-edited", "b3-tombstone", kinds{}, kinds{}},
		{"b2-closed", "adopted-1.1", kinds{feed.Reindex: 1}, kinds{feed.Reindex: 1}},
		{"adopted-1.1", "bounded", kinds{feed.Reindex: 1, feed.Invalidate: 4}, kinds{feed.Reindex: 1, feed.Invalidate: 3}},
	} {
		t.Run(test.from+" to "+test.to, func(t *testing.T) {
			w := newWorkspace(t, t.TempDir()).become(test.from).open()
			w.equal("the mechanic's feed", test.mechanic, w.events("mechanic", func() {
				w.equal("the lead's feed", test.lead, w.events("lead", func() { w.become(test.to) }))
			}))
		})
	}
}

func TestSecondSchemaSetsLackEvidence(t *testing.T) {
	for set, cause := range map[string]string{"valid": "standards_state.yaml is missing", "terminal-closed": "no receipt vouches"} {
		w := newWorkspace(t, realdata.Copy(t, "cambium-g2/"+set))
		w.ok(os.CopyFS(w.file("profiles/test-profile"), os.DirFS("testdata/wheel-shop/profiles/worked-planning")))
		w.write("grants.yaml", shopGrants)
		if _, message, status := w.run("", "manifest"); status != 3 || !strings.Contains(message, cause) {
			t.Errorf("%s: status %d, %s", set, status, message)
		}
	}
}

const (
	hubs, rims, note, secret = "pages/hubs.md", "pages/rims.md", "source notes/Maker.md", "source notes/secret.md"

	shopGrants = `schema: cambium-grants/v1
tenant: shop
principals: {lead: [], mechanic: []}
grants:
  - {to: ["user:lead"], paths: ["**"], fields: [sources, eligibility, trace], diagnostics: objects}
  - {to: ["user:mechanic"], paths: ["pages/**"], fields: [sources, eligibility]}
`
)

// newShop builds a repository under the starter policy. Each page has a batch of
// its own, in this order, and hubs depends on the note.
func newShop(t *testing.T, layout cambiumtest.Layout) (*workspace, *cambiumtest.Repo) {
	r := cambiumtest.New(t, layout)
	r.Files["grants.yaml"] = shopGrants
	r.Draft(note, "# Maker\n\nGrease every wheel.\n")
	r.Draft(hubs, "---\nevidence_sources:\n  - source notes/Maker\n---\n# Hubs\n\nA wheel turns on its hub.\n")
	r.Draft(rims, "# Rims\n\nA wheel ends at its rim.\n")
	for _, page := range []string{note, hubs, rims} {
		r.Review(page)
	}
	w := newWorkspace(t, r.Write(filepath.Join(t.TempDir(), "shop")))
	if _, message, status := w.run("", "init"); status != 0 || !strings.Contains(message, "must review it, and adopt") {
		t.Fatalf("init gives status %d: %s", status, message)
	}
	for _, name := range []string{"/retrieval.yaml", "/eligibility.rego"} {
		r.Files[cambiumtest.ProfileDir+name] = w.read(cambiumtest.ProfileDir + name)
	}
	r.Write(w.dir) // which adopts the policy
	return w, r
}

func TestCambiumInvalidations(t *testing.T) {
	type repo = *cambiumtest.Repo
	both, adopted := kinds{feed.Invalidate: 2}, kinds{feed.Invalidate: 2, feed.Reindex: 1}
	for _, test := range []struct {
		name   string
		change func(repo)
		want   kinds
	}{
		{"unaccepted edit", func(r repo) { r.Files[note] += "More.\n" }, both},
		{"accepted change", func(r repo) { r.AcceptChange(note, "# New\n") }, both},
		{"re-review mark", func(r repo) { r.MarkForReview(note) }, both},
		{"adoption", func(r repo) { r.Adopt(r.ReviewOf(note)) }, adopted},
		{"rollback", func(r repo) { r.RollBack(r.Batches[0], "") }, both},
		{"correction", func(r repo) { r.Correct(r.ReviewOf(note)) }, both},
		{"sealed transitive correction", func(r repo) { r.Seal(r.Correct(r.Batches[0].Evidence)) }, both},
		{"lost receipt", func(r repo) { delete(r.Receipts, r.ReviewOf(note)) }, both},
	} {
		for _, layout := range cambiumtest.Layouts {
			t.Run(test.name+", "+layout.String(), func(t *testing.T) {
				w, r := newShop(t, layout)
				w = w.open()
				before := w.manifest("lead")
				w.equal("the pages before", "Maker, hubs, rims", titles(before))
				w.equal("the policy is adopted", true, before.Standards.Adopted && before.Profile.CoversPolicy)
				w.equal("the feed", test.want, w.events("lead", func() { test.change(r); r.Write(w.dir) }))
				w.equal("the pages after", "rims", titles(w.manifest("lead")))
			})
		}
	}
}

// Spec: POL-6.
func TestCambiumRefusalRemovesNothing(t *testing.T) {
	w, r := newShop(t, cambiumtest.Layouts[2])
	w = w.open()
	w.sync()
	damage := maps.Clone(cambiumtest.Markers)
	damage[cambiumtest.QueueFile], damage[".cambium/receipts/torn.jsonl"] = "schema_version: 3\n", "{"
	for name, text := range damage {
		want := envelope.GovernanceInvalid
		if _, marker := cambiumtest.Markers[name]; marker {
			want = envelope.MidWrite
		}
		w.equal("the feed", kinds{}, w.events("mechanic", func() {
			w.write(name, text)
			_, syncErr := w.Sync(t.Context())
			results, searchErr := w.As("mechanic").Search(t.Context(), "wheel", 5)
			for _, err := range []error{syncErr, searchErr} {
				if got, ok := errors.AsType[*retrieve.UnsupportedError](err); !ok || got.Reason != want || strings.Contains(err.Error(), "hidden") {
					t.Errorf("%s gives %v; want %s", name, err, want)
				}
			}
			if _, _, status := w.run("", "manifest"); status != 3 || len(results.Passages) > 0 {
				t.Errorf("%s gives status %d, and %d passages", name, status, len(results.Passages))
			}
			if top, _, _ := strings.Cut(name, "/"); strings.HasPrefix(top, ".") {
				name = top
			}
			w.ok(os.RemoveAll(w.file(name)))
			r.Write(w.dir)
		}))
		results, err := w.As("mechanic").Search(t.Context(), "wheel", 5)
		if err != nil || len(results.Passages) != 2 || results.SnapshotStatus != envelope.Current {
			t.Fatalf("after %s: %+v, %v", name, results.Currency, err)
		}
	}
}

func TestCambiumPolicyMayNotReadCopies(t *testing.T) {
	w, r := newShop(t, cambiumtest.Layouts[0])
	const policy = cambiumtest.ProfileDir + "/retrieval.yaml"
	w.write(policy, strings.Replace(r.Files[policy], "ledger.authoring_status", "frontmatter.authoring_status", 1))
	_, message, status := w.run("", "manifest")
	if status != 2 || !strings.Contains(message, policy+":") || !strings.Contains(message, "use ledger.authoring_status") {
		t.Errorf("status %d: %s", status, message)
	}
}

func TestCambiumReferences(t *testing.T) {
	w, r := newShop(t, cambiumtest.Layouts[0])
	w = w.open()
	resolves := func() bool { return strings.Contains(titles(w.manifest("lead")), "hubs") }
	cite := func(reference string) {
		r.Draft(hubs, "---\nevidence_sources:\n  - "+reference+"\n---\n# Hubs\n")
		r.Review(hubs)
		r.Write(w.dir)
	}
	for reference, want := range map[string]bool{
		"source notes/Maker.md": true, "./source notes/Maker": true, "Maker": false, "../source notes/Maker": false, "/source notes/Maker": false,
		"[[Maker]]": true, `"[[Maker.md#Grease|the maker]]"`: true, "[[moved/Maker]]": true, "[[maker]]": false,
	} {
		if cite(reference); resolves() != want {
			t.Errorf("%s resolves: %v", reference, !want)
		}
	}

	cite("[[Maker]]")
	w.write(".obsidian/Maker.md", "")
	w.equal("it resolves beside a dot folder's", true, resolves())
	w.write("kernel/deep/Maker.md", "") // out of scope
	w.equal("it resolves beside a namesake", false, resolves())
	w.ok(os.Remove(w.file("kernel/deep/Maker.md")))
	w.equal("it resolves alone again", true, resolves())
	w.write("kernel/deep/Maker.md", "")
	cite("[[source notes/Maker]]")
	w.equal("it resolves by its path", true, resolves())
	cite("[[kernel/deep/Maker]]")
	w.equal("it resolves out of scope", false, resolves())
}

func TestCambiumHiddenRowsChangeNothing(t *testing.T) {
	w, r := newShop(t, cambiumtest.Layouts[2])
	w = w.open()
	w.sync()
	seen := func(name string) string {
		results, all := w.search(name, "wheel", 5), w.feed(name, 0)
		data, err := json.Marshal([]any{w.manifest(name), all, results}, json.Deterministic(true))
		w.ok(err)
		return string(data)
	}
	lead, mechanic := seen("lead"), seen("mechanic")
	r.Draft(secret, "# A secret wheel\n")
	r.Review(secret)
	r.Write(w.dir)
	if seen("lead") == lead {
		t.Error("the new page makes no difference to one who may read it")
	}
	w.equal("after a hidden page is added", mechanic, seen("mechanic"))
	r.MarkForReview(secret)
	delete(r.Receipts, r.ReviewOf(secret))
	r.Write(w.dir)
	w.equal("after it is withdrawn", mechanic, seen("mechanic"))
}

// An edit through another name for a state file raises no event in its folder.
func TestCambiumHardLinkedState(t *testing.T) {
	w, _ := newShop(t, cambiumtest.Layouts[0])
	alias := filepath.Join(t.TempDir(), "ledger")
	w.ok(os.Link(w.file(cambiumtest.LedgerFile), alias))
	w = w.open()
	w.equal("the pages", "Maker, hubs, rims", titles(w.manifest("lead")))
	w.ok(os.WriteFile(alias, nil, 0o644))
	if _, err := w.As("lead").Manifest(t.Context()); !errors.As(err, new(*retrieve.UnsupportedError)) {
		t.Errorf("an emptied ledger gives %v", err)
	}
}

// A new process starts from the cache, and must still see every change.
func TestCambiumAcrossProcesses(t *testing.T) {
	w, r := newShop(t, cambiumtest.Layouts[0])
	listed := func() string {
		out, message, status := w.run("", "manifest")
		if status != 0 {
			t.Fatal(message)
		}
		m, err := manifest.Decode([]byte(out))
		w.ok(err)
		return titles(m)
	}
	w.equal("at first", "Maker, hubs, rims", listed())
	w.write(rims, "# Edited\n") // with the state unchanged, so that it is loaded late
	w.equal("after an edit", "Maker, hubs", listed())
	r.Correct(r.ReviewOf(hubs))
	r.Write(w.dir)
	w.equal("after a correction", "Maker, rims", listed())
}

// Spec: POL-8, ENC-5.
func TestNoAuthorityFlowsBack(t *testing.T) {
	w, r := newShop(t, cambiumtest.Layouts[2])
	r.Draft(secret, "# Its receipt vouches for something else\n")
	r.Review(secret)
	r.Receipts[r.ReviewOf(secret)]["task_id"] = cambiumtest.Private
	gittest.Commit(t, r.Write(w.dir))
	w.write(rims, r.Files[rims]) // Git's index is now due a refresh
	before := gittest.Snapshot(t, w.dir)

	var outputs []string
	found, _, _ := w.run("", "search", "--sync", "--json", "wheel")
	for _, command := range []string{
		"init", "sync", "search wheel", "status", "manifest", "manifest --rev HEAD", "feed", "diagnose", "diagnose " + hubs,
		"diagnose --rev HEAD --as-of 2030-01-01", "record export", "record anchor", "token", "quote wheel -", "verify -", "verify --rev HEAD -", "key", "preview --new-policy " + filepath.Join(w.dir, cambiumtest.ProfileDir, "retrieval.yaml"),
	} {
		for _, format := range []string{"--json=false", "--json"} {
			out, message, status := w.run(found, append(strings.Fields(command), format)...)
			if outputs = append(outputs, out, message); status != 0 {
				t.Errorf("%s gives status %d: %s", command, status, message)
			}
		}
	}
	w.equal("the workspace", before, gittest.Snapshot(t, w.dir))

	w.ok(filepath.WalkDir(w.opts.State, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			var data []byte
			data, err = os.ReadFile(name)
			outputs = append(outputs, string(data))
		}
		return err
	}))
	all := strings.Join(outputs, "\n")
	w.equal("the receipt is named", true, strings.Contains(all, r.ReviewOf(secret)))
	w.equal("its contents are shown", false, strings.Contains(all, cambiumtest.Private))

	// No object at any depth, inside a signed payload either, can pass for a receipt.
	keys := map[string]bool{}
	for _, out := range outputs {
		for line := range strings.Lines(out) {
			collectKeys([]byte(line), keys)
		}
	}
	for key, want := range map[string]bool{
		"manifest_id": true, "events": true, "passage": true, "predicateType": true, "outcome": true,
		"receipt_id": false, "receipt_type_id": false, "result": false, "target": false,
	} {
		if keys[key] != want {
			t.Errorf("an artefact has the key %s: %v", key, keys[key])
		}
	}
}

// collectKeys notes the keys of every object in data, which need not be JSON.
func collectKeys(data []byte, keys map[string]bool) {
	var object map[string]jsontext.Value
	var items []jsontext.Value
	var payload []byte
	switch {
	case json.Unmarshal(data, &object) == nil:
		for key, value := range object {
			keys[key] = true
			collectKeys(value, keys)
		}
	case json.Unmarshal(data, &items) == nil:
		for _, item := range items {
			collectKeys(item, keys)
		}
	case json.Unmarshal(data, &payload) == nil:
		collectKeys(payload, keys)
	}
}
