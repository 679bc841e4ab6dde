package lexical

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/internal/realdata"
)

// A model is an index done the slow and obvious way, for words that are their
// own terms.
type model map[digest.Digest]adapter.Chunk

func (m model) visible(labels []string) (chunks []adapter.Chunk) {
	for _, c := range m {
		if slices.ContainsFunc(c.Labels, func(label string) bool { return slices.Contains(labels, label) }) {
			chunks = append(chunks, c)
		}
	}
	return chunks
}

// scores returns the score of every match, with the given formula for one term.
func (m model) scores(q adapter.Query, formula func(chunks, holders, total, frequency, length int) float64) (hits []adapter.Hit) {
	chunks, total := m.visible(q.Labels), 0
	for _, c := range chunks {
		total += len(strings.Fields(c.Text))
	}
	scores := map[digest.Digest]float64{}
	for _, word := range slices.Compact(slices.Sorted(strings.FieldsSeq(q.Text))) {
		holders := slices.DeleteFunc(slices.Clone(chunks), func(c adapter.Chunk) bool { return !strings.Contains(c.Text, word+" ") })
		for _, c := range holders {
			scores[c.ID] += formula(len(chunks), len(holders), total, strings.Count(c.Text, word+" "), len(strings.Fields(c.Text)))
		}
	}
	for id, score := range scores {
		hits = append(hits, adapter.Hit{ID: id, Score: score})
	}
	slices.SortFunc(hits, adapter.Hit.Compare)
	return hits
}

func textbook(chunks, holders, total, frequency, length int) float64 {
	n, f, mean := float64(holders), float64(frequency), float64(total)/float64(chunks)
	return math.Log(1+(float64(chunks)-n+0.5)/(n+0.5)) * f * 2.2 / (f + 1.2*(0.25+0.75*float64(length)/mean))
}

// rounded is textbook with the adapter's rounding, so that ties fall alike.
func rounded(chunks, holders, total, frequency, length int) float64 {
	return newBM25(chunks, holders, int64(total)).score(uint16(frequency), uint32(length))
}

func (m model) entries(selection adapter.Selection) (entries []adapter.Entry) {
	for _, id := range slices.SortedFunc(maps.Keys(m), digest.Digest.Compare) {
		if e := m[id].Entry; selection.All || slices.Contains(selection.Objects, e.Object) {
			e.Labels = slices.Compact(slices.Sorted(slices.Values(e.Labels)))
			entries = append(entries, e)
		}
	}
	return entries
}

// history makes up batches and queries.
type history struct{ *rand.Rand }

func (h history) text(most int) string {
	var text strings.Builder
	for range h.IntN(most + 1) {
		fmt.Fprintf(&text, "w%d ", int(math.Pow(60, h.Float64())))
	}
	return text.String()
}

func (h history) labels() (labels []string) {
	for range h.IntN(4) {
		labels = append(labels, []string{"a", "A", "ab", "b", "", " ", "=", "é\x00\xff"}[h.IntN(8)])
	}
	return labels
}

func (h history) batch() (batch adapter.Batch) {
	size := func() int { return h.IntN([]int{1, 4, 4, 40, 500}[h.IntN(5)]) }
	for range size() {
		batch.Delete = append(batch.Delete, id(h.IntN(1000)))
	}
	for range size() {
		entry := adapter.Entry{ID: id(h.IntN(1000)), Object: id("object", h.IntN(100)), Labels: h.labels()}
		batch.Put = append(batch.Put, adapter.Chunk{Entry: entry, Text: h.text(12), Headings: []string{"w1 w2"}})
	}
	batch.More = h.IntN(3) == 0
	return batch
}

func TestHistoriesAgreeWithModel(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			h, dir, m := history{rand.New(rand.NewPCG(seed, 0))}, t.TempDir(), model{}
			adapters := []*lexical{open(t, dir), open(t, dir)}
			adapters[1].cache = newCache(1000) // always evicting
			now, matches := stamp(0), 0
			for step := range 40 {
				if now.Watermark += h.IntN(2); h.IntN(25) == 0 {
					now, m = adapter.Stamp{Index: id("rebuild", step)}, model{}
				}
				batch := h.batch()
				batch.Stamp = now
				check(t, adapters[h.IntN(2)].Apply(t.Context(), batch))
				for _, id := range batch.Delete {
					delete(m, id)
				}
				for _, c := range batch.Put {
					m[c.ID] = c
				}

				l := adapters[h.IntN(2)]
				some := adapter.Selection{Objects: []digest.Digest{id("object", step), id("object", step), id("object", 99), id("absent")}}
				for _, selection := range []adapter.Selection{everything, some, {}} {
					entries, summary, err := inventory(l, selection)
					check(t, err)
					same := func(a, b adapter.Entry) bool {
						return a.ID == b.ID && a.Object == b.Object && slices.Equal(a.Labels, b.Labels)
					}
					if summary != (adapter.Summary{Stamp: now, Total: len(m)}) || !slices.EqualFunc(entries, m.entries(selection), same) {
						t.Fatalf("step %d: inventory %+v of %d:\n%s", step, summary, len(m), cmp.Diff(m.entries(selection), entries))
					}
				}
				for range 8 {
					q := adapter.Query{Text: h.text(4), Labels: h.labels(), Limit: []int{-1, 0, 1, 3, 10, 10, math.MaxInt}[h.IntN(7)]}
					want := m.scores(q, rounded)
					want = want[:min(len(want), max(q.Limit, 0))]
					if got := search(t, l, q); got.Stamp != now || !slices.Equal(got.Hits, want) {
						t.Fatalf("step %d: %+v at %+v:\n%s", step, q, got.Stamp, cmp.Diff(want, got.Hits))
					}
					matches += len(want)
				}
			}
			if matches < 100 {
				t.Errorf("only %d hits were compared", matches)
			}
		})
	}
}

func TestScoresAreTextbookBM25(t *testing.T) {
	l, m, batch := open(t, t.TempDir()), model{}, batchOf(1, "w1 w1 w2 ", "w1 w3 w3 w3 w4 ", "w2 ", strings.Repeat("w2 ", 300), "w5 ")
	for _, c := range batch.Put {
		m[c.ID] = c
	}
	check(t, l.Apply(t.Context(), batch))
	q := asStaff("w1 w2 w3")
	got := search(t, l, q).Hits
	if diff := cmp.Diff(m.scores(q, textbook), got, cmpopts.EquateApprox(1e-12, 0)); diff != "" || len(got) != 4 {
		t.Errorf("%d hits:\n%s", len(got), diff)
	}
}

func TestTiesBreakByIDAcrossSegments(t *testing.T) {
	l := open(t, t.TempDir())
	var ids []digest.Digest
	for segment := range 3 {
		batch := adapter.Batch{Stamp: stamp(1), More: true}
		for i := range 200 {
			c := passage("the same words", "staff")
			c.ID = id(segment, i)
			ids, batch.Put = append(ids, c.ID), append(batch.Put, c)
		}
		check(t, l.Apply(t.Context(), batch))
	}
	slices.SortFunc(ids, digest.Digest.Compare)
	hits := search(t, l, adapter.Query{Text: "same words", Labels: []string{"staff"}, Limit: 20}).Hits
	if !slices.EqualFunc(hits, ids[:20], func(h adapter.Hit, id digest.Digest) bool { return h.ID == id }) {
		t.Errorf("hits = %v, want the 20 lowest IDs", hits)
	}
}

func TestLabelSetsDoNotRunTogether(t *testing.T) {
	l := open(t, t.TempDir())
	check(t, l.Apply(t.Context(), adapter.Batch{Stamp: stamp(1), Put: []adapter.Chunk{passage("secret", "ab")}}))
	crowd := make([]string, 50_000)
	for i := range crowd {
		crowd[i] = fmt.Sprint("label", i)
	}
	for want, labelSets := range [][][]string{
		{nil, {""}, {"a", "b"}, {"a"}, {"AB"}, {"=ab"}, crowd},
		{{"ab"}, {"a", "ab"}, append(crowd, "ab")},
	} {
		for i, labels := range labelSets {
			search(t, l, adapter.Query{Text: "secret", Labels: []string{"ab"}, Limit: 1})
			if got := search(t, l, adapter.Query{Text: "secret", Labels: labels, Limit: 1}); len(got.Hits) != want {
				t.Errorf("set %d has %d hits, want %d", i, len(got.Hits), want)
			}
		}
	}
}

func TestSharedIndexScoresAsPrivateOne(t *testing.T) {
	shared, m := open(t, t.TempDir()), model{}
	for watermark, set := range []string{"eips/2026-02", "eips/2026-08"} {
		paths, err := filepath.Glob(filepath.Join(realdata.Dir(t, set), "EIPS", "*.md"))
		check(t, err)
		next := model{}
		for _, path := range paths {
			page, err := os.ReadFile(path)
			check(t, err)
			name := filepath.Base(path)
			for _, c := range split(name, page, fmt.Sprint("group", id(name)[0]%3)) {
				next[c.ID] = c
			}
		}
		batch := adapter.Batch{Stamp: stamp(watermark)}
		for id := range m {
			if _, kept := next[id]; !kept {
				batch.Delete = append(batch.Delete, id)
			}
		}
		for id, c := range next {
			if _, held := m[id]; !held {
				batch.Put = append(batch.Put, c)
			}
		}
		check(t, shared.Apply(t.Context(), batch))
		m = next
	}
	for _, labels := range [][]string{{"group0"}, {"group1", "group2"}} {
		private := open(t, t.TempDir())
		check(t, private.Apply(t.Context(), adapter.Batch{Stamp: stamp(1), Put: m.visible(labels)}))
		for _, text := range []string{"gas cost of storage", "blob transactions", "validator withdrawals", "the", "precompiled contracts for pairing"} {
			q := adapter.Query{Text: text, Labels: labels, Limit: 10}
			got := search(t, shared, q).Hits
			q.Limit = math.MaxInt // which prunes nothing
			if want := search(t, private, q).Hits; len(got) != 10 || !slices.Equal(got, want[:10]) {
				t.Errorf("%q for %v:\n%s", text, labels, cmp.Diff(want[:min(10, len(want))], got))
			}
		}
	}
}

func TestCacheStaysWithinItsRoom(t *testing.T) {
	c, computed := newCache(3*(entryBytes+800)), 0
	get := func(name string, words int) {
		_, err := cached(c, cacheKey{name: name}, func() (*view, error) {
			computed++
			return &view{visible: make([]uint64, words)}, nil
		})
		check(t, err)
	}
	for name := range strings.FieldsSeq("a b c a d a b") { // d evicts b
		get(name, 100)
	}
	if computed != 5 || c.entries.Len() != 3 {
		t.Errorf("computed %d entries and kept %d, want 5 and 3", computed, c.entries.Len())
	}
	if get("too large", 1000); c.entries.Len() != 0 {
		t.Errorf("kept %d entries, want none", c.entries.Len())
	}
	c.resize(100)
	if get("too large", 1000); c.entries.Len() != 1 {
		t.Errorf("for a larger index it kept %d entries, want 1", c.entries.Len())
	}
}

func TestCacheForgetsRetiredParts(t *testing.T) {
	c, live := newCache(cacheBytes), part{segment: &segment{id: newID()}, liveID: newID()}
	for range 100 {
		retired := newID()
		for _, owner := range []uint64{live.id, live.liveID, retired} {
			_, _ = cached(c, cacheKey{owner: owner}, func() (*view, error) { return new(view), nil })
		}
		c.sweep([]part{live})
	}
	if c.entries.Len() != 2 || !c.entries.Contains(cacheKey{owner: live.id}) || !c.entries.Contains(cacheKey{owner: live.liveID}) {
		t.Errorf("the cache holds %v", c.entries.Keys())
	}
}
