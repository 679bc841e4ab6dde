package retrieve

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/envelope"
)

// The limits on a search.
const (
	MaxQueryBytes = 32 << 10
	MaxResults    = 1000
)

// rerankDepth is how many times k passages a [Reranker] chooses from.
const rerankDepth = 4

// A Reranker scores passages against a query. It sees only passages that the
// caller may read.
type Reranker interface {
	// Identity names the model, for the trace.
	Identity() string
	// Rerank returns one score for each passage; higher is better.
	Rerank(ctx context.Context, query string, passages []string) ([]float64, error)
}

// Search returns the best k passages for a query, each read from its file,
// checked and signed. The query is plain text.
//
// An index that is not current is no error: the passages returned still hold,
// and the results say what may be missing. With an [UnsupportedError] the
// results say so too.
func (c *Caller) Search(ctx context.Context, query string, k int) (Results, error) {
	if err := checkSearch(query, k); err != nil {
		return Results{Currency: unsupported(err)}, err
	}
	wanted := k
	if c.r.opts.Reranker != nil {
		wanted *= rerankDepth
	}
	var g *gate
	var results Results
	err := c.withIndex(ctx, func(s *standing) error {
		g = c.newGate(s.present)
		err := s.search(ctx, g, query, wanted)
		s.moved = len(g.moved) > 0
		return err
	}, func(s *standing) (err error) {
		trace := []envelope.Step{{Layer: "chunker", Identity: s.view.Header.Chunker}, {Layer: "adapter", Identity: s.index.String()}}
		for _, layer := range slices.Sorted(maps.Keys(s.index.Layers)) {
			trace = append(trace, envelope.Step{Layer: layer, Identity: s.index.Layers[layer]})
		}
		if reranker := c.r.opts.Reranker; reranker != nil && len(g.passed) > 0 {
			if err := g.rerank(ctx, reranker, query); err != nil {
				return err
			}
			trace = append(trace, envelope.Step{Layer: "reranker", Identity: reranker.Identity()})
		}
		var index envelope.Index
		if s.applied != nil {
			index = envelope.Index{
				ID: s.record.Stamp.Index, Adapter: s.index.Component,
				ManifestID: s.applied.ID, Watermark: s.appliedWatermark, Attestation: s.attested.digest,
			}
		}
		results, err = g.seal(ctx, k, s.currency(), index, trace)
		return err
	})
	if err != nil {
		return Results{Currency: unsupported(err)}, err
	}
	return results, nil
}

func checkSearch(query string, k int) error {
	switch {
	case strings.TrimSpace(query) == "":
		return &InputError{Problem: "the query is empty", Remedy: "give some words to search for"}
	case len(query) > MaxQueryBytes:
		return &InputError{Problem: fmt.Sprintf("the query is longer than the limit of %d bytes", MaxQueryBytes), Remedy: "shorten it"}
	case !utf8.ValidString(query):
		return &InputError{Problem: "the query is not UTF-8", Remedy: "send it as UTF-8"}
	}
	return checkCount(k)
}

func checkCount(k int) error {
	if k < 1 || k > MaxResults {
		return &InputError{Problem: fmt.Sprintf("k is %d", k), Remedy: fmt.Sprintf("ask for 1 to %d passages", MaxResults)}
	}
	return nil
}

// search asks the index for ever more hits, until the gate has passed enough or
// there are no more.
func (s *standing) search(ctx context.Context, g *gate, query string, wanted int) error {
	if !s.searchable || s.view.Chunks == 0 {
		return nil
	}
	labels := s.labels()
	if len(labels) == 0 {
		return nil
	}
	for limit := wanted; ; limit *= 4 {
		result, err := s.index.Search(ctx, adapter.Query{Text: query, Labels: labels, Limit: limit})
		if err := s.answered(result.Stamp, err); err != nil || !s.searchable {
			g.passed = nil
			return err
		}
		hits := slices.SortedFunc(slices.Values(result.Hits), adapter.Hit.Compare)
		refused, err := g.admit(ctx, hits, wanted)
		if err != nil {
			return err
		}
		// A hit that the last sync did not send this caller shows that the index is
		// not as it was read back.
		for _, hit := range refused {
			if page, _ := s.applied.Corpus.Chunk(hit.ID); !s.applied.Holds(page) && len(s.record.Doubts) == 0 {
				s.doubt(envelope.Stale, envelope.IndexMismatch)
				break
			}
		}
		if len(g.passed) == wanted || len(hits) < limit || limit > s.record.Chunks+MaxResults {
			return nil
		}
	}
}

func (g *gate) rerank(ctx context.Context, reranker Reranker, query string) error {
	passages := make([]string, len(g.passed))
	for i, p := range g.passed {
		passages[i] = p.text
	}
	scores, err := reranker.Rerank(ctx, query, passages)
	if err == nil && (len(scores) != len(passages) || slices.ContainsFunc(scores, notFinite)) {
		err = fmt.Errorf("it gave no finite score for each of %d passages", len(passages))
	}
	if err != nil {
		return fmt.Errorf("reranking: %w", err)
	}
	for i, score := range scores {
		g.passed[i].score = score
	}
	slices.SortStableFunc(g.passed, func(a, b passage) int { return cmp.Compare(b.score, a.score) })
	return nil
}

func notFinite(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) }
