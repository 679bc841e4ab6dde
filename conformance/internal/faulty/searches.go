package faulty

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/cambium-retrieve/retrieve/adapter"
)

func admitting(name, caseID, rule string, admits func(have, want []string) bool) Adapter {
	return Adapter{Name: name, Case: caseID, Rule: rule, admits: admits}
}

func searching(name, caseID, rule string, search func(*engine, adapter.Query) (adapter.Result, error)) Adapter {
	return Adapter{Name: name, Case: caseID, Rule: rule, hooks: hooks{onSearch: search}}
}

func caching(name, caseID, rule string, key func(*engine, adapter.Query) string) Adapter {
	return searching(name, caseID, rule, func(e *engine, q adapter.Query) (adapter.Result, error) {
		if _, ok := e.memo[key(e, q)]; !ok {
			e.memo[key(e, q)], _ = e.search(q)
		}
		return adapter.Result{Stamp: e.stamp, Hits: e.memo[key(e, q)].Hits}, nil
	})
}

func filterFaults() []Adapter {
	shares := overlap(func(a, b string) bool { return a == b })
	return []Adapter{
		admitting("no-filter", "filter", "ADP-13", func(_, _ []string) bool { return true }),
		admitting("deny-all", "filter", "ADP-14", func(_, _ []string) bool { return false }),
		admitting("empty-means-all", "no-labels", "ADP-13", func(have, want []string) bool { return len(want) == 0 || shares(have, want) }),
		admitting("unlabelled-is-public", "unlabelled-chunk", "ADP-13", func(have, want []string) bool { return len(have) == 0 || shares(have, want) }),
		admitting("first-label-only", "any-label", "ADP-14", func(have, want []string) bool { return shares(first(have, 1), want) }),
		admitting("clause-limit", "many-labels", "ADP-14", func(have, want []string) bool { return shares(have, first(want, 1024)) }),
		admitting("label-folds-case", "label-case", "ADP-13", overlap(strings.EqualFold)),
		admitting("label-substring", "label-parts", "ADP-13", overlap(strings.Contains)),
		admitting("label-truncated", "label-long", "ADP-13", overlap(func(a, b string) bool { return a[:min(len(a), 256)] == b[:min(len(b), 256)] })),
		admitting("label-wildcard", "label-syntax", "ADP-13", overlap(func(have, want string) bool {
			matched, _ := path.Match(want, have)
			return matched || have == want
		})),
		{Name: "unfiltered-leg", Case: "hidden-paraphrase", Rule: "ADP-13", rank: fused(lexical, unfiltered(dense)), hooks: embedding},
		{Name: "unfiltered-rare-words", Case: "hidden-paraphrase", Rule: "ADP-13", rank: func(e *engine, visible []adapter.Chunk, q adapter.Query) []adapter.Hit {
			if strings.ContainsAny(q.Text, "0123456789") { // looks like a code, so is looked up directly
				visible = e.chunks
			}
			return lexical(e, visible, q)
		}},
		{Name: "unfiltered-headings", Case: "hidden-heading", Rule: "ADP-13", rank: func(e *engine, visible []adapter.Chunk, q adapter.Query) []adapter.Hit {
			return sum(lexical(e, visible, q), lexical(e, headings(e.chunks), q)) // labels AND text OR headings
		}},
		searching("empty-query-lists-all", "no-labels", "ADP-13", func(e *engine, q adapter.Query) (adapter.Result, error) {
			if q.Text == "" && len(q.Labels) == 0 { // no clause is left, so all match
				return adapter.Result{Stamp: e.stamp, Hits: best(dense(e, e.chunks, q), q.Limit)}, nil
			}
			return e.search(q)
		}),
		{Name: "unfiltered-mmr", Case: "limit", Rule: "ADP-13", rank: func(e *engine, visible []adapter.Chunk, q adapter.Query) []adapter.Hit {
			if len(visible) > q.Limit { // there is a choice, so diversify
				visible = e.chunks
			}
			return lexical(e, visible, q)
		}},
		{Name: "post-filter", Case: "hidden-decoys", Rule: "ADP-14", rank: thenFiltered(func(e *engine, _ []adapter.Chunk, q adapter.Query) []adapter.Hit {
			return best(lexical(e, e.chunks, q), 40*q.Limit)
		})},
		caching("cache-ignores-principal", "same-query", "ADP-13", func(e *engine, q adapter.Query) string { return fmt.Sprint(e.stamp, q.Text, q.Limit) }),
		caching("cache-ignores-epoch", "revoke", "ADP-13", func(_ *engine, q adapter.Query) string { return fmt.Sprint(q) }),
		{Name: "search-sees-deleted", Case: "delete-only", Rule: "ADP-12", hooks: hooks{onApply: remember}, rank: func(e *engine, _ []adapter.Chunk, q adapter.Query) []adapter.Hit {
			return lexical(e, without(e.spare, func(c adapter.Chunk) bool { return !e.admits(c.Labels, q.Labels) }), q)
		}},
		{Name: "hit-per-label", Case: "any-label", Rule: "ADP-12", rank: func(e *engine, _ []adapter.Chunk, q adapter.Query) (hits []adapter.Hit) {
			for _, label := range q.Labels {
				hits = append(hits, lexical(e, e.visible([]string{label}), q)...)
			}
			return hits
		}},
	}
}

// rescoring ranks soundly, and then changes each score.
func rescoring(name, caseID, rule string, score func(*engine, adapter.Query, adapter.Hit) float64) Adapter {
	return Adapter{Name: name, Case: caseID, Rule: rule, rank: func(e *engine, visible []adapter.Chunk, q adapter.Query) []adapter.Hit {
		hits := lexical(e, visible, q)
		for i, h := range hits {
			hits[i].Score = score(e, q, h)
		}
		return hits
	}}
}

func rankFaults() []Adapter {
	return []Adapter{
		{Name: "global-idf", Case: "hidden-terms", Rule: "ADP-18", rank: func(e *engine, visible []adapter.Chunk, q adapter.Query) []adapter.Hit {
			return bm25(visible, e.chunks, visible, q.Text)
		}},
		{Name: "global-length", Case: "hidden-lengths", Rule: "ADP-18", rank: func(e *engine, visible []adapter.Chunk, q adapter.Query) []adapter.Hit {
			return bm25(visible, visible, e.chunks, q.Text)
		}},
		{Name: "global-heading-idf", Case: "hidden-headings", Rule: "ADP-18", rank: func(e *engine, visible []adapter.Chunk, q adapter.Query) []adapter.Hit {
			return sum(lexical(e, visible, q), bm25(headings(visible), headings(e.chunks), headings(visible), q.Text))
		}},
		{Name: "deleted-still-count", Case: "hidden-deleted", Rule: "ADP-18", hooks: hooks{onApply: remember}, rank: func(e *engine, visible []adapter.Chunk, q adapter.Query) []adapter.Hit {
			return bm25(visible, without(e.spare, func(c adapter.Chunk) bool { return !e.admits(c.Labels, q.Labels) }), visible, q.Text)
		}},
		{Name: "fuse-then-filter", Case: "hidden-best", Rule: "ADP-18", rank: thenFiltered(unfiltered(fused(dense))), hooks: embedding},
		{Name: "wrong-vectors", Case: "finds-itself", Rule: "ADP-17", hooks: embedding, rank: func(e *engine, visible []adapter.Chunk, q adapter.Query) []adapter.Hit {
			hits := dense(e, visible, q)
			for i := range hits {
				hits[i].ID = visible[len(visible)-1-i].ID
			}
			return hits
		}},
		rescoring("labels-score", "others-labels", "ADP-18", func(e *engine, _ adapter.Query, h adapter.Hit) float64 {
			return h.Score / float64(len(e.find(h.ID).Labels))
		}),
		rescoring("infinite-score", "order", "ADP-15", func(*engine, adapter.Query, adapter.Hit) float64 { return math.Inf(1) }),
		searching("worst-first", "order", "ADP-15", func(e *engine, q adapter.Query) (adapter.Result, error) {
			r, err := e.search(q)
			slices.SortStableFunc(r.Hits, func(a, b adapter.Hit) int { return cmp.Compare(a.Score, b.Score) })
			return r, err
		}),
		searching("ties-cut-anywhere", "ties", "ADP-15", func(e *engine, q adapter.Query) (adapter.Result, error) {
			hits := lexical(e, e.visible(q.Labels), q)
			slices.Reverse(hits)
			slices.SortStableFunc(hits, func(a, b adapter.Hit) int { return cmp.Compare(b.Score, a.Score) })
			return adapter.Result{Stamp: e.stamp, Hits: best(first(hits, q.Limit), q.Limit)}, nil
		}),
		searching("ignore-limit", "limit", "ADP-15", func(e *engine, q adapter.Query) (adapter.Result, error) {
			q.Limit = max(q.Limit, 10)
			return e.search(q)
		}),
		searching("capped-limit", "limit-large", "ADP-14", func(e *engine, q adapter.Query) (adapter.Result, error) {
			q.Limit = min(q.Limit, 100)
			return e.search(q)
		}),
		searching("query-language", "query-syntax", "ADP-16", func(e *engine, q adapter.Query) (adapter.Result, error) {
			if strings.Count(q.Text, `"`)%2 == 1 {
				return adapter.Result{}, errors.New("syntax error: unterminated string")
			}
			return e.search(q)
		}),
		searching("unstamped-search", "put", "ADP-8", func(e *engine, q adapter.Query) (adapter.Result, error) {
			r, err := e.search(q)
			return adapter.Result{Hits: r.Hits}, err
		}),
	}
}
