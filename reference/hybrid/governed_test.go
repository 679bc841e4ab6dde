package hybrid_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/conformance"
	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/fixtures"
	"github.com/cambium-retrieve/retrieve/internal/backends"
	"github.com/cambium-retrieve/retrieve/reference/hybrid"
	"github.com/cambium-retrieve/retrieve/reference/lexical"
	"github.com/cambium-retrieve/retrieve/reference/vector"
)

// shortest is a reranker that prefers short passages, and keeps what it was shown.
type shortest struct{ shown string }

func (*shortest) Identity() string { return "shortest" }

func (s *shortest) Rerank(_ context.Context, _ string, passages []string) (scores []float64, _ error) {
	s.shown = strings.Join(passages, "")
	for _, passage := range passages {
		scores = append(scores, -float64(len(passage)))
	}
	return scores, nil
}

// A governed is the handbook, synced to a lexical and a vector leg.
type governed struct {
	*retrieve.Retriever
	dir  string
	legs [2]adapter.Adapter
}

func govern(t *testing.T, reranker retrieve.Reranker) *governed {
	t.Helper()
	server, g := backends.Qdrant(t), &governed{dir: t.TempDir()}
	must(t, os.CopyFS(g.dir, fixtures.Handbook()))
	keep := func(i int, open adapter.Opener) adapter.Opener {
		return func(ctx context.Context, home adapter.Home) (_ adapter.Adapter, err error) {
			g.legs[i], err = open(ctx, home)
			return g.legs[i], err
		}
	}
	byMeaning := vector.Opener(vector.Config{URL: server.URL, Alias: server.Alias(t), Embedder: conformance.Embedder{}})
	options := retrieve.Options{Index: hybrid.Of(keep(0, lexical.Open), keep(1, byMeaning)), Reranker: reranker, State: t.TempDir()}
	var err error
	g.Retriever, err = retrieve.Open(t.Context(), g.dir, options)
	must(t, err)
	t.Cleanup(func() { must(t, g.Close()) })
	_, err = g.Sync(t.Context())
	must(t, err)
	return g
}

func (g *governed) search(t *testing.T, principal, query string) retrieve.Results {
	t.Helper()
	results, err := g.As(principal).Search(t.Context(), query, 20)
	must(t, err)
	return results
}

func TestTraceNamesEveryLayer(t *testing.T) {
	results := govern(t, &shortest{}).search(t, "olivia", "leave")
	var layers []string
	for _, step := range results.Passages[0].Trace {
		layers = append(layers, step.Layer)
	}
	want := []string{"chunker", "adapter", "analyser", "embedder", "fusion", "ranking", "similarity", "reranker"}
	if !slices.Equal(layers, want) || results.SnapshotStatus != envelope.Current {
		t.Errorf("the index is %v, and the trace %v", results.Currency, results.Passages[0].Trace)
	}
	if !slices.IsSortedFunc(results.Passages, func(a, b envelope.Envelope) int { return len(a.Passage) - len(b.Passage) }) {
		t.Error("the passages are not in the reranker's order")
	}
}

func TestRerankerSeesOnlyWhatPassedTheGate(t *testing.T) {
	reranker := &shortest{}
	g := govern(t, reranker)
	shown := func(principal string) bool {
		g.search(t, principal, "salary bands")
		return strings.Contains(reranker.shown, "Salary bands")
	}
	if !shown("bob") || shown("carl") {
		t.Error("the reranker should see the salary bands for bob, and not for carl")
	}

	// With no sync, both legs still offer the page to bob.
	path := filepath.Join(g.dir, "grants.yaml")
	grants, err := os.ReadFile(path)
	must(t, err)
	must(t, os.WriteFile(path, []byte(strings.Replace(string(grants), "bob: [staff, hr]", "bob: [staff]", 1)), 0o600))
	if shown("bob") || reranker.shown == "" {
		t.Errorf("after a revocation, the reranker saw %q", reranker.shown)
	}
}

func TestCurrentOnlyIfBothLegsAre(t *testing.T) {
	for name, spoil := range map[string]func(context.Context, adapter.Adapter) error{
		"dropped": func(ctx context.Context, leg adapter.Adapter) error { return leg.Drop(ctx) },
		"short of a chunk": func(ctx context.Context, leg adapter.Adapter) error {
			var last digest.Digest
			summary, _ := leg.Inventory(ctx, adapter.Selection{All: true}, func(e adapter.Entry) error { last = e.ID; return nil })
			return leg.Apply(ctx, adapter.Batch{Stamp: summary.Stamp, Delete: []digest.Digest{last}})
		},
	} {
		for i, leg := range []string{"lexical", "vector"} {
			t.Run(leg+" "+name, func(t *testing.T) {
				g := govern(t, nil)
				before := g.search(t, "olivia", "leave").Context()
				must(t, spoil(t.Context(), g.legs[i]))
				if status, err := g.As("olivia").Status(t.Context()); err != nil || status.SnapshotStatus == envelope.Current {
					t.Errorf("the index is %v: %v", status.Currency, err)
				}
				_, err := g.Sync(t.Context())
				must(t, err)
				if after := g.search(t, "olivia", "leave"); after.SnapshotStatus != envelope.Current || after.Context() != before {
					t.Errorf("after a sync the index is %v, and finds %s", after.Currency, after.Context())
				}
			})
		}
	}
}
