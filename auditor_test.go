package retrieve_test

import (
	"context"
	"crypto/ed25519"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/host"
	"github.com/cambium-retrieve/retrieve/internal/git/gittest"
	"github.com/cambium-retrieve/retrieve/internal/state"
	"github.com/cambium-retrieve/retrieve/reference/lexical"
)

func (w *workspace) auditor(name string, opts retrieve.AuditOptions) *retrieve.Auditor {
	w.Helper()
	opts.Trusted, opts.Principal = []ed25519.PublicKey{w.PublicKey()}, host.Principal{Name: name}
	opts.Workspace, opts.State, opts.Now = w.dir, w.opts.State, w.opts.Now
	a, err := retrieve.NewAuditor(w.Context(), opts)
	w.ok(err)
	w.Cleanup(func() { w.ok(a.Close()) })
	return a
}

func (w *workspace) examine(a *retrieve.Auditor, e *envelope.Envelope) retrieve.Examination {
	w.Helper()
	data, err := e.Encode()
	w.ok(err)
	x, err := a.Examine(w.Context(), data)
	w.ok(err)
	return x
}

// atIssue checks e against the state folder's record.
func (w *workspace) atIssue(e *envelope.Envelope, now string, then retrieve.AtIssue) {
	w.Helper()
	folder, err := state.Existing(w.opts.State)
	w.ok(err)
	x := w.examine(w.auditor("olivia", retrieve.AuditOptions{Record: folder.Journal.Entries()}), e)
	w.equal("now", now, finding(x.Finding, x.Reason))
	w.equal("at issue", &then, x.AtIssue)
	w.equal("pass", now == "current" && then.Finding == retrieve.FindingHeldThen, x.Pass)
}

// Spec: REC-3.
func TestHeldAtIssue(t *testing.T) {
	held := func(commit string) retrieve.AtIssue {
		return retrieve.AtIssue{Finding: retrieve.FindingHeldThen, Commit: commit}
	}
	noRevision := retrieve.AtIssue{Finding: retrieve.FindingUnverified, Reason: retrieve.ReasonNoRevision}

	t.Run("at each of many commits", func(t *testing.T) {
		w := newHandbook(t).open()
		cited := map[string]*envelope.Envelope{}
		for i := range 10 { // more than stay open
			w.guide(timeOff, fmt.Sprint("You have ", i, " days."))
			commit := gittest.Commit(t, w.dir)
			cited[commit] = &w.cite("alice", timeOff)[0]
			w.wait(time.Hour)
		}
		w.ok(os.Remove(w.file(timeOff)))
		folder, err := state.Existing(w.opts.State)
		w.ok(err)
		auditor := w.auditor("olivia", retrieve.AuditOptions{Record: folder.Journal.Entries()})
		for range 2 {
			for commit, e := range cited {
				x := w.examine(auditor, e)
				w.equal("then and now", []any{held(commit), retrieve.ReasonRemoved}, []any{*x.AtIssue, x.Reason})
			}
		}
	})
	t.Run("on the envelope's date", func(t *testing.T) {
		w := newHandbook(t)
		w.edit(expenses, "2099-01-01", "2027-02-01")
		commit := gittest.Commit(t, w.dir)
		w = w.open()
		e := &w.cite("alice", expenses)[0]
		w.wait(90 * 24 * time.Hour)
		w.atIssue(e, "stale invalidated", held(commit))
		w.equal("at that revision", retrieve.FindingHeldThen, w.examine(w.auditor("alice", retrieve.AuditOptions{When: retrieve.When{Rev: "HEAD"}}), e).Finding)
	})
	t.Run("committed afterwards, or never", func(t *testing.T) {
		w := newHandbook(t).open()
		e := &w.cite("alice", timeOff)[0]
		w.atIssue(e, "current", held(""))
		commit := gittest.Commit(t, w.dir)
		w.edit(timeOff, "Five", "Nine")
		w.atIssue(e, "stale edited", noRevision)
		w.edit(timeOff, "Nine", "Five")
		w.wait(time.Hour)
		w.sync()
		w.edit(timeOff, "Five", "Nine")
		w.atIssue(e, "stale edited", held(commit))
		w.ok(os.RemoveAll(w.file(".git")))
		w.atIssue(e, "stale edited", noRevision)
	})
	t.Run("after a hidden source was renewed", func(t *testing.T) {
		w := newHandbook(t)
		w.edit(memo, "type: source-note", "type: policy\nreview_by: 2027-02-01")
		gittest.Commit(t, w.dir)
		w = w.open()
		watermark := w.cite("alice", leave)[0].Watermark
		w.edit(memo, "2027-02-01", "2099-01-01")
		renewed := gittest.Commit(t, w.dir)
		w.wait(90 * 24 * time.Hour)
		unsynced := &w.cite("alice", leave)[0]
		w.wait(time.Hour)
		w.sync()
		synced := &w.cite("alice", leave)[0]
		w.equal("the watermark", watermark, synced.Watermark)
		w.atIssue(unsynced, "current", noRevision)
		w.atIssue(synced, "current", held(renewed))
	})
	t.Run("after an uncommitted change to what pages inherit", func(t *testing.T) {
		w := newHandbook(t)
		w.edit("retrieval.yaml", "facts:\n", "facts:\n  withheld: {from: hugo.draft, type: bool, default: false}\n")
		w.ok(os.WriteFile(w.file("hugo.toml"), []byte("cascade.draft = true"), 0o600))
		gittest.Commit(t, w.dir)
		w = w.open()
		w.sync()
		w.edit("hugo.toml", "true", "false")
		w.wait(48 * time.Hour)
		w.sync()
		folder, err := state.Existing(w.opts.State)
		w.ok(err)
		var commit string
		for entry, err := range folder.Journal.Entries() {
			w.ok(err)
			commit = entry.Corpus.Commit
		}
		w.equal("the last entry's commit", "", commit)
	})
	t.Run("signed falsely", func(t *testing.T) {
		w := newHandbook(t)
		w.opts.Key = externalKey
		commit := gittest.Commit(t, w.dir)
		w = w.open()
		e := w.cite("alice", timeOff)[0]
		w.edit(timeOff, "Five", "Nine")
		later := w.cite("alice", timeOff)[0]
		later.ManifestID, later.Watermark = e.ManifestID, e.Watermark
		w.ok(later.Sign(externalKey))
		w.edit(expenses, "45", "50")
		w.atIssue(&later, "current", retrieve.AtIssue{Finding: retrieve.FindingStale, Reason: retrieve.ReasonEdited, Commit: commit})
		later.Watermark += 5
		w.ok(later.Sign(externalKey))
		w.atIssue(&later, "current", retrieve.AtIssue{Finding: retrieve.FindingUnverified, Reason: retrieve.ReasonNotRecorded})
	})
}

func TestExcerptsHoldOnlyTheBody(t *testing.T) {
	w := newHandbook(t)
	long := strings.Repeat("é€", 100)
	w.guide(timeOff, "# A\n\nFirst of all.\n\n# B\n\nAsk for sixteen weeks.\n\n# CC\n\n"+long, "secret: hidden")
	w = w.open()
	cited := w.cite("alice", timeOff)
	w.edit(timeOff, "sixteen", "twenty")
	auditor := w.auditor("alice", retrieve.AuditOptions{Locate: true})
	want := &retrieve.Excerpt{Before: "# A\n\nFirst of all.\n\n", Text: "# B\n\nAsk for twenty weeks.", After: "\n\n# CC\n\n" + long[:232]}
	w.equal("the excerpt", want, w.examine(auditor, &cited[1]).Excerpt)
	w.equal("the first", "", w.examine(auditor, &cited[0]).Excerpt.Before)
}

func TestAnAuditWritesNothing(t *testing.T) {
	w := newHandbook(t).open()
	e := &w.cite("alice", timeOff)[0]
	clone := *w
	clone.dir, clone.opts.State = newHandbook(t).dir, ""
	home := t.TempDir()
	t.Setenv("XDG_STATE_HOME", home)
	for _, w := range []*workspace{w, &clone} {
		written := func() []any {
			return []any{gittest.Snapshot(t, w.dir), gittest.Snapshot(t, w.StateDir()), gittest.Snapshot(t, home)}
		}
		before := written()
		w.equal("the finding", retrieve.FindingCurrent, w.examine(w.auditor("olivia", retrieve.AuditOptions{}), e).Finding)
		w.equal("the files", before, written())
	}
}

func ExampleAuditor() {
	ctx := context.Background()
	dir := "fixtures/handbook"
	private, _ := os.MkdirTemp("", "state")
	defer os.RemoveAll(private)
	r, err := retrieve.Open(ctx, dir, retrieve.Options{Index: lexical.Open, State: private})
	if err != nil {
		panic(err)
	}
	defer r.Close()
	_, _ = r.Sync(ctx)
	results, _ := r.As("bob").Search(ctx, "salary bands", 1)
	logged, _ := results.Passages[0].Encode()

	for _, name := range []string{"olivia", "alice"} {
		auditor, err := retrieve.NewAuditor(ctx, retrieve.AuditOptions{
			Trusted: []ed25519.PublicKey{r.PublicKey()}, Workspace: dir, Principal: host.Principal{Name: name},
		})
		if err != nil {
			panic(err)
		}
		x, _ := auditor.Examine(ctx, logged)
		fmt.Printf("%s: %s %q\n", name, x.Finding, x.Path)
		_ = auditor.Close()
	}
	// Output:
	// olivia: current "hr/salary-bands.md"
	// alice: withheld ""
}
