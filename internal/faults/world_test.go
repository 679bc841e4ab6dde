//go:build linux

package faults

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"hash/crc32"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/fixtures"
	"github.com/cambium-retrieve/retrieve/manifest"
	"github.com/cambium-retrieve/retrieve/reference/lexical"
)

var (
	full   = flag.Bool("full", false, "run every case of each sweep, and inputs just below the largest limits")
	racing bool // the race detector is on

	principals = []string{"alice", "bob", "mallory", "rita"}
	today      = time.Date(2027, 1, 2, 15, 0, 0, 0, time.UTC)

	// Two versions of one workspace, which TestMain writes and nothing changes.
	before, after edition
)

// sampled reports whether this run takes a case, of which the default takes
// about one in n.
func sampled(n uint32, name ...any) bool {
	if racing {
		n *= 3
	}
	return *full || crc32.ChecksumIEEE(fmt.Append(nil, name...))%n == 0
}

// An edition is a workspace at a time.
type edition struct {
	Dir string
	Now time.Time
}

func guide(body string) string { return "---\ntype: guide\nstatus: approved\n---\n\n" + body + "\n" }

// pages returns what a version adds to the handbook. From one to the other, pages
// are edited, shortened, added, removed, withdrawn, moved out of alice's sight
// and denied to bob. rita only loses a page, so no stray hit can warn her that
// the index has moved on.
func pages(second bool) map[string]string {
	files := map[string]string{
		"handbook/same.md":      guide("A walrus stays."),
		"handbook/due.md":       "---\ntype: policy\nstatus: approved\nreview_by: 2027-01-03\n---\nA walrus falls due.\n",
		"handbook/edited.md":    guide("# One\n\nA walrus swims.\n\n# Two\n\nA walrus dives.\n\n# Three\n\nA walrus sleeps."),
		"handbook/withdrawn.md": guide("A walrus is withdrawn."),
		"handbook/removed.md":   guide("A walrus leaves."),
		"handbook/moved.md":     guide("A walrus becomes a secret."),
		"hr/secret.md":          guide("A walrus earns little."),
		"hr/denied.md":          guide("A walrus is dismissed."),
	}
	grants, _ := fs.ReadFile(fixtures.Handbook(), "grants.yaml")
	files["grants.yaml"] = strings.NewReplacer(
		"\n  mallory:", "\n  rita: []\n  mallory:",
		"\ngrants:\n", "\ngrants:\n  - {to: [user:rita], paths: [handbook/same.md, handbook/removed.md]}\n",
	).Replace(string(grants))
	if second {
		files["grants.yaml"] += "  - {to: [user:bob], paths: [hr/denied.md]}\n"
		files["handbook/edited.md"] = guide("# One\n\nA walrus swims.\n\n# Two\n\nA walrus floats.")
		files["handbook/withdrawn.md"] = strings.Replace(files["handbook/withdrawn.md"], "approved", "draft", 1)
		files["handbook/added.md"], files["hr/secret.md"] = guide("A walrus arrives."), guide("A walrus earns much.")
		files["hr/moved.md"] = files["handbook/moved.md"]
		delete(files, "handbook/moved.md")
		delete(files, "handbook/removed.md")
	}
	return files
}

func writeFiles(dir string, files map[string]string) (err error) {
	for name, content := range files {
		name = filepath.Join(dir, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(content), 0o600))
	}
	return err
}

func (e edition) write(second bool) error {
	return errors.Join(os.CopyFS(e.Dir, fixtures.Handbook()), writeFiles(e.Dir, pages(second)))
}

func (e edition) options(state string) retrieve.Options {
	return retrieve.Options{Index: lexical.Open, State: state, Now: func() time.Time { return e.Now }}
}

// An answer is what one principal was told.
type answer struct {
	Edition   edition
	Principal string
	Stream    digest.Digest
	retrieve.Currency
	Hits     []string
	Scores   []float64
	manifest *manifest.Manifest
}

// ask has every principal search for all that they can find.
func ask(ctx context.Context, r *retrieve.Retriever, e edition) (answers []answer, err error) {
	for _, name := range principals {
		caller := r.As(name)
		f, err := caller.Feed(ctx, 0)
		if err != nil {
			return answers, err
		}
		m, err := f.Apply(nil)
		if err != nil {
			return answers, err
		}
		results, err := caller.Search(ctx, "walrus", 50)
		if err != nil {
			return answers, err
		}
		a := answer{Edition: e, Principal: name, Stream: f.Stream, Currency: results.Currency, manifest: m}
		for _, p := range results.Passages {
			a.Hits, a.Scores = append(a.Hits, p.Path+": "+p.Passage), append(a.Scores, p.Score)
		}
		answers = append(answers, a)
	}
	return answers, nil
}

var (
	oracles   sync.Map // edition → func() ([]answer, error)
	manifests sync.Map // ID → each manifest that an oracle gave
)

// A world is a state folder under test, and all that was ever issued from it.
type world struct {
	*testing.T
	state  string
	issued map[position]digest.Digest
}

type position struct {
	stream    digest.Digest
	principal string
	watermark int
}

func newWorld(t *testing.T) *world {
	return &world{t, filepath.Join(t.TempDir(), "state"), map[position]digest.Digest{}}
}

// syncedWorld has been current at each edition in turn.
func syncedWorld(t *testing.T, editions ...edition) *world {
	w := newWorld(t)
	for _, e := range editions {
		w.converges(e)
	}
	return w
}

// clone returns a copy of w for t.
func (w *world) clone(t *testing.T) *world {
	c := newWorld(t)
	c.issued = maps.Clone(w.issued)
	if _, err := os.Stat(w.state); err == nil {
		c.ok(os.CopyFS(c.state, os.DirFS(w.state)))
	}
	return c
}

func (w *world) ok(errs ...error) {
	w.Helper()
	if err := errors.Join(errs...); err != nil {
		w.Fatal(err)
	}
}

// with opens the edition as a new process would, and closes it after use.
func (w *world) with(e edition, use func(*retrieve.Retriever) error) error {
	r, err := retrieve.Open(w.Context(), e.Dir, e.options(w.state))
	if err != nil {
		return err
	}
	defer r.Close()
	return use(r)
}

// oracle returns what a fresh build tells a principal.
func (w *world) oracle(e edition, principal string) answer {
	build, _ := oracles.LoadOrStore(fmt.Sprint(e), sync.OnceValues(func() (answers []answer, err error) {
		err = newWorld(w.T).with(e, func(r *retrieve.Retriever) error {
			if _, err = r.Sync(w.Context()); err == nil {
				answers, err = ask(w.Context(), r, e)
			}
			return err
		})
		for _, a := range answers {
			manifests.Store(a.ManifestID, a.manifest)
			if a.SnapshotStatus != envelope.Current || (len(a.Hits) == 0) != (a.Principal == "mallory") {
				err = fmt.Errorf("a fresh build gives %+v", a)
			}
		}
		return answers, err
	}))
	answers, err := build.(func() ([]answer, error))()
	w.ok(err)
	return answers[slices.Index(principals, principal)]
}

// judge checks what must hold after any fault. Each list of answers is in the
// order in which it was given; the lists may have overlapped in time.
func (w *world) judge(lists ...[]answer) {
	w.Helper()
	earlier := slices.Collect(maps.Keys(w.issued))
	for _, answers := range lists {
		seen := slices.Clone(earlier)
		for _, a := range answers {
			want, at := w.oracle(a.Edition, a.Principal), position{a.Stream, a.Principal, a.Watermark}
			if a.ManifestID != want.ManifestID || slices.ContainsFunc(a.Hits, func(hit string) bool { return !slices.Contains(want.Hits, hit) }) {
				w.Errorf("a leak or a wrong view:\n got %+v\nwant %+v", a, want)
			}
			if a.SnapshotStatus == envelope.Current && (!slices.Equal(a.Hits, want.Hits) || !slices.Equal(a.Scores, want.Scores)) {
				w.Errorf("falsely current:\n got %+v\nwant %+v", a, want)
			}
			if id, ok := w.issued[at]; ok && id != a.ManifestID {
				w.Errorf("%s's watermark %d names two manifests", a.Principal, a.Watermark)
			}
			if slices.ContainsFunc(seen, func(p position) bool {
				return p.stream == at.stream && p.principal == at.principal && p.watermark > at.watermark
			}) {
				w.Errorf("%s's watermark went back to %d", a.Principal, a.Watermark)
			}
			w.issued[at], seen = a.ManifestID, append(seen, at)
		}
	}
}

// question judges what r answers, until its first error. A status that is asked
// for alone has no hits to go by, and must be as true as a search's.
func (w *world) question(r *retrieve.Retriever, e edition) ([]answer, error) {
	w.Helper()
	alone, err := r.As("alice").Status(w.Context())
	if err != nil {
		return nil, err
	}
	answers, err := ask(w.Context(), r, e)
	if len(answers) > 0 {
		first := answers[0]
		first.Currency = alone.Currency
		w.judge([]answer{first})
	}
	w.judge(answers)
	return answers, err
}

// holds judges a new process's answers at an edition.
func (w *world) holds(e edition) (answers []answer) {
	w.Helper()
	w.ok(w.with(e, func(r *retrieve.Retriever) (err error) {
		answers, err = w.question(r, e)
		return err
	}))
	return answers
}

// resync checks that one sync makes everyone current, and that a feed leads each
// from their first manifest to the present one.
func (w *world) resync(r *retrieve.Retriever, e edition) error {
	w.Helper()
	if _, err := r.Sync(w.Context()); err != nil {
		return err
	}
	answers, err := w.question(r, e)
	for _, a := range answers {
		if a.SnapshotStatus != envelope.Current {
			w.Errorf("after a sync %s is %s %v", a.Principal, a.SnapshotStatus, a.Reasons)
		}
		if first, ok := manifests.Load(w.issued[position{a.Stream, a.Principal, 1}]); ok {
			f, err := r.As(a.Principal).Feed(w.Context(), 1)
			if err != nil {
				return err
			}
			if m, err := f.Apply(first.(*manifest.Manifest)); err != nil || m.ID != a.ManifestID {
				w.Errorf("%s's feed does not lead to the present: %v", a.Principal, err)
			}
		}
	}
	return err
}

// converges is resync in a new process.
func (w *world) converges(e edition) {
	w.Helper()
	w.ok(w.with(e, func(r *retrieve.Retriever) error { return w.resync(r, e) }))
}

// survives judges the state at both editions, since a half-applied change is most
// dangerous once it is taken back, and then has it converge on one.
func (w *world) survives(e edition) {
	w.Helper()
	w.holds(after)
	w.holds(before)
	w.converges(e)
}
