package retrieve

import (
	"context"
	"time"

	"github.com/cambium-retrieve/retrieve/attest"
	"github.com/cambium-retrieve/retrieve/host"
	"github.com/cambium-retrieve/retrieve/internal/aside"
	"github.com/cambium-retrieve/retrieve/internal/canon"
	"github.com/cambium-retrieve/retrieve/internal/corpus"
	"github.com/cambium-retrieve/retrieve/internal/git"
	"github.com/cambium-retrieve/retrieve/internal/journal"
	"github.com/cambium-retrieve/retrieve/internal/mirror"
	"github.com/cambium-retrieve/retrieve/internal/policy"
	"github.com/cambium-retrieve/retrieve/internal/state"
	"github.com/cambium-retrieve/retrieve/manifest"
)

// observedName is the cache's name for the last corpus observed.
const observedName = "observed"

// lastObserved returns that corpus, or nil. Without it a process is only slower.
func lastObserved(folder *state.Folder) *corpus.Corpus {
	c, memo, _ := folder.Cache.Load(observedName, nil)
	if c != nil {
		c.OwnerMemo = []byte(memo)
	}
	return c
}

// An observation is the workspace and the Host's evidence at one moment.
type observation struct {
	turn     uint64    // orders the observations of one Retriever
	began    time.Time // by the system's clock, which all processes share
	now      time.Time
	corpus   *corpus.Corpus
	policy   *policy.Policy
	evidence evidence
	mode     manifest.Mode
}

// observe returns an observation that began after the call did. Callers who
// arrive together share one.
func (r *Retriever) observe(ctx context.Context) (*observation, error) {
	arrived := r.turns.Load()
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	select {
	case r.observing <- struct{}{}:
		defer func() { <-r.observing }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if r.last != nil && (r.last.turn > arrived || aside.Sequel.In(ctx)) {
		return r.last, nil
	}

	var known *corpus.Corpus
	if r.last != nil {
		known = r.last.corpus
	} else if known = lastObserved(r.state); known != nil {
		r.observer.Resume(known)
	}
	turn, began, now := r.turns.Add(1), time.Now(), r.now()
	o, err := r.look(ctx, r.observer, r.opts.Host, now, now)
	if err != nil {
		return nil, err
	}
	if o.corpus.Name != r.state.Corpus || o.evidence.Tenant != r.state.Tenant {
		return nil, &InputError{File: r.dir, Problem: "the corpus or the tenant was renamed", Remedy: "open the workspace again"}
	}
	if o.corpus != known {
		_ = r.state.Cache.Save(observedName, o.corpus, nil, string(o.corpus.OwnerMemo)) // without it the next process is only slower
	}
	o.turn, o.began, r.last = turn, began, o
	return o, nil
}

// look has an observer read its workspace, under h's evidence as it is now.
func (r *Retriever) look(ctx context.Context, observer *corpus.Observer, h host.Host, now, asOf time.Time) (*observation, error) {
	e, err := observeHost(ctx, h)
	if err == nil {
		err = e.checkLive(now)
	}
	if err != nil {
		return nil, err
	}
	c, err := observer.Observe(ctx, corpus.Inputs{AsOf: asOf.Format(time.DateOnly), Label: e.label, LabelRevision: e.labelRevision()})
	if err != nil {
		return nil, err
	}
	o := &observation{now: now, corpus: c, policy: observer.Policy(), evidence: e, mode: manifest.Filtered}
	if e.Boundary != nil {
		o.mode = manifest.PreBounded
	} else if r.opts.ScopedTo != "" {
		o.mode = manifest.Scoped
	}
	return o, nil
}

// identify returns the identity of the whole corpus. Asking Git whether a large
// checkout is clean is slow, so an answer stands until the corpus changes or,
// if recheck is set, until HEAD does.
func (r *Retriever) identify(ctx context.Context, c *corpus.Corpus, recheck bool) mirror.Whole {
	r.wholeMu.Lock()
	defer r.wholeMu.Unlock()
	if record := r.index.lastRecord(); record != nil && r.whole.Name == "" {
		r.whole = record.Whole
	}
	now := mirror.Whole{Corpus: attest.Corpus{Name: c.Name, Files: c.Files()}, Reading: canon.List(nil).Digest(c.Basis.Reading).Digest(c.Basis.Site).Sum()}
	same := r.whole.Files == now.Files && r.whole.Reading == now.Reading
	if same && !recheck {
		return r.whole
	}
	if now.Head = git.Head(ctx, r.dir); same && now.Head == r.whole.Head {
		return r.whole
	}
	if now.Head != "" {
		memo := git.Memo(r.state.Checkout())
		if commit, tree, clean := git.Clean(ctx, r.dir, c.Changed, &memo); clean {
			now.Commit, now.Tree = commit, tree
			_ = r.state.SaveCheckout(memo) // without it the next commit is only slower
		} else if ctx.Err() != nil {
			now.Head = "" // Git gave no answer, so the next sync asks again
		}
	}
	r.whole = now
	return now
}

// entry returns what completes and signs the operator's record of an event.
func (r *Retriever) entry(ctx context.Context, o *observation) journal.EntrySigner {
	return func(e *attest.Entry) (*attest.Signed, error) {
		e.Time, e.Corpus = o.now, r.identify(ctx, o.corpus, false).Corpus
		return e.Sign(r.opts.Key)
	}
}
