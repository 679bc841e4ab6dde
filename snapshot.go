package retrieve

import (
	"context"
	"io"
	"time"

	"github.com/cambium-retrieve/retrieve/diagnosis"
	"github.com/cambium-retrieve/retrieve/internal/corpus"
	"github.com/cambium-retrieve/retrieve/internal/git"
	"github.com/cambium-retrieve/retrieve/internal/tree"
	"github.com/cambium-retrieve/retrieve/internal/view"
	"github.com/cambium-retrieve/retrieve/manifest"
)

// When picks a state of the workspace. The zero value is now.
type When struct {
	Rev  string    // a Git revision to read in place of the folder
	AsOf time.Time // its UTC date is the one that the policy sees
}

func (w When) date(now time.Time) time.Time {
	if w.AsOf.IsZero() {
		return now
	}
	return w.AsOf.UTC()
}

func (w When) past(now time.Time) bool {
	return w.Rev != "" || w.date(now).Format(time.DateOnly) != now.Format(time.DateOnly)
}

// A Snapshot is a caller's view at one moment, to ask many questions of.
// Permissions are always those of the time when it was taken. It issues
// nothing and moves no watermark. It is safe for concurrent use.
type Snapshot struct {
	caller *Caller
	*observation
	view  *view.View
	tree  tree.Tree
	files corpus.FileCache
	past  bool // of another revision or date, so that nothing in it is current
}

// At returns a snapshot of the caller's view. Close it when done.
func (c *Caller) At(ctx context.Context, when When) (*Snapshot, error) {
	if when.past(c.r.now()) {
		return c.pin(ctx, when, nil)
	}
	s := &Snapshot{caller: c, tree: tree.Dir(c.r.dir)}
	var err error
	if s.observation, err = c.r.observe(ctx); err == nil {
		s.view, err = c.derive(ctx, s.observation, c.lastIssued())
	}
	if err != nil {
		return nil, forCaller(err)
	}
	return s, nil
}

// pin takes a snapshot that owes nothing to the state folder. It reads only the
// pages that differ from known, if that is given.
func (c *Caller) pin(ctx context.Context, when When, known *corpus.Corpus) (*Snapshot, error) {
	now := c.r.now()
	s := &Snapshot{caller: c, tree: tree.Dir(c.r.dir), past: when.past(now)}
	var err error
	if when.Rev != "" {
		if s.tree, err = git.Open(ctx, c.r.dir, when.Rev); err != nil {
			return nil, err
		}
	}
	observer := corpus.NewObserver(s.tree, nil)
	observer.Resume(known)
	if s.observation, err = c.r.look(ctx, observer, c.r.opts.Host, now, when.date(now)); err == nil {
		s.view, err = c.derive(ctx, s.observation, new(viewMemo))
	}
	if err != nil {
		_ = s.Close()
		return nil, forCaller(err)
	}
	return s, nil
}

// commit returns the commit that s reads, or "" for the folder.
func (s *Snapshot) commit() string {
	if revision, ok := s.tree.(*git.Revision); ok {
		return revision.Commit
	}
	return ""
}

// Close releases what reads a Git revision.
func (s *Snapshot) Close() error {
	if closer, ok := s.tree.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}

// Manifest returns the pages that the caller could retrieve.
func (s *Snapshot) Manifest() *manifest.Manifest { return s.view.Manifest() }

// Diagnose says why pages are not retrievable, as far as the caller may know.
// Given a path, it explains that page alone, eligible or not; a page that they
// may not have explained gives the same empty report as one that does not exist.
func (s *Snapshot) Diagnose(page string) diagnosis.Report { return s.view.Diagnose(page, s.policy) }

// Diagnose is [Snapshot.Diagnose] for now.
func (c *Caller) Diagnose(ctx context.Context, page string) (diagnosis.Report, error) {
	o, err := c.r.observe(ctx)
	if err != nil {
		return diagnosis.Report{}, forCaller(err)
	}
	lens, err := c.lens(ctx, o, c.lastIssued())
	if err != nil {
		return diagnosis.Report{}, forCaller(err)
	}
	return lens.Diagnose(page, o.policy), nil
}
