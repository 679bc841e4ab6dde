package retrieve

import (
	"context"
	"io"
	"path"
	"path/filepath"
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
	files corpus.Files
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
		session := c.session()
		session.mu.Lock()
		memo := session.now // a copy: what the session holds is what was last issued
		session.mu.Unlock()
		s.view, err = c.derive(ctx, s.observation, &memo)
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
func (s *Snapshot) Diagnose(page string) diagnosis.Report {
	report := diagnosis.Report{Format: diagnosis.Format, Objects: []diagnosis.Explanation{}, Aggregates: []diagnosis.Bucket{}}
	if page == "" {
		objects, aggregates := s.view.Diagnose(s.policy)
		report.Objects, report.Aggregates = append(report.Objects, objects...), append(report.Aggregates, aggregates...)
	} else if e, ok := s.view.Explain(s.corpus.Page(path.Clean(filepath.ToSlash(page))), s.policy); ok {
		report.Objects = append(report.Objects, e)
	}
	return report
}

// Diagnose is [Snapshot.Diagnose] for now.
func (c *Caller) Diagnose(ctx context.Context, page string) (diagnosis.Report, error) {
	s, err := c.At(ctx, When{})
	if err != nil {
		return diagnosis.Report{}, err
	}
	return s.Diagnose(page), nil
}
