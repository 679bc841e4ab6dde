package retrieve_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/feed"
	"github.com/cambium-retrieve/retrieve/internal/journal"
	"github.com/cambium-retrieve/retrieve/manifest"
)

// Spec: FEED-2, FEED-3.
func TestEachKindOfEvent(t *testing.T) {
	deny := func(w *workspace) { w.edit("grants.yaml", "[user:carl]", "[user:bob]") }
	for name, c := range map[string]struct {
		change func(w *workspace)
		want   kinds
	}{
		"nothing":            {func(*workspace) {}, nil},
		"a draft is edited":  {func(w *workspace) { w.edit("handbook/remote-work.md", "ninety", "sixty") }, nil},
		"a page is edited":   {func(w *workspace) { w.edit(hiring, "Two", "Three") }, kinds{feed.Replace: 1}},
		"a draft is passed":  {func(w *workspace) { w.edit("handbook/remote-work.md", "draft", "approved") }, kinds{feed.Add: 1}},
		"a page is renamed":  {func(w *workspace) { w.ok(os.Rename(w.file(hiring), w.file("hr/h.md"))) }, kinds{feed.Add: 1, feed.Remove: 1}},
		"a source retires":   {func(w *workspace) { w.edit(memo, "approved", "retired") }, kinds{feed.Invalidate: 2}},
		"a source goes":      {func(w *workspace) { w.ok(os.Remove(w.file(memo))) }, kinds{feed.Remove: 1, feed.Invalidate: 1}},
		"a deny":             {deny, kinds{feed.Revoke: 1}},
		"a deny and an edit": {func(w *workspace) { deny(w); w.edit(salaries, "approved", "retired") }, kinds{feed.Revoke: 1}},
		"a deny and a loss":  {func(w *workspace) { deny(w); w.ok(os.Remove(w.file(salaries))) }, kinds{feed.Revoke: 1}},
		"the scope narrows":  {func(w *workspace) { w.edit("retrieval.yaml", "README.md", hiring) }, kinds{feed.Reindex: 1, feed.Remove: 1}},
		"a source is hidden": {func(w *workspace) { w.edit("grants.yaml", `, "sources/**"`, "") }, kinds{feed.Revoke: 1, feed.Replace: 1}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newHandbook(t).open()
			w.equal("events", c.want, w.events("bob", func() { c.change(w) }))
		})
	}
}

// Spec: FEED-3.
func TestOldWatermarksRevealNoLostPath(t *testing.T) {
	w := newHandbook(t).open()
	w.manifest("bob")
	w.guide("hr/brief.md", "here and gone")
	held := w.manifest("bob")
	w.edit("grants.yaml", "bob: [staff, hr]", "bob: [staff]")
	brief := held.Objects[3].ID.String()
	for since, mentionsBrief := range []bool{false, false, true, false} {
		data, err := w.feed("bob", since).Encode()
		w.ok(err)
		w.equal(fmt.Sprint("since ", since), []bool{false, false, mentionsBrief, since == 0},
			[]bool{strings.Contains(string(data), "hr/"), strings.Contains(string(data), "counsel"), strings.Contains(string(data), brief), strings.Contains(string(data), expenses)})
	}
}

// Spec: FEED-1, FEED-2.
func TestEveryFeedLeadsToThePresent(t *testing.T) {
	t.Parallel()
	first := newHandbook(t).open()
	processes := []*workspace{first, first.open()} // they share the state, and take turns
	random := rand.New(rand.NewPCG(3, 4))
	issued := []*manifest.Manifest{nil}
	grants := first.read("grants.yaml")
	for range 60 {
		w := processes[random.IntN(2)]
		page := fmt.Sprintf("%s/p%d.md", []string{"handbook", "hr"}[random.IntN(2)], random.IntN(4))
		switch random.IntN(5) {
		case 0:
			w.ok(os.RemoveAll(w.file(page)))
		case 1:
			w.write("grants.yaml", strings.Replace(grants, "bob: [staff, hr]", "bob: "+[]string{"[staff]", "[hr]", "[staff, hr]"}[random.IntN(3)], 1))
		case 2:
			w.guide(page, "text", fmt.Sprintf("sources: hr/p%d.md", random.IntN(4)))
		default:
			w.guide(page, fmt.Sprint("text ", random.IntN(2)))
		}
		now := w.manifest("bob")
		if last := issued[len(issued)-1]; last == nil || last.ID != now.ID {
			issued = append(issued, now)
		}
		since := random.IntN(len(issued))
		f := processes[random.IntN(2)].feed("bob", since)
		got, err := f.Apply(issued[since])
		w.ok(err)
		w.equal("the result", now, got)
		w.equal("the watermark", len(issued)-1, f.Watermark)
		w.equal("from scratch", now, newWorkspace(t, w.dir).open().manifest("bob"))
	}
	_, err := first.As("bob").Feed(t.Context(), len(issued))
	if _, ok := errors.AsType[*retrieve.InputError](err); !ok {
		t.Errorf("a feed since a watermark to come: %v", err)
	}
}

func TestAWatermarkOlderThanTheJournalStartsAgain(t *testing.T) {
	t.Parallel()
	w := newHandbook(t).open()
	var kept *manifest.Manifest
	for i := range journal.Keep + 2 {
		w.guide("handbook/counter.md", fmt.Sprint(i%3)) // manifests recur, so their groups are shared
		if m := w.manifest("alice"); i == 1 {
			kept = m
		}
	}
	_, err := w.feed("alice", 2).Apply(kept)
	w.ok(err)
	f := w.feed("alice", 1)
	w.equal("the first event", feed.Event{Kind: feed.Reindex, Scope: feed.Everything}, f.Events[0])
	got, err := f.Apply(nil)
	w.ok(err)
	w.equal("the result", w.manifest("alice"), got)
}
