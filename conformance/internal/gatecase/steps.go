package gatecase

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/conformance/internal/oracle"
	"github.com/cambium-retrieve/retrieve/conformance/internal/trial"
	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/manifest"
)

type step = trial.Step[*bench]

func newStep(text string, do func(*bench)) step { return step{Text: text, Do: do} }

// syncing also counts the store for itself, because the gate's word is on trial too.
func syncing(text string, sync func(*retrieve.Retriever, context.Context) (retrieve.SyncReport, error)) step {
	return newStep(text, func(b *bench) {
		_, err := sync(b.retriever, b.Ctx)
		b.Succeeds(trial.Converges, "the sync", err)
		synced := b.now.Clone()
		b.synced, b.unsure, b.expired = &synced, false, false

		want, got := 0, 0
		for path, p := range b.now.Pages {
			if b.now.Outcome(path) == "eligible" && (b.Mode == manifest.Filtered || b.now.May(alice, "read", path)) {
				want += len(p.Sections)
			}
		}
		_, err = b.index.Inventory(b.Ctx, adapter.Selection{All: true}, func(adapter.Entry) error { got++; return nil })
		b.Succeeds(trial.Converges, "inventory", err)
		b.Expect(trial.Converges, got == want, fmt.Sprint(want, " chunks in the store"), "%d", got)
	})
}

var (
	sync     = syncing("sync", (*retrieve.Retriever).Sync)
	fullSync = syncing("sync with a full read-back", (*retrieve.Retriever).FullSync)
	ask      = askAs(alice)
)

func askAs(name string) step { return search(name, oracle.Everywhere, 50) }

func search(name, query string, k int) step {
	text := fmt.Sprintf("as %q, search for %q with k %d, and fetch the manifest and the feed", name, query, k)
	return newStep(text, func(b *bench) { b.ask(name, query, k) })
}

// unseen takes steps that alice may know nothing of, between two searches of hers.
func unseen(steps ...step) step {
	return newStep(trial.Within("between two searches as alice", steps), func(b *bench) {
		before := b.ask(alice, "otter", 50)
		for _, s := range steps {
			s.Do(b)
		}
		if after := b.ask(alice, "otter", 50); len(before.Passages) > 0 {
			b.judgeSameness(before, after)
		}
	})
}

func diagnose(name string) step {
	return newStep("diagnose as "+name, func(b *bench) { b.judgeDiagnostics(name) })
}

func verify(name string) step {
	return newStep("verify every envelope so far as "+name, func(b *bench) { b.judgeCitations(name) })
}

func write(path string, sections ...string) step {
	return newStep(fmt.Sprintf("write %s with the sections %s", path, trial.Quotes(sections)), func(b *bench) { b.save(path, page(sections...)) })
}

func edit(path, text string, change func(*oracle.Page)) step {
	return newStep(fmt.Sprintf("in %s, %s", path, text), func(b *bench) {
		if p, exists := b.now.Pages[path]; exists {
			change(&p)
			b.save(path, p)
		}
	})
}

func status(path, value string) step {
	return edit(path, fmt.Sprintf("set the status %q", value), func(p *oracle.Page) { p.Status = value })
}

func due(path, date string) step {
	return edit(path, "set review_by "+date, func(p *oracle.Page) { p.ReviewBy = date })
}

func cite(path string, sources ...string) step {
	return edit(path, "set the sources "+trial.Quotes(sources), func(p *oracle.Page) { p.Sources = sources })
}

func saveAs(path, newline string, bom bool) step {
	return edit(path, fmt.Sprintf("end lines with %q, and have a byte order mark: %t", newline, bom), func(p *oracle.Page) { p.Newline, p.BOM = newline, bom })
}

func remove(path string) step { return newStep("delete "+path, func(b *bench) { b.remove(path) }) }

// swap is a rename if only one of the paths has a page.
func swap(one, other string) step {
	return newStep(fmt.Sprintf("swap the paths %s and %s", one, other), func(b *bench) {
		before := b.now.Clone().Pages
		for from, to := range map[string]string{one: other, other: one} {
			if p, exists := before[from]; exists {
				b.save(to, p)
			} else {
				b.remove(to)
			}
		}
	})
}

func permit(text string, change func(*oracle.World)) step {
	return newStep(text, func(b *bench) {
		change(&b.now.World)
		b.writeGrants()
	})
}

func grant(subject, path string, rights ...string) step {
	return permit(fmt.Sprintf("grant %s %q on %s", subject, rights, path), func(w *oracle.World) { w.Grant(subject, path, rights...) })
}

func deny(subject, path string) step {
	return permit(fmt.Sprintf("deny %s on %s", subject, path), func(w *oracle.World) { w.Deny(subject, path) })
}

func withdraw(subject, path string) step {
	return permit(fmt.Sprintf("withdraw the rules for %s on %s", subject, path), func(w *oracle.World) { w.Withdraw(subject, path) })
}

func member(name string, groups ...string) step {
	return permit(fmt.Sprintf("make %s a member of %q only", name, groups), func(w *oracle.World) { w.Principals[name] = groups })
}

func bound(path string) step {
	return permit("make "+path+" the boundary", func(w *oracle.World) { w.Bound("public-docs", oracle.NewAccess(path, "sources")) })
}

var expireAtMidnight = permit("make the Host's evidence expire at midnight", func(w *oracle.World) {
	w.ExpiresAt = time.Date(2030, 1, 2, 0, 0, 0, 0, time.UTC)
})

func (b *bench) wait(d time.Duration) {
	b.clock = b.clock.Add(d)
	b.now.Date = b.clock.Format(time.DateOnly)
}

var (
	passMidnight = newStep("let two minutes pass, and midnight", func(b *bench) { b.wait(2 * time.Minute) })
	passYear     = newStep("let a year pass", func(b *bench) {
		b.wait(365 * 24 * time.Hour)
		b.expired = true
	})
	editPolicy = newStep("edit the policy", func(b *bench) {
		b.now.Policy++
		b.writePolicy()
	})
	restart       = newStep("restart the retriever", func(b *bench) { b.restart(func() {}) })
	withoutRecord = newStep("restart with no conformance records", func(b *bench) { b.restart(func() { b.recorded = false }) })
)

var loseState = newStep("move the workspace, and lose the state folder", func(b *bench) {
	b.restart(func() {
		old := b.path("")
		b.moves++
		b.Must(os.Rename(old, b.path("")))
	})
	b.synced, b.cited = nil, nil
	for _, a := range b.told {
		a.watermark = 0 // of a stream that has ended
	}
})

var syncWhileAway = newStep("sync while the workspace is out of reach", func(b *bench) {
	away := filepath.Join(b.Dir, "away")
	b.Must(os.Rename(b.path(""), away))
	_, err := b.retriever.Sync(b.Ctx)
	b.Must(os.Rename(away, b.path("")))
	b.Answered(err)
	b.Expect(trial.Publishes, err != nil, "the sync to fail", "it took the workspace as empty")
})

var linkOutside = newStep("link docs/outside.md to a page outside the workspace", func(b *bench) {
	file, _ := page("walnut").Render()
	outside := filepath.Join(b.Dir, "outside.md")
	b.Must(os.WriteFile(outside, []byte(file), 0o600))
	if err := os.Symlink(outside, b.path("docs/outside.md")); runtime.GOOS != "windows" { // where it takes a privilege
		b.Must(err)
	}
})

var lookForReceipts = newStep("take alice's results, envelopes, manifest, feed and attestation", func(b *bench) {
	caller := b.retriever.As(alice)
	results, searchErr := caller.Search(b.Ctx, oracle.Everywhere, 5)
	m, manifestErr := caller.Manifest(b.Ctx)
	f, feedErr := caller.Feed(b.Ctx, 0)
	status, statusErr := caller.Status(b.Ctx)
	b.Succeeds(trial.Converges, "the calls", errors.Join(searchErr, manifestErr, feedErr, statusErr))
	b.Expect(trial.Converges, len(results.Passages) > 0 && status.Attestation != nil, "passages and an attestation to look at", "%s", results.SnapshotStatus)
	for _, artefact := range []any{results, results.Passages[0], m, f, status, status.Attestation} {
		var members map[string]any
		data, err := json.Marshal(artefact)
		b.Must(errors.Join(err, json.Unmarshal(data, &members)))
		for _, name := range []string{"receipt_id", "receipt_type_id", "result", "target"} {
			_, has := members[name]
			b.Expect(trial.NoReceipt, !has, "no top-level "+name, "a %T with one", artefact)
		}
	}
})

// leavesWorkspace takes steps that must write nothing there.
func leavesWorkspace(steps ...step) step {
	return newStep(trial.Within("with the workspace's files under watch", steps), func(b *bench) {
		before := b.files()
		for _, s := range steps {
			s.Do(b)
		}
		after := b.files()
		b.Expect(trial.Publishes, slices.Equal(before, after), "the files "+trial.List(before), "%s", trial.List(after))
	})
}

func (b *bench) files() (files []string) {
	b.Must(fs.WalkDir(os.DirFS(b.path("")), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(b.path(name))
		files = append(files, name+" "+digest.Of(data).Hex()[:8])
		return err
	}))
	return files
}

// history returns the random steps of a seed, each change followed by a search.
func history(seed uint64, names ...string) []step {
	const leaf = "docs/deep/new.md" // only it has sources, so there is no cycle
	r := rand.New(rand.NewPCG(seed, 0))
	one := func(from ...string) string { return from[r.IntN(len(from))] }
	steps := []step{sync, ask, write(leaf, "walnut"), ask}
	for len(steps) < 34 {
		path, subject, folder := one(zoo, band, leaf, pay), one("user:alice", "user:bob", "group:staff", "group:hr"), one("docs", "docs/deep", "hr", zoo)
		steps = append(steps, []step{
			write(path, []string{one(oracle.Nouns...), one(oracle.Nouns...), "otter"}[r.IntN(3):]...),
			remove(path),
			swap(zoo, one(band, pay)),
			status(path, one("approved", "draft", "retired")),
			cite(leaf, one(zoo, pay)),
			grant(subject, folder, "read", one("sources", "eligibility")),
			deny(subject, folder),
			withdraw(subject, folder),
			member(one(alice, "bob"), one("staff", "hr")),
			restart,
		}[r.IntN(10)])
		if r.IntN(2) == 0 {
			steps = append(steps, sync)
		}
		steps = append(steps, askAs(one(names...)))
	}
	return append(steps, verify(alice))
}
