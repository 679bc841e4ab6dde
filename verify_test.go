package retrieve_test

import (
	"bytes"
	"crypto/ed25519"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/internal/cambium/cambiumtest"
	"github.com/cambium-retrieve/retrieve/internal/git/gittest"
	"github.com/cambium-retrieve/retrieve/internal/state"
)

var externalKey = ed25519.NewKeyFromSeed(bytes.Repeat([]byte{7}, ed25519.SeedSize))

// cite returns an envelope for each chunk of a page, with no need of a sync.
func (w *workspace) cite(name, path string) []envelope.Envelope {
	w.Helper()
	var hits []adapter.Hit
	for _, o := range w.manifest(name).Objects {
		for _, span := range o.Spans {
			if o.Path == path {
				hits = append(hits, adapter.Hit{ID: span.ChunkID})
			}
		}
	}
	results, err := w.As(name).Gate(w.Context(), hits)
	w.ok(err)
	if len(results.Passages) == 0 {
		w.Fatalf("%s cannot cite %s", name, path)
	}
	return results.Passages
}

func finding(f retrieve.Finding, reason retrieve.FindingReason) string {
	return strings.TrimSpace(string(f) + " " + string(reason))
}

func (w *workspace) verify(name string, e *envelope.Envelope, trusted ...ed25519.PublicKey) string {
	w.Helper()
	v, err := w.As(name).Verify(w.Context(), e, trusted...)
	w.ok(err)
	w.equal("authentic", v.Finding != retrieve.FindingInvalid, v.Authentic)
	return finding(v.Finding, v.Reason)
}

// Spec: VER-1.
func TestVerifyFindings(t *testing.T) {
	const sick = "## Sick days\n\nSick days are not counted as leave. After three in a row, bring a note."
	deny := func(w *workspace) {
		w.edit("grants.yaml", "denies:", "denies:\n  - {to: [user:alice], paths: ["+timeOff+"]}")
	}
	remove := func(w *workspace) { w.ok(os.Remove(w.file(timeOff))) }
	for _, c := range []struct {
		want   string
		change func(*workspace)
	}{
		{"current", func(w *workspace) { w.edit(expenses, "45", "50") }},
		{"current", func(w *workspace) { w.write("eligibility.rego", w.read("eligibility.rego")+"# reviewed\n") }},
		{"stale edited", func(w *workspace) { w.edit(timeOff, "three", "seven") }},
		{"stale edited", func(w *workspace) { w.guide(timeOff, "") }},
		{"stale edited", func(w *workspace) { w.guide(timeOff, "Gone.", "note: '"+sick+"'") }},
		{"stale moved", func(w *workspace) { w.edit(timeOff, "Five", "Fifteen") }},
		{"stale edited-elsewhere", func(w *workspace) { w.edit(timeOff, "Five", "Nine") }},
		{"stale invalidated", func(w *workspace) { w.edit(timeOff, "approved", "retired") }},
		{"stale invalidated", func(w *workspace) { w.edit(timeOff, "type: guide", "") }},
		{"stale removed", remove},
		{"unverified unreadable", func(w *workspace) { remove(w); w.ok(os.Symlink("expenses.md", w.file(timeOff))) }},
		{"withheld", deny},
		{"withheld", func(w *workspace) { deny(w); w.edit(timeOff, "three", "seven") }},
		{"withheld", func(w *workspace) { deny(w); remove(w) }},
	} {
		t.Run(c.want, func(t *testing.T) {
			w := newHandbook(t).open()
			e := &w.cite("bob", timeOff)[1]
			w.equal("the passage", sick, e.Passage)
			c.change(w)
			w.equal("the finding", c.want, w.verify("alice", e))
		})
	}
}

func TestVerifyChecksWhatWasSigned(t *testing.T) {
	w := newHandbook(t)
	w.opts.Key = externalKey
	w = w.open()
	for want, change := range map[string]func(*envelope.Envelope){
		"current":                 func(*envelope.Envelope) {},
		"unverified other-corpus": func(e *envelope.Envelope) { e.Tenant = "other" },
		"stale edited":            func(e *envelope.Envelope) { e.Passage = strings.ToUpper(e.Passage) }, // under the true hash
		"stale moved":             func(e *envelope.Envelope) { e.Span.Start, e.Span.End = e.Span.Start+1e6, e.Span.End+1e6 },
		"invalid malformed":       func(e *envelope.Envelope) { e.Span.End++ },
	} {
		e := &w.cite("alice", timeOff)[0]
		change(e)
		w.ok(e.Sign(externalKey))
		w.equal("the finding", want, w.verify("alice", e))
		e.Score++
		w.equal("once altered", "invalid altered", w.verify("alice", e))
	}
}

// Spec: VER-1.
func TestVerifyAtARevision(t *testing.T) {
	w := newHandbook(t)
	commit := gittest.Commit(t, w.dir)
	w = w.open()
	e := &w.cite("alice", expenses)[0]
	for when, want := range map[retrieve.When]string{
		{}:            "current",
		{Rev: commit}: "held-then",
		{AsOf: time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)}:              "held-then",
		{Rev: commit, AsOf: time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC)}: "stale invalidated",
	} {
		s, err := w.As("alice").At(t.Context(), when)
		w.ok(err)
		v, err := s.Verify(t.Context(), e)
		w.ok(err)
		w.equal(fmt.Sprint(when), want, finding(v.Finding, v.Reason))
		w.ok(s.Close())
	}
}

func TestVerifyNoticesAChangeAfterTheSnapshot(t *testing.T) {
	w := newHandbook(t).open()
	e := &w.cite("alice", timeOff)[0]
	s, err := w.As("alice").At(t.Context(), retrieve.When{})
	w.ok(err)
	w.edit(timeOff, "Five", "Nine")
	v, err := s.Verify(t.Context(), e)
	w.ok(err)
	w.equal("the finding", "unverified changed-meanwhile", finding(v.Finding, v.Reason))
}

func TestVerifyNoticesChangedFacts(t *testing.T) {
	t.Run("in a ledger", func(t *testing.T) {
		s, repo := newShop(t, cambiumtest.Layouts[0])
		w := newWorkspace(t, s.dir).open()
		rim, hub := &w.cite("lead", rims)[0], &w.cite("mechanic", hubs)[0]
		repo.Batches[2].Hold = "blocked"
		repo.Write(w.dir)
		w.equal("the findings", []string{"stale facts-changed", "current"}, []string{w.verify("lead", rim), w.verify("lead", hub)})
	})
	t.Run("but not redacted ones", func(t *testing.T) {
		w := newHandbook(t)
		w.edit("retrieval.yaml", "facts:", "facts:\n  see: {from: frontmatter.see, type: list, default: [hr/hiring.md, a]}")
		w.edit("eligibility.rego", `input.facts.status == "approved"`, `input.facts.status == "approved"; count(input.facts.see) > 0`)
		w = w.open()
		e := &w.cite("alice", timeOff)[0]
		w.equal("what alice saw", []any{"a"}, e.Eligibility.Facts["see"])
		w.equal("the finding", "current", w.verify("olivia", e))
		w.edit("retrieval.yaml", "hr/hiring.md, a", "hr/hiring.md, a, b")
		w.equal("with one more", "stale facts-changed", w.verify("olivia", e))
	})
}

func TestOldEnvelopesSurviveAChangeOfKey(t *testing.T) {
	w := newHandbook(t)
	first := w.open()
	folder, err := state.Existing(w.opts.State)
	w.ok(err)
	w.ok(folder.Rotate())
	second := w.open()
	w.opts.Key = externalKey
	third := w.open()

	signers := []*workspace{first, second, third}
	for _, signer := range signers {
		e := &signer.cite("alice", timeOff)[0]
		for _, verifier := range signers {
			w.equal("by default", "current", verifier.verify("alice", e))
			w.equal("trusting one key", verifier == signer, verifier.verify("alice", e, verifier.PublicKey()) == "current")
		}
	}
	w.equal("a stranger's", "invalid untrusted-key", first.verify("alice", &newHandbook(t).open().cite("alice", timeOff)[0]))
}

func TestCitationsOfChangedEIPsAreFlagged(t *testing.T) {
	t.Parallel()
	w := newEIPs(t, "2026-02").open()
	cited, before := []envelope.Envelope{}, map[string]string{}
	for _, o := range w.manifest("editor").Objects {
		var hits []adapter.Hit
		for _, span := range o.Spans {
			hits = append(hits, adapter.Hit{ID: span.ChunkID})
		}
		results, err := w.As("editor").Gate(t.Context(), hits)
		w.ok(err)
		cited, before[o.Path] = append(cited, results.Passages...), w.read(o.Path)
	}
	w.swapEIPs("2026-08")
	maps.DeleteFunc(before, func(path, text string) bool { return w.read(path) == text })
	w.equal("changed pages", 10, len(before))

	auditor, findings := w.auditor("editor", retrieve.AuditOptions{}), map[string]int{}
	for _, e := range cited {
		x := w.examine(auditor, &e)
		findings[finding(x.Finding, x.Reason)]++
		if _, changed := before[e.Path]; changed == x.Pass || changed != (x.Finding == retrieve.FindingStale) {
			t.Errorf("%s:%d is %v", e.Path, e.Span.Line, x.Verdict)
		}
	}
	w.equal("the findings", []string{"current", "stale edited", "stale edited-elsewhere", "stale moved"}, slices.Sorted(maps.Keys(findings)))
	t.Log(findings)
}
