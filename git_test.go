package retrieve_test

import (
	"errors"
	"os"
	"path/filepath"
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
func newCheckout(t *testing.T) (*site, string) {
	root := t.TempDir()
	s := newSite(t, filepath.Join(root, "docs"))
	s.check(os.CopyFS(s.dir, os.DirFS("fixtures/handbook")))
	return s, gittest.Commit(t, root)
}

func (s *site) at(name string, when retrieve.When) *retrieve.Snapshot {
	s.Helper()
	snapshot, err := s.As(name).At(s.Context(), when)
	s.check(err)
	s.Cleanup(func() { s.check(snapshot.Close()) })
	return snapshot
}

func (s *site) encode(m *manifest.Manifest) string {
	data, err := m.Encode()
	s.check(err)
	return string(data)
}

func TestRevisionEqualsFolder(t *testing.T) {
	s, commit := newCheckout(t)
	plain := newSite(t, t.TempDir())
	plain.check(os.CopyFS(plain.dir, os.DirFS(s.dir)))
	want := plain.encode(plain.open().manifest("bob"))
	s.same(want, s.encode(s.open().manifest("bob")))

	s.check(os.RemoveAll(filepath.Join(s.dir, "hr")))
	s.same(4, len(s.manifest("bob").Objects))
	s.same(want, s.encode(s.at("bob", retrieve.When{Rev: commit}).Manifest()))
	out, _, _ := s.run("", "manifest", "--as", "bob", "--rev", commit[:10])
	s.same(strings.TrimSpace(want), strings.TrimSpace(out))
}

func TestRevisionOfACambiumRepository(t *testing.T) {
	s, r := newShop(t, cambiumtest.Layouts[0])
	want := s.encode(s.open().manifest("lead"))
	reviewed := gittest.Commit(t, s.dir)
	r.AcceptChange(note, "# New\n")
	gittest.Commit(t, r.Write(s.dir))
	s.write(".cambium/tmp/state-writer.lock/owner.json", "{}") // the checkout's lock is not the commit's

	s.same(want, s.encode(s.at("lead", retrieve.When{Rev: reviewed}).Manifest()))
	s.same("rims", titles(s.at("lead", retrieve.When{Rev: "HEAD"}).Manifest()))
	if out, _, status := s.run("", "diagnose", "--rev", "HEAD", note); status != 0 || !strings.Contains(out, "review-invalidated") {
		t.Errorf("status %d: %s", status, out)
	}
}

func TestCitationHeldAtItsRevision(t *testing.T) {
	s, commit := newCheckout(t)
	found, message, _ := s.run("", "search", "--as", "alice", "--sync", "--json", "-k", "1", "parental leave")
	if !strings.Contains(found, "handbook/parental-leave.md") {
		t.Fatal(found, message)
	}
	s.check(os.Remove(filepath.Join(s.dir, "handbook/parental-leave.md")))
	gittest.Commit(t, filepath.Dir(s.dir))
	before, _, _ := s.run("", "feed", "--as", "alice")

	verify := func(want string, wantStatus int, args ...string) {
		t.Helper()
		out, message, status := s.run(found, append([]string{"verify", "--as", "alice", "-"}, args...)...)
		if !strings.Contains(strings.ReplaceAll(out, " ", "-"), want) || status != wantStatus {
			t.Errorf("verify %q gives status %d: %s%s", args, status, out, message)
		}
	}
	verify("stale", 1)
	verify("stale", 1, "--rev", "HEAD")
	verify("held-then", 0, "--rev", commit)
	after, _, _ := s.run("", "feed", "--as", "alice")
	s.same(before, after)

	// Grants are read live, whatever the commit holds.
	s.write("grants.yaml", "schema: cambium-grants/v1\ntenant: acme\nprincipals: {alice: []}\ngrants: []\n")
	verify("withheld", 1, "--rev", commit)
}

func TestAsOfSetsThePolicysDate(t *testing.T) {
	s, commit := newCheckout(t)
	const lapsed = "travel-2019"
	then := time.Date(2019, 1, 1, 0, 0, 0, 0, time.UTC)
	s.same(false, strings.Contains(titles(s.open().manifest("alice")), lapsed))
	s.same(true, strings.Contains(titles(s.at("alice", retrieve.When{AsOf: then}).Manifest()), lapsed))
	out, _, _ := s.run("", "manifest", "--as", "alice", "--rev", commit, "--as-of", "2019-01-01")
	s.same(true, strings.Contains(out, lapsed))
	s.same(false, strings.Contains(titles(s.manifest("alice")), lapsed))
}

func TestRecordBindsTheWholeCorpus(t *testing.T) {
	s, commit := newCheckout(t)
	recorded := func() (last attest.Corpus) {
		_, err := s.Sync(t.Context())
		s.check(err)
		lines, _, _ := s.run("", "record", "export")
		for entry, err := range attest.ReadRecord(strings.NewReader(lines), nil, s.PublicKey()) {
			s.check(err)
			last = entry.Corpus
		}
		return last
	}
	s.open()
	clean := recorded()
	s.same([]string{commit, gittest.Run(t, s.dir, "rev-parse", "HEAD:./")}, []string{clean.Commit, clean.Tree})

	s.write("handbook/new.md", "# No rule admits this page\n")
	dirty := recorded()
	if dirty.Commit != "" || dirty.Tree != "" || dirty.Files.IsZero() || dirty.Files == clean.Files {
		t.Errorf("a dirty checkout is recorded as %+v", dirty)
	}
	commit = gittest.Commit(t, filepath.Dir(s.dir))
	committed := recorded()
	s.same([]any{commit, dirty.Files}, []any{committed.Commit, committed.Files})

	s.check(os.RemoveAll(filepath.Join(filepath.Dir(s.dir), ".git")))
	s.same(dirty, recorded())
}

func TestUnknownRevision(t *testing.T) {
	s, _ := newCheckout(t)
	if _, err := s.open().As("alice").At(t.Context(), retrieve.When{Rev: "no-such"}); !errors.As(err, new(*retrieve.InputError)) {
		t.Errorf("got %v", err)
	}
	if _, message, status := s.run("", "manifest", "--as", "alice", "--rev=--all"); status != 2 || !strings.Contains(message, "no such commit") {
		t.Errorf("status %d: %s", status, message)
	}
}
