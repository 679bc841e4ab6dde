package mcpserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/internal/service"
)

// maxK keeps a result within what a model's context can spare.
const maxK = 50

const (
	searchHelp = "Find the passages that best match some words, best first; at most 50. Each was just read from its file and checked."
	fetchHelp  = "Read a passage again by its id. It uses no index, so its retrieval_snapshot_status is always unverified; go by its citation_status."
	verifyHelp = "Check that a citation holds now. Give the id of a passage, with any words that you mean to quote from it, or else a signed envelope."
)

// A passage has the members that deep-research clients expect, and its status.
type passage struct {
	ID             digest.Digest   `json:"id"`
	Title          string          `json:"title"`
	URL            string          `json:"url" jsonschema:"The page's path in the corpus, and the line."`
	Text           string          `json:"text"`
	Sources        []string        `json:"sources,omitempty"`
	CitationStatus envelope.Status `json:"citation_status"`
}

func passageOf(e *envelope.Envelope) passage {
	at := url.URL{Path: e.Path, Fragment: fmt.Sprint("L", e.Span.Line)}
	return passage{e.Span.ChunkID, cmp.Or(strings.Join(e.Headings, " > "), e.Path), at.String(), e.Passage, e.Sources, e.CitationStatus}
}

type snapshot struct {
	Status  envelope.Status   `json:"retrieval_snapshot_status"`
	Reasons []envelope.Reason `json:"reasons"`
}

type searchOutput struct {
	snapshot
	Results []passage `json:"results"`
}

func search(ctx context.Context, c *service.Caller, q service.Search) (searchOutput, []envelope.Envelope, error) {
	if q.K != nil && (*q.K < 1 || *q.K > maxK) {
		return searchOutput{}, nil, service.BadRequest(fmt.Sprintf("k is %d; ask for 1 to %d passages", *q.K, maxK))
	}
	results, err := c.Search(ctx, q)
	out := searchOutput{snapshot{results.SnapshotStatus, results.Reasons}, make([]passage, len(results.Passages))}
	for i := range results.Passages {
		out.Results[i] = passageOf(&results.Passages[i])
	}
	return out, results.Passages, err
}

type fetchInput struct {
	ID string `json:"id" jsonschema:"From a search result."`
}

type fetchOutput struct {
	passage
	snapshot
}

func fetch(ctx context.Context, c *service.Caller, in fetchInput) (fetchOutput, []envelope.Envelope, error) {
	e, err := c.Fetch(ctx, in.ID)
	if err != nil {
		return fetchOutput{}, nil, err
	}
	return fetchOutput{passageOf(e), snapshot{e.SnapshotStatus, e.Reasons}}, []envelope.Envelope{*e}, nil
}

type verifyInput struct {
	ID       string         `json:"id,omitempty" jsonschema:"From a search result."`
	Envelope map[string]any `json:"envelope,omitempty" jsonschema:"A signed envelope, in place of an id."`
	Quote    string         `json:"quote,omitempty" jsonschema:"With an id: words to find in the passage. White space may differ."`
}

type verifyOutput struct {
	Finding    retrieve.Finding       `json:"citation_status"`
	Reason     retrieve.FindingReason `json:"reason,omitempty"`
	Authentic  *bool                  `json:"authentic,omitzero" jsonschema:"Of an envelope."`
	QuoteFound *bool                  `json:"quote_found,omitzero"`
	snapshot
}

func verify(ctx context.Context, c *service.Caller, in verifyInput) (out verifyOutput, issued []envelope.Envelope, err error) {
	switch {
	case in.ID != "" && in.Envelope == nil:
		out, issued, err = verifyID(ctx, c, in.ID, in.Quote)
	case in.ID == "" && in.Quote == "" && in.Envelope != nil:
		data, _ := json.Marshal(in.Envelope) // it was just decoded
		var v retrieve.Verdict
		v, err = c.Verify(ctx, data)
		out = verifyOutput{Finding: v.Finding, Reason: v.Reason, Authentic: &v.Authentic}
	default:
		err = service.BadRequest("give an id, with or without a quote, or else an envelope")
	}
	if err != nil {
		return out, nil, err
	}
	status, err := c.Status(ctx)
	out.snapshot = snapshot{status.SnapshotStatus, status.Reasons}
	return out, issued, err
}

// verifyID cannot say why a passage is gone: an ID is no proof that the caller
// was ever shown it.
func verifyID(ctx context.Context, c *service.Caller, id, quote string) (verifyOutput, []envelope.Envelope, error) {
	e, err := c.Fetch(ctx, id)
	if errors.Is(err, service.ErrNotFound) {
		return verifyOutput{Finding: retrieve.FindingUnverified, Reason: retrieve.FindingReason(service.ErrNotFound.Code)}, nil, nil
	}
	if err != nil {
		return verifyOutput{}, nil, err
	}
	out := verifyOutput{Finding: retrieve.FindingCurrent}
	if strings.TrimSpace(quote) != "" {
		match := e.Quote(quote).Match
		out.QuoteFound = new(match == envelope.Exact || match == envelope.SpacingDiffers)
	}
	return out, []envelope.Envelope{*e}, nil
}
