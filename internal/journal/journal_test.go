package journal

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/cambium-retrieve/retrieve/attest"
	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/feed"
	"github.com/cambium-retrieve/retrieve/fixtures"
	"github.com/cambium-retrieve/retrieve/host"
	"github.com/cambium-retrieve/retrieve/internal/corpus"
	"github.com/cambium-retrieve/retrieve/internal/store"
	"github.com/cambium-retrieve/retrieve/internal/tree"
	"github.com/cambium-retrieve/retrieve/internal/view"
	"github.com/cambium-retrieve/retrieve/manifest"
)

var testKey = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))

func sign(e *attest.Entry) (*attest.Signed, error) { return e.Sign(testKey) }

// A rig is a new journal, and a handbook to issue views of.
type rig struct {
	*testing.T
	*Journal
	path, dir string
	observer  *corpus.Observer
}

func newRig(t *testing.T) *rig {
	r := &rig{T: t, path: filepath.Join(t.TempDir(), "journal.db"), dir: t.TempDir()}
	stream, err := Create(r.path)
	r.ok(errors.Join(err, os.CopyFS(r.dir, fixtures.Handbook())))
	r.Journal, r.observer = At(r.path, stream), corpus.NewObserver(tree.Dir(r.dir), nil)
	return r
}

func (r *rig) ok(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// view returns the whole handbook, with one page at this version.
func (r *rig) view(principal string, version int) *view.View {
	page := fmt.Appendf(nil, "---\ntype: guide\nstatus: approved\n---\nVersion %d\n", version)
	r.ok(os.WriteFile(filepath.Join(r.dir, "page.md"), page, 0o600))
	c, err := r.observer.Observe(r.Context(), corpus.Inputs{AsOf: "2027-01-02", Label: func(_ context.Context, paths []string) ([][]string, error) {
		return slices.Repeat([][]string{{"all"}}, len(paths)), nil
	}})
	r.ok(err)
	access := view.NewAccess(c.Labels(), []host.Rights{host.Read})
	return view.NewDeriver().Derive(view.Lens{Corpus: c, Access: access}, manifest.Header{Tenant: "acme", Mode: manifest.Filtered, Principal: principal}, nil)
}

func (r *rig) issues(j *Journal, v *view.View, want int) Position {
	r.Helper()
	at, err := j.Issue(v, time.Now(), sign)
	if err != nil || at.Watermark != want || at.ManifestID != v.ID {
		r.Fatalf("got watermark %d and %v, want %d", at.Watermark, err, want)
	}
	return at
}

func TestWatermarksCountSuccessiveManifestsAcrossProcesses(t *testing.T) {
	r := newRig(t)
	a, b, other := r.view("alice", 1), r.view("alice", 2), At(r.path, r.stream)
	first := r.issues(r.Journal, a, 1)
	r.issues(other, a, 1)
	r.issues(other, b, 2)
	if again := r.issues(r.Journal, a, 3); again.Link == first.Link {
		t.Error("a manifest that recurs has its old link")
	}
	r.issues(r.Journal, r.view("bob", 1), 1)
	for v, want := range map[*view.View]int{a: 3, b: 2, r.view("alice", 3): 0} {
		if got, err := r.Watermark(v); got != want || err != nil {
			t.Errorf("found watermark %d and %v, want %d", got, err, want)
		}
	}
}

func TestAnIssueThatCannotBeRecordedDoesNotCount(t *testing.T) {
	r := newRig(t)
	if _, err := r.Issue(r.view("alice", 1), time.Now(), func(*attest.Entry) (*attest.Signed, error) { return nil, os.ErrClosed }); !errors.Is(err, os.ErrClosed) {
		t.Error(err)
	}
	r.issues(r.Journal, r.view("alice", 2), 1)
}

func TestAnIssueThatFailedAfterItsCommitCounts(t *testing.T) {
	r := newRig(t)
	a, b := r.view("alice", 1), r.view("alice", 2)
	r.issues(r.Journal, a, 1)
	r.issues(r.Journal, a, 1)
	tick := r.path + ".tick"
	_, err := r.Issue(b, time.Now(), func(e *attest.Entry) (*attest.Signed, error) {
		r.ok(errors.Join(os.Remove(tick), os.Mkdir(tick, 0o700))) // so the commit cannot be published
		return sign(e)
	})
	if r.ok(os.Remove(tick)); err == nil {
		t.Fatal("it did not fail")
	}
	r.issues(At(r.path, r.stream), b, 2)
	r.issues(r.Journal, a, 3)
}

func TestTheGroupsOfForgottenWatermarksAreFreed(t *testing.T) {
	r := newRig(t)
	stored := func() (n int) {
		r.ok(r.db.View(func(tx *store.Tx) error { n = len(slices.Collect(tx.Keys(groups, ""))); return nil }))
		return n
	}
	r.issues(r.Journal, r.view("alice", 1), 1)
	r.issues(r.Journal, r.view("bob", 1), 1)
	one := stored()
	for _, name := range []string{"alice", "bob"} {
		v := r.view(name, 2)
		r.issues(r.Journal, v, 2)
		if got := stored(); got != one+1 {
			t.Errorf("%d groups while one of them needs the old one, want %d", got, one+1)
		}
		r.ok(r.db.Update(func(tx *store.Tx) error { forget(tx, principalKey(v)+store.Key(2)); return nil }))
	}
	if got := stored(); got != one {
		t.Errorf("%d groups, want %d", got, one)
	}
}

func TestPoolsAreSharedClosedAndFreed(t *testing.T) {
	const edits = 3 * maxItemsPerPage
	r := newRig(t)
	stored := func() (n int) {
		r.ok(r.db.View(func(tx *store.Tx) error { n = len(slices.Collect(tx.Keys(pools, ""))); return nil }))
		return n
	}
	v := r.view("alice", 1)
	r.issues(r.Journal, v, 1)
	open := stored()
	for n := 2; n <= edits; n++ {
		v = r.view("alice", n)
		r.issues(r.Journal, v, n)
	}
	if got := stored(); got != open+2 {
		t.Errorf("%d pools after %d versions of one page, want %d", got, edits, open+2)
	}
	at := Position{Watermark: edits}
	for since := 1; since < edits; since++ {
		f, err := r.Feed(v, at, since, func([]string) ([]bool, error) { return nil, nil })
		if r.ok(err); len(f.Events) != 1 || f.Events[0].Kind != feed.Replace {
			t.Errorf("since %d: %+v", since, f.Events)
		}
		r.ok(r.db.Update(func(tx *store.Tx) error { forget(tx, principalKey(v)+store.Key(since)); return nil }))
	}
	if got := stored(); got != open {
		t.Errorf("%d pools once the past is forgotten, want %d", got, open)
	}
}

// Rot in a key or a link hides a value, or brings back an old one with its checksum.
func TestLostAndOldValuesAreReported(t *testing.T) {
	for _, lost := range []bool{true, false} {
		for _, bucket := range []string{heads, meta} {
			r := newRig(t)
			first := r.view("alice", 1)
			key, old := map[string]string{heads: principalKey(first), meta: "tail"}[bucket], []byte(nil)
			r.issues(r.Journal, first, 1)
			r.ok(r.db.View(func(tx *store.Tx) error { old = slices.Clone(tx.Get(bucket, key)); return nil }))
			r.issues(r.Journal, r.view("alice", 2), 2)
			r.ok(r.db.Update(func(tx *store.Tx) error {
				if tx.Put(bucket, key, old); lost {
					tx.Delete(bucket, key)
				}
				return nil
			}))
			if at, err := r.Issue(r.view("alice", 3), time.Now(), sign); !errors.Is(err, store.ErrDamaged) {
				t.Errorf("%s, lost %v: watermark %d, %v", bucket, lost, at.Watermark, err)
			}
		}
	}
}

func TestAJournalServesOneStream(t *testing.T) {
	r := newRig(t)
	if _, err := Create(r.path); !errors.Is(err, os.ErrExist) {
		t.Errorf("starting it again: %v", err)
	}
	if _, err := At(r.path, digest.Of(nil)).NextIndex(); !errors.Is(err, store.ErrDamaged) {
		t.Errorf("under another stream: %v", err)
	}
	a, errA := r.NextIndex()
	if b, errB := r.NextIndex(); a == b || errA != nil || errB != nil {
		t.Error(a, b, errA, errB)
	}
}
