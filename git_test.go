package retrieve_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/attest"
	"github.com/cambium-retrieve/retrieve/internal/cambium/cambiumtest"
	"github.com/cambium-retrieve/retrieve/internal/git/gittest"
	"github.com/cambium-retrieve/retrieve/manifest"
)

// newCheckout returns the handbook as a subfolder of a repository, and its commit.
func newCheckout(t *testing.T) (*workspace, string) {
	root := t.TempDir()
	w := newWorkspace(t, filepath.Join(root, "docs"))
	w.ok(os.CopyFS(w.dir, os.DirFS("fixtures/handbook")))
	return w, gittest.Commit(t, root)
}

func (w *workspace) at(name string, when retrieve.When) *retrieve.Snapshot {
	w.Helper()
	snapshot, err := w.As(name).At(w.Context(), when)
	w.ok(err)
	w.Cleanup(func() { w.ok(snapshot.Close()) })
	return snapshot
}

func (w *workspace) encode(m *manifest.Manifest) string {
	data, err := m.Encode()
	w.ok(err)
	return string(data)
}

// Spec: ID-2.
func TestRevisionEqualsFolder(t *testing.T) {
	w, commit := newCheckout(t)
	plain := newWorkspace(t, t.TempDir())
	plain.ok(os.CopyFS(plain.dir, os.DirFS(w.dir)))
	want := plain.encode(plain.open().manifest("bob"))
	w = w.open()
	w.equal("the checkout's manifest", want, w.encode(w.manifest("bob")))

	w.ok(os.RemoveAll(w.file("hr")))
	w.equal("the pages left", 4, len(w.manifest("bob").Objects))
	w.equal("the commit's manifest", want, w.encode(w.at("bob", retrieve.When{Rev: commit}).Manifest()))
	out, _, _ := w.run("", "manifest", "--as", "bob", "--rev", commit[:10])
	w.equal("the command's", strings.TrimSpace(want), strings.TrimSpace(out))
}

func TestRevisionOfACambiumRepository(t *testing.T) {
	w, r := newShop(t, cambiumtest.Layouts[0])
	w = w.open()
	want := w.encode(w.manifest("lead"))
	reviewed := gittest.Commit(t, w.dir)
	r.AcceptChange(note, "# New\n")
	gittest.Commit(t, r.Write(w.dir))
	w.write(".cambium/tmp/state-writer.lock/owner.json", "{}") // the checkout's lock is not the commit's

	w.equal("the reviewed commit's manifest", want, w.encode(w.at("lead", retrieve.When{Rev: reviewed}).Manifest()))
	w.equal("the pages at HEAD", "rims", titles(w.at("lead", retrieve.When{Rev: "HEAD"}).Manifest()))
	if out, _, status := w.run("", "diagnose", "--rev", "HEAD", note); status != 0 || !strings.Contains(out, "review-invalidated") {
		t.Errorf("status %d: %s", status, out)
	}
}

// Spec: FEED-1.
func TestCitationHeldAtItsRevision(t *testing.T) {
	w, commit := newCheckout(t)
	found, message, _ := w.run("", "search", "--as", "alice", "--sync", "--json", "-k", "1", "parental leave")
	if !strings.Contains(found, "handbook/parental-leave.md") {
		t.Fatal(found, message)
	}
	w.ok(os.Remove(w.file("handbook/parental-leave.md")))
	gittest.Commit(t, filepath.Dir(w.dir))
	before, _, _ := w.run("", "feed", "--as", "alice")

	verify := func(want string, wantStatus int, args ...string) {
		t.Helper()
		out, message, status := w.run(found, append([]string{"verify", "--as", "alice", "-"}, args...)...)
		if !strings.Contains(strings.ReplaceAll(out, " ", "-"), want) || status != wantStatus {
			t.Errorf("verify %q gives status %d: %s%s", args, status, out, message)
		}
	}
	verify("stale", 1)
	verify("stale", 1, "--rev", "HEAD")
	verify("held-then", 0, "--rev", commit)
	after, _, _ := w.run("", "feed", "--as", "alice")
	w.equal("the feed", before, after)

	// Grants are read live, whatever the commit holds.
	w.write("grants.yaml", "schema: cambium-grants/v1\ntenant: acme\nprincipals: {alice: []}\ngrants: []\n")
	verify("withheld", 1, "--rev", commit)
}

func TestAsOfSetsThePolicysDate(t *testing.T) {
	w, commit := newCheckout(t)
	const lapsed = "travel-2019"
	then := time.Date(2019, 1, 1, 0, 0, 0, 0, time.UTC)
	w = w.open()
	w.equal("listed now", false, strings.Contains(titles(w.manifest("alice")), lapsed))
	w.equal("listed then", true, strings.Contains(titles(w.at("alice", retrieve.When{AsOf: then}).Manifest()), lapsed))
	out, _, _ := w.run("", "manifest", "--as", "alice", "--rev", commit, "--as-of", "2019-01-01")
	w.equal("listed then by the command", true, strings.Contains(out, lapsed))
	w.equal("listed afterwards", false, strings.Contains(titles(w.manifest("alice")), lapsed))
}

// recorded syncs, and returns the corpus that the operator's record then names.
func (w *workspace) recorded() (last attest.Corpus) {
	w.sync()
	lines, _, _ := w.run("", "record", "export")
	for entry, err := range attest.ReadRecord(strings.NewReader(lines), nil, w.PublicKey()) {
		w.ok(err)
		last = entry.Corpus
	}
	return last
}

func TestRecordBindsTheWholeCorpus(t *testing.T) {
	w, commit := newCheckout(t)
	w = w.open()
	clean := w.recorded()
	w.equal("the commit and tree", []string{commit, gittest.Run(t, w.dir, "rev-parse", "HEAD:./")}, []string{clean.Commit, clean.Tree})

	w.write("handbook/new.md", "# No rule admits this page\n")
	dirty := w.recorded()
	if dirty.Commit != "" || dirty.Tree != "" || dirty.Files.IsZero() || dirty.Files == clean.Files {
		t.Errorf("a dirty checkout is recorded as %+v", dirty)
	}
	commit = gittest.Commit(t, filepath.Dir(w.dir))
	committed := w.recorded()
	w.equal("the commit and files", []any{commit, dirty.Files}, []any{committed.Commit, committed.Files})

	w.ok(os.RemoveAll(filepath.Join(filepath.Dir(w.dir), ".git")))
	w.equal("without Git", dirty, w.recorded())
}

func TestACancelledLookAtTheCheckoutIsNotKept(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("it needs a shell")
	}
	w, commit := newCheckout(t)
	w = w.open()
	git, err := exec.LookPath("git")
	w.ok(err)
	bin, path := t.TempDir(), os.Getenv("PATH")
	listing := filepath.Join(bin, "listing")
	slow := "#!/bin/sh\ncase \"$*\" in *ls-tree*) : >'" + listing + "'; exec sleep 60;; esac\nexec '" + git + "' \"$@\"\n"
	w.ok(os.WriteFile(filepath.Join(bin, "git"), []byte(slow), 0o700))
	t.Setenv("PATH", bin+":"+path)
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		for _, err := os.Stat(listing); err != nil && ctx.Err() == nil; _, err = os.Stat(listing) {
			time.Sleep(time.Millisecond)
		}
	}()
	_, err = w.Sync(ctx)
	w.ok(err) // the index had been read back
	t.Setenv("PATH", path)
	w.equal("the commit that the next sync records", commit, w.open().recorded().Commit)
}

func TestUnknownRevision(t *testing.T) {
	w, _ := newCheckout(t)
	if _, err := w.open().As("alice").At(t.Context(), retrieve.When{Rev: "no-such"}); !errors.As(err, new(*retrieve.InputError)) {
		t.Errorf("got %v", err)
	}
	if _, message, status := w.run("", "manifest", "--as", "alice", "--rev=--all"); status != 2 || !strings.Contains(message, "no such commit") {
		t.Errorf("status %d: %s", status, message)
	}
}
