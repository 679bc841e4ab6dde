package corpus

import (
	"bytes"
	"context"
	"slices"
	"sync"

	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/internal/cambium"
	"github.com/cambium-retrieve/retrieve/internal/canon"
	"github.com/cambium-retrieve/retrieve/internal/chunk"
	"github.com/cambium-retrieve/retrieve/internal/hugo"
	"github.com/cambium-retrieve/retrieve/internal/policy"
	"github.com/cambium-retrieve/retrieve/internal/problem"
	"github.com/cambium-retrieve/retrieve/internal/tree"
	"github.com/cambium-retrieve/retrieve/internal/watch"
	"github.com/cambium-retrieve/retrieve/manifest"
)

// A Labeller returns the Host's labels for each path, sorted and distinct.
type Labeller func(ctx context.Context, paths []string) ([][]string, error)

// Inputs are what an observation needs besides the workspace.
type Inputs struct {
	AsOf          string // YYYY-MM-DD
	Label         Labeller
	LabelRevision digest.Digest
}

// An Observer follows one workspace. Only [Observer.Suspect] may be called
// while another of its methods runs.
type Observer struct {
	tree    tree.Tree
	watcher *watch.Watcher
	// Candidate, if set before the first call, stands in for the policy's folder.
	Candidate tree.Tree

	owner      owner
	repository *cambium.Repository // nil for a plain folder
	governed   *watchedTree        // through which it reads
	outsiders  outsiders           // as of the last scan
	site       *hugo.Site          // the same; nil unless the policy reads Hugo's facts
	policy     *policy.Policy
	policyDir  string
	sources    []string // of the policy's facts
	corpus     *Corpus
	mustScan   bool
	linked     map[string]tree.Stamp // hard-linked pages, whose edits raise no event

	mu       sync.Mutex
	suspects map[string]bool
}

// NewObserver returns an observer of t. With a nil watcher, every observation
// lists every folder.
func NewObserver(t tree.Tree, watcher *watch.Watcher) *Observer {
	return &Observer{tree: t, watcher: watcher, mustScan: true, linked: map[string]tree.Stamp{}}
}

// Name returns the corpus's name, reading nothing but the policy.
func (o *Observer) Name(ctx context.Context) (string, error) {
	dir, check, err := locatePolicy(o.tree)
	if err == nil {
		err = o.loadPolicy(ctx, dir, check)
	}
	if err != nil {
		return "", err
	}
	return o.policy.Corpus, nil
}

// loadPolicy keeps the policy that it has while its files are the same, and its
// sources pass check.
func (o *Observer) loadPolicy(ctx context.Context, dir string, check func(from string) error) error {
	from := o.tree
	if o.Candidate != nil {
		from, dir = o.Candidate, "."
	}
	refused := func(source string) bool { return check(source) != nil }
	if o.policy != nil && o.policyDir == dir && !slices.ContainsFunc(o.sources, refused) && o.policy.Fresh(from) {
		return nil
	}
	var sources []string
	p, err := policy.Load(ctx, from, dir, func(source string) error {
		sources = append(sources, source)
		return check(source)
	})
	if err == nil {
		o.policy, o.policyDir, o.sources = p, dir, sources
	}
	return err
}

// Resume starts from a corpus that an earlier process observed.
func (o *Observer) Resume(c *Corpus) { o.corpus, o.mustScan = c, true }

// Suspect has the next observation read a page again, whatever its stamp says.
func (o *Observer) Suspect(path string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.suspects == nil {
		o.suspects = map[string]bool{}
	}
	o.suspects[path] = true
}

func (o *Observer) takeSuspects() map[string]bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	suspects := o.suspects
	o.suspects = nil
	if suspects == nil {
		return map[string]bool{}
	}
	return suspects
}

// Observe returns the workspace as it is now. While nothing changes, it returns
// the same pointer.
func (o *Observer) Observe(ctx context.Context, in Inputs) (*Corpus, error) {
	events, complete := o.watcher.Drain()
	complete = complete && !o.mustScan
	o.mustScan = true // the events are spent, so a failure from here on must not forget them
	if quiet := complete && len(events) == 0; !quiet || !o.ownerIsWatched() {
		if err := o.observeOwner(ctx); err != nil {
			return nil, err
		}
	}
	owner := o.owner
	if err := o.loadPolicy(ctx, owner.PolicyDir(), owner.CheckSource); err != nil {
		return nil, err
	}
	basis := Basis{
		Reading:   canon.List(nil).Text(CacheFormat).Text(chunk.ID).Digest(o.policy.ID).Digest(owner.Key()).Sum(),
		Labels:    in.LabelRevision,
		Outsiders: o.outsiders.id,
		Site:      o.siteID(),
	}
	if o.policy.ReadsDate {
		basis.AsOf = in.AsOf
	}
	old := o.corpus
	if old == nil || old.Basis.Reading != basis.Reading {
		old, complete = o.blank(basis), false
	}
	suspects := o.takeSuspects()
	var l *listing
	if complete {
		l = o.changes(events, suspects)
	}
	if l == &noChanges && basis == old.Basis {
		o.mustScan = false
		return old, nil
	}
	if l == nil {
		var err error
		if l, err = o.scan(ctx, suspects); err != nil {
			return nil, err
		}
	}
	basis.Outsiders, basis.Site = o.outsiders.id, o.siteID()
	if basis.Site != old.Basis.Site { // any page may have other facts
		old = o.blank(basis)
	}
	if o.site != nil {
		owner = plain{o.site}
	}
	root := old.Root
	root.Basis = basis
	d := &draft{reader: reader{o.policy, owner, in.AsOf}, tree: o.tree, old: old, outsiders: o.outsiders}
	c, err := d.update(ctx, root, l, in.Label)
	if err == nil {
		err = o.observeOwner(ctx)
	}
	if err != nil {
		return nil, err
	}
	if o.owner.Key() != owner.Key() {
		return nil, problem.Unsupportedf(envelope.MidWrite, "the governed state changed while it was read; try again")
	}
	if c.OwnerMemo = o.ownerMemo(); c.Equal(old) && bytes.Equal(c.OwnerMemo, old.OwnerMemo) {
		c = old
	}
	o.corpus, o.mustScan = c, false
	return c, nil
}

// blank returns a corpus with no pages, under the present policy and owner.
func (o *Observer) blank(basis Basis) *Corpus {
	standards, profile := o.owner.Identity(o.policy.Files)
	c := &Corpus{Root: Root{
		Basis:      basis,
		Name:       o.policy.Corpus,
		Governance: manifest.Governance{Standards: standards, Profile: profile, Policy: o.policy.ID},
		Chunker:    chunk.ID,
		Disclosure: o.policy.Disclosure,
	}}
	for i := range c.Shards {
		c.Shards[i] = emptyShard
	}
	return c
}

// Policy returns the policy of the last observation.
func (o *Observer) Policy() *policy.Policy { return o.policy }
