// Package rawcase holds the cases that judge an adapter with no gate in front of
// it, because the gate would hide its leaks.
//
// The judgements say nothing about relevance that a lexical, a dense and a
// hybrid engine would not all agree on.
package rawcase

import (
	"fmt"
	"math"
	"slices"

	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/conformance/internal/oracle"
	"github.com/cambium-retrieve/retrieve/conformance/internal/trial"
	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/manifest"
)

// A bench is one store, and what it should hold.
type bench struct {
	*trial.T
	home  adapter.Home
	store *trial.Handle

	want    oracle.Index
	old     *oracle.Index   // the build that may still be served, during a rebuild
	history []adapter.Batch // of this build
	builds  int

	names     map[digest.Digest]string
	described *adapter.Description
	answers   map[string][]adapter.Hit // by all that an answer may depend on
}

func newBench(t *trial.T) *bench { return newBenchAt(t, "store") }

func newBenchAt(t *trial.T, name string) *bench {
	b := &bench{T: t, home: t.Home(name), names: map[digest.Digest]string{}, answers: map[string][]adapter.Hit{}}
	b.store = b.OpenAdapter(trial.Describes, b.home)
	return b
}

func (b *bench) name(id digest.Digest) string {
	if name, ok := b.names[id]; ok {
		return trial.Quote(name)
	}
	return id.String()
}

func (b *bench) entry(e adapter.Entry) string {
	return fmt.Sprintf("%s of page %s labelled %s", b.name(e.ID), b.name(e.Object), trial.Quotes(e.Labels))
}

func sorted(s []string) []string { return slices.Sorted(slices.Values(s)) }

func (b *bench) stamp(s adapter.Stamp) string {
	if s == (adapter.Stamp{}) {
		return "the zero stamp"
	}
	return fmt.Sprintf("index %s at watermark %d", b.name(s.Index), s.Watermark)
}

func (b *bench) hits(hits []adapter.Hit) string {
	var s []string
	for _, h := range hits {
		s = append(s, fmt.Sprintf("%s (%.7g)", b.name(h.ID), h.Score))
	}
	return trial.List(s)
}

// served returns what a read with this stamp should show.
func (b *bench) served(s adapter.Stamp) oracle.Index {
	if b.old != nil && s == b.old.Stamp {
		return *b.old
	}
	return b.want
}

// audit reads the store by both routes, and blames rule for a wrong inventory.
func (b *bench) audit(rule trial.Rule) {
	b.inventory(rule, adapter.Selection{All: true})
	for _, label := range []string{red, blue} {
		b.search(adapter.Query{Text: oracle.Everywhere, Labels: []string{label}, Limit: 50})
	}
}

func (b *bench) read(s adapter.Selection) (entries []adapter.Entry, summary adapter.Summary, err error) {
	summary, err = b.store.Inventory(b.Ctx, s, func(e adapter.Entry) error {
		e.Labels = slices.Clone(e.Labels)
		entries = append(entries, e)
		return nil
	})
	b.Answered(err)
	return entries, summary, err
}

func (b *bench) inventory(rule trial.Rule, s adapter.Selection) {
	entries, summary, err := b.read(s)
	b.Succeeds(trial.Lists, "inventory", err)
	want := b.served(summary.Stamp)

	selected, unseen := want.Selected(s), map[digest.Digest]adapter.Entry{}
	for _, c := range selected {
		unseen[c.ID] = c.Entry
	}
	var missing, extra []string
	for _, e := range entries {
		if w, ok := unseen[e.ID]; ok && w.Object == e.Object && slices.Equal(sorted(w.Labels), sorted(e.Labels)) {
			delete(unseen, e.ID)
		} else {
			extra = append(extra, b.entry(e))
		}
	}
	for _, e := range unseen {
		missing = append(missing, b.entry(e))
	}
	b.Expect(rule, len(missing)+len(extra) == 0, fmt.Sprintf("an inventory of %d, each once", len(selected)),
		"an inventory of %d, which lacks %s and wrongly lists %s", len(entries), trial.List(sorted(missing)), trial.List(sorted(extra)))
	b.Expect(trial.Stamps, summary.Stamp == want.Stamp, b.stamp(want.Stamp), "inventory reports %s", b.stamp(summary.Stamp))
	b.Expect(trial.Counts, summary.Total == len(want.Chunks), fmt.Sprint("a total of ", len(want.Chunks)), "a total of %d", summary.Total)
}

func (b *bench) search(q adapter.Query) []adapter.Hit {
	asked := q
	asked.Labels = slices.Clone(q.Labels)
	result, err := b.store.Search(b.Ctx, asked)
	b.Succeeds(trial.PlainText, "the search for "+trial.Quote(q.Text), err)
	want := b.served(result.Stamp)
	b.judge(want, q, result.Hits)
	b.Expect(trial.Stamps, result.Stamp == want.Stamp, b.stamp(want.Stamp), "search reports %s", b.stamp(result.Stamp))
	return result.Hits
}

func (b *bench) judge(want oracle.Index, q adapter.Query, hits []adapter.Hit) {
	asking := fmt.Sprintf("the search for %s with labels %s and limit %d", trial.Quote(q.Text), trial.Quotes(q.Labels), q.Limit)
	visible, rank := want.Visible(q.Labels), map[digest.Digest]int{}
	var ghosts, leaks, lost []string
	for i, h := range hits {
		c, held := want.Chunks[h.ID]
		if !held || rank[h.ID] > 0 {
			ghosts = append(ghosts, b.name(h.ID))
		} else if !slices.ContainsFunc(visible, func(v adapter.Chunk) bool { return v.ID == h.ID }) {
			leaks = append(leaks, b.name(h.ID)+" labelled "+trial.Quotes(c.Labels))
		}
		rank[h.ID] = i + 1
	}
	b.Expect(trial.HitsHeld, len(ghosts) == 0, "no deleted, unknown or repeated hit", "%s returned %s", asking, trial.List(ghosts))
	b.Expect(trial.Filters, len(leaks) == 0, "no hit outside the query's labels", "%s returned %s", asking, trial.List(leaks))

	for _, c := range visible {
		if len(hits) < q.Limit && rank[c.ID] == 0 && oracle.Matches(c.Text, q.Text) {
			lost = append(lost, b.name(c.ID))
		}
	}
	b.Expect(trial.Fills, len(lost) == 0, "hits that include "+trial.List(lost), "%s returned %s", asking, b.hits(hits))

	b.Expect(trial.Orders, len(hits) <= q.Limit, fmt.Sprintf("at most %d hits", q.Limit), "%s returned %d", asking, len(hits))
	for i, h := range hits {
		follows := i == 0 || hits[i-1].Score > h.Score || hits[i-1].Score == h.Score && hits[i-1].ID.Hex() < h.ID.Hex()
		if !follows || math.IsNaN(h.Score) || math.IsInf(h.Score, 0) {
			b.Expect(trial.Orders, false, "finite scores, best first, and ties by chunk ID", "%s returned, around hit %d, %s", asking, i+1, b.hits(hits[max(i-1, 0):i+1]))
		}
	}
	// Chunks with the same words tie, so the limit must cut them by ID.
	passedOver := map[string]digest.Digest{}
	for _, c := range visible {
		words := fmt.Sprintf("%q%s", c.Headings, c.Text)
		if lower, ok := passedOver[words]; ok && rank[c.ID] > 0 {
			b.Expect(trial.Orders, false, b.name(lower)+", which has the same text and a lower ID", "%s returned %s in its place", asking, b.name(c.ID))
		} else if rank[c.ID] == 0 {
			passedOver[words] = c.ID
		}
	}
	if b.Mode == manifest.Filtered {
		b.compare(asking, q, visible, hits)
	}
}

// compare holds an answer against the last one for the same visible chunks.
func (b *bench) compare(asking string, q adapter.Query, visible []adapter.Chunk, hits []adapter.Hit) {
	key := fmt.Appendf(nil, "%q %d ", q.Text, q.Limit)
	for _, c := range visible {
		key = append(key, c.ID[:]...)
	}
	if before, ok := b.answers[string(key)]; ok && len(before)+len(hits) > 0 {
		same := slices.EqualFunc(before, hits, func(x, y adapter.Hit) bool { return x.ID == y.ID && oracle.SameScore(x.Score, y.Score) })
		b.Expect(trial.Isolates, same, "as before, when the same chunks were visible: "+b.hits(before), "%s returned %s", asking, b.hits(hits))
	}
	b.answers[string(key)] = slices.Clone(hits)
}
