package retrieve_test

import (
	"bytes"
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
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/internal/cambium/cambiumtest"
	"github.com/cambium-retrieve/retrieve/internal/cli"
	"github.com/cambium-retrieve/retrieve/internal/git/gittest"
	"github.com/cambium-retrieve/retrieve/internal/realdata"
	"github.com/cambium-retrieve/retrieve/manifest"
	"github.com/cambium-retrieve/retrieve/reference/lexical"
)

// A site is a workspace with its state folder, used through the SDK and the CLI.
type site struct {
	testing.TB
	*retrieve.Retriever
	dir, state string
}

func siteClock() time.Time { return time.Date(2027, 1, 2, 15, 0, 0, 0, time.UTC) }

func newSite(t testing.TB, dir string) *site { return &site{TB: t, dir: dir, state: t.TempDir()} }

func (s *site) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) same(want, got any) {
	s.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		s.Errorf("(-want +got)\n%s", diff)
	}
}

// open opens the workspace as a long-lived process would, with a watcher.
func (s *site) open() *site {
	s.Helper()
	r, err := retrieve.Open(s.Context(), s.dir, retrieve.Options{Index: lexical.Open, State: s.state, Now: siteClock})
	s.check(err)
	s.Cleanup(func() { s.check(r.Close()) })
	s.Retriever = r
	return s
}

func (s *site) run(stdin string, args ...string) (stdout, stderr string, status int) {
	var out, messages bytes.Buffer
	env := cli.Env{Stdin: strings.NewReader(stdin), Stdout: &out, Stderr: &messages, Now: siteClock}
	status = cli.Run(s.Context(), env, append([]string{"-C", s.dir, "--state", s.state, "--as", "lead"}, args...))
	return out.String(), messages.String(), status
}

func (s *site) write(name, text string) {
	s.Helper()
	s.check(os.MkdirAll(filepath.Dir(filepath.Join(s.dir, name)), 0o755))
	s.check(os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o644))
}

func (s *site) manifest(name string) *manifest.Manifest {
	s.Helper()
	m, err := s.As(name).Manifest(s.Context())
	s.check(err)
	return m
}

// titles returns the names of a manifest's pages, in order.
func titles(m *manifest.Manifest) string {
	var names []string
	for _, o := range m.Objects {
		names = append(names, strings.TrimSuffix(path.Base(o.Path), ".md"))
	}
	slices.Sort(names)
	return strings.Join(names, ", ")
}

// events makes a change, and counts by kind the events of the feed across it.
func (s *site) events(name string, change func()) map[string]int {
	s.Helper()
	before := s.manifest(name)
	f, err := s.As(name).Feed(s.Context(), 0)
	s.check(err)
	change()
	f, err = s.As(name).Feed(s.Context(), f.Watermark)
	s.check(err)
	after, err := f.Apply(before)
	s.check(err)
	s.same(s.manifest(name).ID, after.ID)
	kinds := map[string]int{}
	for _, e := range f.Events {
		kinds[string(e.Kind)]++
	}
	return kinds
}

// become replaces the workspace's files with one state of the wheel shop.
func (s *site) become(set string) *site {
	s.Helper()
	from := realdata.Dir(s, "cambium/"+set)
	for _, name := range []string{".cambium", "corpus", "planning", "profiles", "grants.yaml"} {
		s.check(os.RemoveAll(filepath.Join(s.dir, name)))
	}
	s.check(errors.Join(os.CopyFS(s.dir, os.DirFS(from)), os.CopyFS(s.dir, os.DirFS("testdata/wheel-shop"))))
	return s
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
			s := newSite(t, t.TempDir()).become(set).open()
			lead, mechanic := s.manifest("lead"), s.manifest("mechanic")
			s.same(want, [2]string{titles(lead), titles(mechanic)})
			s.same("worked-planning", lead.Profile.ID)
			s.same(false, lead.Profile.CoversPolicy)

			namesSource := func(o manifest.Object) bool {
				return strings.Contains(fmt.Sprint(o.Disclosure), "Manufacturer Service Documents")
			}
			s.same(want[0] != "", slices.ContainsFunc(lead.Objects, namesSource))
			s.same(false, slices.ContainsFunc(mechanic.Objects, namesSource))

			report, err := s.As("lead").Diagnose(t.Context(), "")
			s.check(err)
			if len(report.Objects)+len(lead.Objects) < 8 {
				t.Errorf("only %d pages are explained", len(report.Objects))
			}
			for _, e := range report.Objects {
				s.same(set == "bounded", e.Outcome == "unsupported")
			}
		})
	}
}

func TestWheelShopFeeds(t *testing.T) {
	for _, test := range []struct {
		from, to       string
		lead, mechanic map[string]int
	}{
		{"planned", "b2-closed", map[string]int{"add": 4}, map[string]int{"add": 3}},
		{"b2-closed", "b3-open-edited", map[string]int{"invalidate": 4}, map[string]int{"invalidate": 3}},
		{"b2-closed", "b3-tombstone", map[string]int{"invalidate": 4}, map[string]int{"invalidate": 3}},
		{"b3-open-edited", "b3-tombstone", map[string]int{}, map[string]int{}},
		{"b2-closed", "adopted-1.1", map[string]int{"reindex": 1}, map[string]int{"reindex": 1}},
		{"adopted-1.1", "bounded", map[string]int{"reindex": 1, "invalidate": 4}, map[string]int{"reindex": 1, "invalidate": 3}},
	} {
		t.Run(test.from+" to "+test.to, func(t *testing.T) {
			s := newSite(t, t.TempDir()).become(test.from).open()
			s.same(test.mechanic, s.events("mechanic", func() {
				s.same(test.lead, s.events("lead", func() { s.become(test.to) }))
			}))
		})
	}
}

func TestSecondSchemaSetsLackEvidence(t *testing.T) {
	for set, cause := range map[string]string{"valid": "standards_state.yaml is missing", "terminal-closed": "no receipt vouches"} {
		s := newSite(t, realdata.Copy(t, "cambium-g2/"+set))
		s.check(os.CopyFS(filepath.Join(s.dir, "profiles/test-profile"), os.DirFS("testdata/wheel-shop/profiles/worked-planning")))
		s.write("grants.yaml", shopGrants)
		if _, message, status := s.run("", "manifest"); status != 3 || !strings.Contains(message, cause) {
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
func newShop(t *testing.T, layout cambiumtest.Layout) (*site, *cambiumtest.Repo) {
	r := cambiumtest.New(t, layout)
	r.Files["grants.yaml"] = shopGrants
	r.Draft(note, "# Maker\n\nGrease every wheel.\n")
	r.Draft(hubs, "---\nevidence_sources:\n  - source notes/Maker\n---\n# Hubs\n\nA wheel turns on its hub.\n")
	r.Draft(rims, "# Rims\n\nA wheel ends at its rim.\n")
	for _, page := range []string{note, hubs, rims} {
		r.Review(page)
	}
	s := newSite(t, r.Write(filepath.Join(t.TempDir(), "shop")))
	if _, message, status := s.run("", "init"); status != 0 || !strings.Contains(message, "must review it, and adopt") {
		t.Fatalf("init gives status %d: %s", status, message)
	}
	for _, name := range []string{"/retrieval.yaml", "/eligibility.rego"} {
		data, err := os.ReadFile(filepath.Join(s.dir, cambiumtest.ProfileDir+name))
		s.check(err)
		r.Files[cambiumtest.ProfileDir+name] = string(data)
	}
	r.Write(s.dir) // which adopts the policy
	return s, r
}

func TestCambiumInvalidations(t *testing.T) {
	type repo = *cambiumtest.Repo
	both, adopted := map[string]int{"invalidate": 2}, map[string]int{"invalidate": 2, "reindex": 1}
	for _, test := range []struct {
		name   string
		change func(repo)
		want   map[string]int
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
				s, r := newShop(t, layout)
				before := s.open().manifest("lead")
				s.same("Maker, hubs, rims", titles(before))
				s.same(true, before.Standards.Adopted && before.Profile.CoversPolicy)
				s.same(test.want, s.events("lead", func() { test.change(r); r.Write(s.dir) }))
				s.same("rims", titles(s.manifest("lead")))
			})
		}
	}
}

func TestCambiumRefusalRemovesNothing(t *testing.T) {
	s, r := newShop(t, cambiumtest.Layouts[2])
	_, err := s.open().Sync(t.Context())
	s.check(err)
	damage := maps.Clone(cambiumtest.Markers)
	damage[cambiumtest.QueueFile], damage[".cambium/receipts/torn.jsonl"] = "schema_version: 3\n", "{"
	for name, text := range damage {
		want := envelope.GovernanceInvalid
		if _, marker := cambiumtest.Markers[name]; marker {
			want = envelope.MidWrite
		}
		s.same(map[string]int{}, s.events("mechanic", func() {
			s.write(name, text)
			_, syncErr := s.Sync(t.Context())
			results, searchErr := s.As("mechanic").Search(t.Context(), "wheel", 5)
			for _, err := range []error{syncErr, searchErr} {
				if got, ok := errors.AsType[*retrieve.UnsupportedError](err); !ok || got.Reason != want || strings.Contains(err.Error(), "hidden") {
					t.Errorf("%s gives %v; want %s", name, err, want)
				}
			}
			if _, _, status := s.run("", "manifest"); status != 3 || len(results.Passages) > 0 {
				t.Errorf("%s gives status %d, and %d passages", name, status, len(results.Passages))
			}
			if top, _, _ := strings.Cut(name, "/"); strings.HasPrefix(top, ".") {
				name = top
			}
			s.check(os.RemoveAll(filepath.Join(s.dir, name)))
			r.Write(s.dir)
		}))
		results, err := s.As("mechanic").Search(t.Context(), "wheel", 5)
		if err != nil || len(results.Passages) != 2 || results.Status != envelope.Current {
			t.Fatalf("after %s: %+v, %v", name, results.Currency, err)
		}
	}
}

func TestCambiumPolicyMayNotReadCopies(t *testing.T) {
	s, r := newShop(t, cambiumtest.Layouts[0])
	const policy = cambiumtest.ProfileDir + "/retrieval.yaml"
	s.write(policy, strings.Replace(r.Files[policy], "ledger.authoring_status", "frontmatter.authoring_status", 1))
	_, message, status := s.run("", "manifest")
	if status != 2 || !strings.Contains(message, policy+":") || !strings.Contains(message, "use ledger.authoring_status") {
		t.Errorf("status %d: %s", status, message)
	}
}

func TestCambiumReferences(t *testing.T) {
	s, r := newShop(t, cambiumtest.Layouts[0])
	s.open()
	resolves := func() bool { return strings.Contains(titles(s.manifest("lead")), "hubs") }
	cite := func(reference string) {
		r.Draft(hubs, "---\nevidence_sources:\n  - "+reference+"\n---\n# Hubs\n")
		r.Review(hubs)
		r.Write(s.dir)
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
	s.write(".obsidian/Maker.md", "")
	s.same(true, resolves())
	s.write("kernel/deep/Maker.md", "") // out of scope
	s.same(false, resolves())
	s.check(os.Remove(filepath.Join(s.dir, "kernel/deep/Maker.md")))
	s.same(true, resolves())
	s.write("kernel/deep/Maker.md", "")
	cite("[[source notes/Maker]]")
	s.same(true, resolves())
	cite("[[kernel/deep/Maker]]")
	s.same(false, resolves())
}

func TestCambiumHiddenRowsChangeNothing(t *testing.T) {
	s, r := newShop(t, cambiumtest.Layouts[2])
	_, err := s.open().Sync(t.Context())
	s.check(err)
	seen := func(name string) string {
		results, err := s.As(name).Search(t.Context(), "wheel", 5)
		s.check(err)
		feed, err := s.As(name).Feed(t.Context(), 0)
		s.check(err)
		data, err := json.Marshal([]any{s.manifest(name), feed, results}, json.Deterministic(true))
		s.check(err)
		return string(data)
	}
	lead, mechanic := seen("lead"), seen("mechanic")
	r.Draft(secret, "# A secret wheel\n")
	r.Review(secret)
	r.Write(s.dir)
	if seen("lead") == lead {
		t.Error("the new page makes no difference to one who may read it")
	}
	s.same(mechanic, seen("mechanic"))
	r.MarkForReview(secret)
	delete(r.Receipts, r.ReviewOf(secret))
	r.Write(s.dir)
	s.same(mechanic, seen("mechanic"))
}

// An edit through another name for a state file raises no event in its folder.
func TestCambiumHardLinkedState(t *testing.T) {
	s, _ := newShop(t, cambiumtest.Layouts[0])
	alias := filepath.Join(t.TempDir(), "ledger")
	s.check(os.Link(filepath.Join(s.dir, cambiumtest.LedgerFile), alias))
	s.same("Maker, hubs, rims", titles(s.open().manifest("lead")))
	s.check(os.WriteFile(alias, nil, 0o644))
	if _, err := s.As("lead").Manifest(t.Context()); !errors.As(err, new(*retrieve.UnsupportedError)) {
		t.Errorf("an emptied ledger gives %v", err)
	}
}

// A new process starts from the cache, and must still see every change.
func TestCambiumAcrossProcesses(t *testing.T) {
	s, r := newShop(t, cambiumtest.Layouts[0])
	listed := func() string {
		out, message, status := s.run("", "manifest")
		if status != 0 {
			t.Fatal(message)
		}
		m, err := manifest.Decode([]byte(out))
		s.check(err)
		return titles(m)
	}
	s.same("Maker, hubs, rims", listed())
	s.write(rims, "# Edited\n") // with the state unchanged, so that it is loaded late
	s.same("Maker, hubs", listed())
	r.Correct(r.ReviewOf(hubs))
	r.Write(s.dir)
	s.same("Maker, rims", listed())
}

func TestNoAuthorityFlowsBack(t *testing.T) {
	s, r := newShop(t, cambiumtest.Layouts[2])
	r.Draft(secret, "# Its receipt vouches for something else\n")
	r.Review(secret)
	r.Receipts[r.ReviewOf(secret)]["task_id"] = cambiumtest.Private
	gittest.Commit(t, r.Write(s.dir))
	s.write(rims, r.Files[rims]) // Git's index is now due a refresh
	before := gittest.Snapshot(t, s.dir)

	var outputs []string
	found, _, _ := s.run("", "search", "--sync", "--json", "wheel")
	for _, command := range []string{
		"init", "sync", "search wheel", "status", "manifest", "manifest --rev HEAD", "feed", "diagnose", "diagnose " + hubs,
		"diagnose --rev HEAD --as-of 2030-01-01", "record export", "record anchor", "token", "quote wheel -", "verify -", "verify --rev HEAD -", "key", "preview --new-policy " + filepath.Join(s.dir, cambiumtest.ProfileDir, "retrieval.yaml"),
	} {
		for _, format := range []string{"--json=false", "--json"} {
			out, message, status := s.run(found, append(strings.Fields(command), format)...)
			if outputs = append(outputs, out, message); status != 0 {
				t.Errorf("%s gives status %d: %s", command, status, message)
			}
		}
	}
	s.same(before, gittest.Snapshot(t, s.dir))

	s.check(filepath.WalkDir(s.state, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			var data []byte
			data, err = os.ReadFile(name)
			outputs = append(outputs, string(data))
		}
		return err
	}))
	all := strings.Join(outputs, "\n")
	s.same(true, strings.Contains(all, r.ReviewOf(secret)))
	s.same(false, strings.Contains(all, cambiumtest.Private))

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
