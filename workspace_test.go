package retrieve_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/feed"
	"github.com/cambium-retrieve/retrieve/fixtures"
	"github.com/cambium-retrieve/retrieve/internal/cli"
	"github.com/cambium-retrieve/retrieve/manifest"
	"github.com/cambium-retrieve/retrieve/reference/lexical"
)

// A workspace is a folder under test, with its state, a clock, and an open
// retriever. Its methods fail the test on any error.
type workspace struct {
	testing.TB
	*retrieve.Retriever
	dir   string
	opts  retrieve.Options
	clock *atomic.Int64
}

func newWorkspace(t testing.TB, dir string) *workspace {
	w := &workspace{TB: t, dir: dir, clock: new(atomic.Int64)}
	w.clock.Store(time.Date(2027, 1, 2, 15, 0, 0, 0, time.UTC).Unix())
	w.opts = retrieve.Options{Index: lexical.Open, State: t.TempDir(), Now: func() time.Time { return time.Unix(w.clock.Load(), 0) }}
	return w
}

// newHandbook returns a copy of the handbook, not yet open.
func newHandbook(t testing.TB) *workspace {
	w := newWorkspace(t, t.TempDir())
	w.ok(os.CopyFS(w.dir, fixtures.Handbook()))
	return w
}

func syncedHandbook(t testing.TB) *workspace {
	w := newHandbook(t).open()
	w.sync()
	return w
}

// open returns w with a new retriever, as another process would have.
func (w *workspace) open() *workspace {
	w.Helper()
	opened := *w
	var err error
	opened.Retriever, err = retrieve.Open(w.Context(), w.dir, w.opts)
	w.ok(err)
	w.Cleanup(func() { w.ok(opened.Close()) })
	return &opened
}

// run runs the command on w, as lead unless args name another principal.
func (w *workspace) run(stdin string, args ...string) (stdout, stderr string, status int) {
	var out, messages strings.Builder
	env := cli.Env{Stdin: strings.NewReader(stdin), Stdout: &out, Stderr: &messages, Now: w.opts.Now}
	status = cli.Run(w.Context(), env, append([]string{"-C", w.dir, "--state", w.opts.State, "--as", "lead"}, args...))
	return out.String(), messages.String(), status
}

func (w *workspace) ok(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *workspace) equal(what string, want, got any) {
	w.Helper()
	// Left to itself, cmp visits each byte of each digest.
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.EquateComparable(digest.Digest{})); diff != "" {
		w.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func (w *workspace) refused(reason envelope.Reason, err error) {
	w.Helper()
	if e, ok := errors.AsType[*retrieve.UnsupportedError](err); !ok || e.Reason != reason {
		w.Errorf("got %v, want unsupported (%s)", err, reason)
	}
}

func (w *workspace) wait(d time.Duration) { w.clock.Add(int64(d / time.Second)) }

func (w *workspace) file(path string) string { return filepath.Join(w.dir, filepath.FromSlash(path)) }

func (w *workspace) read(path string) string {
	w.Helper()
	data, err := os.ReadFile(w.file(path))
	w.ok(err)
	return string(data)
}

func (w *workspace) write(path, content string) {
	w.Helper()
	w.ok(os.MkdirAll(filepath.Dir(w.file(path)), 0o777))
	w.ok(os.WriteFile(w.file(path), []byte(content), 0o666))
}

// guide writes a page that the handbook's policy admits.
func (w *workspace) guide(path, body string, frontmatter ...string) {
	w.Helper()
	w.write(path, "---\n"+strings.Join(append(frontmatter, "type: guide", "status: approved"), "\n")+"\n---\n\n"+body+"\n")
}

func (w *workspace) edit(path, old, replacement string) {
	w.Helper()
	content := w.read(path)
	if !strings.Contains(content, old) {
		w.Fatalf("%s has no %q", path, old)
	}
	w.write(path, strings.Replace(content, old, replacement, 1))
}

func (w *workspace) sync() retrieve.SyncReport {
	w.Helper()
	report, err := w.Sync(w.Context())
	w.ok(err)
	return report
}

func (w *workspace) manifest(name string) *manifest.Manifest {
	w.Helper()
	m, err := w.As(name).Manifest(w.Context())
	w.ok(err)
	w.ok(m.Check())
	return m
}

func (w *workspace) paths(name string) []string {
	w.Helper()
	var paths []string
	for _, o := range w.manifest(name).Objects {
		paths = append(paths, o.Path)
	}
	return paths
}

func (w *workspace) feed(name string, since int) *feed.Feed {
	w.Helper()
	f, err := w.As(name).Feed(w.Context(), since)
	w.ok(err)
	data, err := f.Encode()
	w.ok(err)
	f, err = feed.Decode(data)
	w.ok(err)
	return f
}

// kinds counts events by kind.
type kinds = map[feed.Kind]int

// events counts the feed's events across a change, and checks that they lead
// from the manifest before it to the one after.
func (w *workspace) events(name string, change func()) kinds {
	w.Helper()
	before, since := w.manifest(name), w.status(name).Watermark
	change()
	f := w.feed(name, since)
	after, err := f.Apply(before)
	w.ok(err)
	w.equal("the feed's result", w.manifest(name), after)
	counts := kinds{}
	for _, e := range f.Events {
		counts[e.Kind]++
	}
	return counts
}

func (w *workspace) status(name string) retrieve.StatusReport {
	w.Helper()
	status, err := w.As(name).Status(w.Context())
	w.ok(err)
	return status
}

// search also checks that each passage is the file's bytes, under a good signature.
func (w *workspace) search(name, query string, k int) retrieve.Results {
	w.Helper()
	results, err := w.As(name).Search(w.Context(), query, k)
	w.ok(err)
	for _, e := range results.Passages {
		w.ok(e.Verify(w.PublicKey()))
		w.equal("the passage", w.read(e.Path)[e.Span.Start:e.Span.End], e.Passage)
		w.equal("the statuses", []envelope.Status{envelope.Current, results.SnapshotStatus}, []envelope.Status{e.CitationStatus, e.SnapshotStatus})
	}
	return results
}

// finds checks the pages that a query finds, and the snapshot status.
func (w *workspace) finds(name, query string, status envelope.Status, paths ...string) retrieve.Results {
	w.Helper()
	results := w.search(name, query, 10)
	var found []string
	for _, e := range results.Passages {
		found = append(found, e.Path)
	}
	w.equal(name+"'s hits for "+query, paths, found)
	if results.SnapshotStatus != status {
		w.Errorf("%s's search for %q is %s %v, want %s", name, query, results.SnapshotStatus, results.Reasons, status)
	}
	return results
}

// outcomes returns "outcome reason" for each page that olivia finds excluded.
func (w *workspace) outcomes() map[string]string {
	w.Helper()
	report, err := w.As("olivia").Diagnose(w.Context(), "")
	w.ok(err)
	outcomes := map[string]string{}
	for _, e := range report.Objects {
		outcomes[e.Path] = string(e.Outcome) + " " + e.Reason
	}
	return outcomes
}
