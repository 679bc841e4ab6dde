package retrieve

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/host"
	"github.com/cambium-retrieve/retrieve/internal/corpus"
	"github.com/cambium-retrieve/retrieve/internal/parallel"
	"github.com/cambium-retrieve/retrieve/internal/problem"
	"github.com/cambium-retrieve/retrieve/internal/tree"
)

// Gate turns chunk IDs and scores from a retriever that you already run into
// signed citations, in the order given. It drops each hit that the caller may
// not retrieve now, exactly as it drops one that does not exist. Since nothing
// read that retriever back, the snapshot status is at best unverified.
func (c *Caller) Gate(ctx context.Context, hits []adapter.Hit) (Results, error) {
	if len(hits) > MaxResults || slices.ContainsFunc(hits, func(h adapter.Hit) bool { return notFinite(h.Score) }) {
		err := &InputError{Problem: "too many hits, or a score that is no number", Remedy: fmt.Sprintf("send at most %d, with finite scores", MaxResults)}
		return Results{Currency: unsupported(err)}, err
	}
	for attempt := 1; ; attempt++ {
		p, err := c.present(ctx)
		if err != nil {
			return Results{Currency: unsupported(err)}, err
		}
		g := c.newGate(p)
		if _, err := g.admit(ctx, hits, len(hits)); err != nil {
			return Results{Currency: unsupported(err)}, err
		}
		if len(g.moved) == 0 || attempt == attempts {
			s := standing{present: p, status: envelope.Unverified, reasons: []envelope.Reason{envelope.NoReadBack}}
			return g.seal(ctx, len(hits), s.currency(), envelope.Index{}, []envelope.Step{{Layer: "chunker", Identity: p.view.Header.Chunker}})
		}
	}
}

// A gate lets through only what the caller's present view holds and the file
// still says. Whatever suggested a hit has no say in that.
type gate struct {
	*present
	r      *Retriever
	passed []passage
	moved  map[*corpus.Page]bool // the pages that changed after they were observed
}

type passage struct {
	page     *corpus.Page
	span     int
	text     string
	headings []string
	score    float64
}

func (c *Caller) newGate(p *present) *gate {
	return &gate{present: p, r: c.r, moved: map[*corpus.Page]bool{}}
}

// admit starts afresh, and passes hits in order until it has enough. It returns
// those that the view does not hold.
func (g *gate) admit(ctx context.Context, hits []adapter.Hit, enough int) (refused []adapter.Hit, err error) {
	g.passed = g.passed[:0]
	seen := make(map[digest.Digest]bool, enough)
	for len(hits) > 0 && len(g.passed) < enough {
		var held []passage
		for ; len(hits) > 0 && len(g.passed)+len(held) < enough; hits = hits[1:] {
			hit := hits[0]
			switch page, span := g.corpus.Chunk(hit.ID); {
			case !g.view.Holds(page):
				refused = append(refused, hit)
			case notFinite(hit.Score):
				return nil, errors.New("the index gave a score that is no number")
			case !seen[hit.ID] && !g.moved[page]:
				seen[hit.ID], held = true, append(held, passage{page: page, span: span, score: hit.Score})
			}
		}
		if err := g.readThrough(ctx, held); err != nil {
			return nil, err
		}
	}
	return refused, nil
}

// readThrough passes those of the passages whose pages are as they were observed.
// It reads each page once, on any core, and keeps none, since they may be large.
func (g *gate) readThrough(ctx context.Context, passages []passage) error {
	byPage := map[*corpus.Page][]*passage{}
	for i, p := range passages {
		byPage[p.page] = append(byPage[p.page], &passages[i])
	}
	pages := slices.Collect(maps.Keys(byPage))
	err := parallel.Try(ctx, len(pages), func(i int) error {
		data, err := pages[i].Read(tree.Dir(g.r.dir))
		if errors.Is(err, corpus.ErrChanged) {
			return nil
		} else if err != nil {
			return problem.Unsupportedf(envelope.WorkspaceUnreadable, "a page cannot be read")
		}
		chunks := pages[i].Chunks(data)
		for _, p := range byPage[pages[i]] {
			c := chunks[p.span]
			p.text, p.headings = string(data[c.Start:c.End]), c.Headings
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, p := range passages {
		if p.text != "" { // no chunk is empty
			g.passed = append(g.passed, p)
		} else {
			g.moved[p.page] = true
			g.r.observer.Suspect(p.page.Path)
		}
	}
	return nil
}

// seal signs an envelope for each of the first k passages.
func (g *gate) seal(ctx context.Context, k int, currency Currency, index envelope.Index, trace []envelope.Step) (Results, error) {
	results := Results{Currency: currency, Passages: make([]envelope.Envelope, min(k, len(g.passed)))}
	err := parallel.Try(ctx, len(results.Passages), func(i int) error {
		p, e := &g.passed[i], &results.Passages[i]
		*e = envelope.Envelope{
			Passage: p.text, Headings: p.headings, Path: strings.Clone(p.page.Path), Span: p.page.Spans[p.span],
			ObjectID: p.page.ID, ContentHash: p.page.Hash, Score: signable(p.score), Disclosure: g.view.Disclose(p.page),
			CitationStatus: envelope.Current, SnapshotStatus: currency.SnapshotStatus, Reasons: currency.Reasons,
			ManifestID: g.view.ID, Stream: g.r.state.Stream, Watermark: g.at.Watermark, Header: g.view.Header, Index: index,
			AsOf: g.now.Format(time.DateOnly), IssuedAt: g.now, PermissionExpiresAt: g.evidence.expiry(),
		}
		if g.view.Rights(p.page.Labels).Has(host.Trace) {
			e.Trace = trace
		}
		return e.Sign(g.r.opts.Key)
	})
	if err != nil {
		return Results{Currency: unsupported(err)}, err
	}
	return results, nil
}

// signable rounds a score to a number that every language writes the same way.
func signable(score float64) float64 {
	const limit, scale = 999_999_999, 1e6
	return math.Round(min(max(score, -limit), limit)*scale) / scale
}
