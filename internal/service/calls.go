package service

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/diagnosis"
	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/feed"
	"github.com/cambium-retrieve/retrieve/internal/aside"
	"github.com/cambium-retrieve/retrieve/internal/canon"
	"github.com/cambium-retrieve/retrieve/manifest"
)

const (
	// DefaultK is how many passages a search returns unless it says.
	DefaultK = 5
	// syncPatience is the longest that a search waits for a current snapshot.
	syncPatience = 2 * time.Second
)

// A Search asks for passages.
type Search struct {
	Query          string `json:"query" jsonschema:"Plain words. There is no query syntax."`
	K              *int   `json:"k,omitzero" jsonschema:"The most passages to return; 5 by default."`
	RequireCurrent bool   `json:"require_current,omitzero" jsonschema:"Fail unless the snapshot is current, after a short wait for a sync."`
}

// Search is [retrieve.Caller.Search].
func (c *Caller) Search(ctx context.Context, q Search) (retrieve.Results, error) {
	k := DefaultK
	if q.K != nil {
		k = *q.K
	}
	patience, cancel := context.WithTimeout(ctx, syncPatience)
	defer cancel()
	// A host may ask the moment that it has started us, and should not be told that there is nothing.
	waits := q.RequireCurrent || c.s.starting.Load()
	results, err := poll(ctx, patience, c, func(ctx context.Context) (retrieve.Results, error) { return c.caller.Search(ctx, q.Query, k) },
		func(r retrieve.Results) bool {
			return !waits || r.SnapshotStatus == envelope.Current || slices.Equal(r.Reasons, []envelope.Reason{envelope.NoConformanceRecord})
		})
	switch {
	case err != nil:
		return retrieve.Results{}, unquoted{err, q.Query}
	case q.RequireCurrent && results.SnapshotStatus != envelope.Current:
		return retrieve.Results{}, notCurrent(results.Currency)
	}
	return c.issue(results)
}

// unquoted keeps a query out of the log, should an adapter's error quote it.
type unquoted struct {
	error
	query string
}

func (e unquoted) Error() string {
	return strings.NewReplacer(strconv.Quote(e.query), "[query]", e.query, "[query]").Replace(e.error.Error())
}

func (e unquoted) Unwrap() error { return e.error }

// Gate is [retrieve.Caller.Gate].
func (c *Caller) Gate(ctx context.Context, hits []adapter.Hit) (retrieve.Results, error) {
	results, err := work(ctx, c, func(ctx context.Context) (retrieve.Results, error) { return c.caller.Gate(ctx, hits) })
	if err != nil {
		return retrieve.Results{}, err
	}
	return c.issue(results)
}

// issue lets envelopes go only once the audit log has them.
func (c *Caller) issue(results retrieve.Results) (retrieve.Results, error) {
	if err := c.s.audit.append(results.Passages); err != nil {
		return retrieve.Results{}, errors.Join(errors.New("writing the audit log"), err)
	}
	return results, nil
}

// Fetch cites one chunk. One that the caller may not retrieve is [ErrNotFound],
// like one that never existed.
func (c *Caller) Fetch(ctx context.Context, chunk string) (*envelope.Envelope, error) {
	id, err := digest.Parse(chunk)
	if err != nil {
		return nil, BadRequest("that is no chunk ID: " + err.Error())
	}
	results, err := c.Gate(ctx, []adapter.Hit{{ID: id}})
	if err != nil {
		return nil, err
	}
	if len(results.Passages) == 0 {
		return nil, ErrNotFound
	}
	return &results.Passages[0], nil
}

// Verify is [retrieve.Caller.Verify] for an envelope given as JSON.
func (c *Caller) Verify(ctx context.Context, data []byte) (retrieve.Verdict, error) {
	var e envelope.Envelope
	if canon.Unmarshal(data, &e) != nil {
		e = envelope.Envelope{} // which is found malformed
	}
	return work(ctx, c, func(ctx context.Context) (retrieve.Verdict, error) { return c.caller.Verify(ctx, &e) })
}

// Manifest is [retrieve.Caller.Manifest].
func (c *Caller) Manifest(ctx context.Context) (*manifest.Manifest, error) {
	return work(ctx, c, c.caller.Manifest)
}

// Feed is [retrieve.Caller.Feed]. Until patience ends, it waits for a later watermark.
func (c *Caller) Feed(ctx, patience context.Context, since int) (*feed.Feed, error) {
	return poll(ctx, patience, c, func(ctx context.Context) (*feed.Feed, error) { return c.caller.Feed(ctx, since) },
		func(f *feed.Feed) bool { return f.Watermark > since })
}

// Status is [retrieve.Caller.Status].
func (c *Caller) Status(ctx context.Context) (retrieve.StatusReport, error) {
	return work(ctx, c, c.caller.Status)
}

// An Overview is what the status command and the status route say.
type Overview struct {
	retrieve.StatusReport
	Excluded []diagnosis.Explanation `json:"excluded"`
}

// OverviewOf returns a caller's status, and the excluded pages that they may know of.
func OverviewOf(ctx context.Context, caller *retrieve.Caller) (Overview, error) {
	status, err := caller.Status(ctx)
	if err != nil {
		return Overview{}, err
	}
	excluded, err := caller.Diagnose(aside.Sequel.With(ctx, true), "")
	return Overview{status, excluded.Objects}, err
}

// Overview is [OverviewOf] this caller.
func (c *Caller) Overview(ctx context.Context) (Overview, error) {
	return work(ctx, c, func(ctx context.Context) (Overview, error) { return OverviewOf(ctx, c.caller) })
}
