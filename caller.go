package retrieve

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/feed"
	"github.com/cambium-retrieve/retrieve/host"
	"github.com/cambium-retrieve/retrieve/internal/corpus"
	"github.com/cambium-retrieve/retrieve/internal/journal"
	"github.com/cambium-retrieve/retrieve/internal/problem"
	"github.com/cambium-retrieve/retrieve/internal/view"
	"github.com/cambium-retrieve/retrieve/manifest"
)

// A Caller is a [Retriever] bound to one principal. Nothing that it returns,
// errors included, depends on a page that the principal has never been allowed
// to read; SPEC.md lists the exceptions. It is cheap to make, and safe for
// concurrent use.
type Caller struct {
	r         *Retriever
	principal host.Principal
}

// As returns the caller with this name. The application vouches for the name,
// so take it from a verified identity and never from a request's parameters.
func (r *Retriever) As(name string) *Caller { return r.For(host.Principal{Name: name}) }

// For is [Retriever.As] for a principal whose groups come from an identity provider.
func (r *Retriever) For(p host.Principal) *Caller {
	p.Groups = slices.Clone(p.Groups)
	return &Caller{r, p}
}

// Manifest returns the pages that the caller may retrieve. It needs no sync.
func (c *Caller) Manifest(ctx context.Context) (*manifest.Manifest, error) {
	p, err := c.present(ctx)
	if err != nil {
		return nil, err
	}
	return p.view.Manifest(), nil
}

// Feed returns the net change to the caller's manifest since a watermark. At
// watermark 0 they had nothing. It needs no sync.
func (c *Caller) Feed(ctx context.Context, since int) (*feed.Feed, error) {
	p, err := c.present(ctx)
	if err != nil {
		return nil, err
	}
	f, err := c.r.state.Journal.Feed(p.view, p.at, since, func(paths []string) ([]bool, error) {
		return p.evidence.readable(ctx, c.principal, paths)
	})
	return f, forCaller(err)
}

// forCaller drops whatever was added to an unsupported error for the operator.
func forCaller(err error) error {
	if unsupported, ok := errors.AsType[*UnsupportedError](err); ok {
		return unsupported
	}
	return err
}

// A present is the caller's view now, and its place in their stream.
type present struct {
	*observation
	view    *view.View
	at      journal.Position
	session *session
}

func (c *Caller) present(ctx context.Context) (*present, error) {
	for {
		o, err := c.r.observe(ctx)
		if err != nil {
			return nil, forCaller(err)
		}
		if p, err := c.issue(ctx, o); !errors.Is(err, journal.ErrOvertaken) {
			return p, forCaller(err)
		}
	}
}

// issue derives the caller's view and gives it a watermark.
func (c *Caller) issue(ctx context.Context, o *observation) (*present, error) {
	s := c.session()
	s.mu.Lock()
	defer s.mu.Unlock()
	v, err := c.derive(ctx, o, &s.now)
	if err != nil {
		return nil, err
	}
	at, err := c.r.state.Journal.Issue(v, o.began, c.r.entry(ctx, o))
	if err != nil {
		return nil, err
	}
	return &present{o, v, at, s}, nil
}

// lens returns the caller's rights over an observation.
func (c *Caller) lens(ctx context.Context, o *observation, memo *viewMemo) (view.Lens, error) {
	if o.mode == manifest.Scoped && c.principal.Name != c.r.opts.ScopedTo {
		return view.Lens{}, problem.Unsupportedf(envelope.ModeUnsupported, "this index holds another principal's manifest")
	}
	if key := (accessKey{o.corpus.Labels(), o.evidence.Revision}); memo.key != key {
		access, err := o.evidence.access(ctx, c.principal, key.labels)
		if err != nil {
			return view.Lens{}, err
		}
		memo.key, memo.access = key, access
	}
	return view.Lens{Corpus: o.corpus, Access: memo.access}, nil
}

// derive returns the caller's view of an observation.
func (c *Caller) derive(ctx context.Context, o *observation, memo *viewMemo) (*view.View, error) {
	lens, err := c.lens(ctx, o, memo)
	if err != nil {
		return nil, err
	}
	embedder, err := c.r.index.embedder(ctx)
	if err != nil {
		return nil, err
	}
	v := c.r.deriver.Derive(lens, o.evidence.audience(o.mode, c.principal, embedder), memo.summary)
	memo.summary = v.Summary
	return v, nil
}

// lastIssued returns a copy of the session's memo, for a call that issues nothing.
func (c *Caller) lastIssued() *viewMemo {
	s := c.session()
	s.mu.Lock()
	defer s.mu.Unlock()
	return new(s.now)
}

// A session is what is kept of a principal between calls. It holds no corpus, so
// an idle principal keeps no old pages alive.
type session struct {
	principal host.Principal

	mu           sync.Mutex
	now, applied viewMemo
	attested     attested
	lookedUp     lookedUp
}

type viewMemo struct {
	key     accessKey
	access  *view.Access
	summary *view.Summary
}

type accessKey struct {
	labels   *corpus.Labels
	revision string
}

func (c *Caller) session() *session {
	p := c.principal
	s, ok := c.r.sessions.Get(p.Name)
	if !ok || s.principal.External != p.External || !slices.Equal(s.principal.Groups, p.Groups) {
		s = &session{principal: p}
		c.r.sessions.Add(p.Name, s)
	}
	return s
}
