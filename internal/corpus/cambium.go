package corpus

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"

	"github.com/cambium-retrieve/retrieve/internal/cambium"
	"github.com/cambium-retrieve/retrieve/internal/tree"
	"github.com/cambium-retrieve/retrieve/internal/watch"
)

// observeOwner brings o.owner up to date.
func (o *Observer) observeOwner(ctx context.Context) error {
	governed, err := cambium.Governs(o.tree)
	if err != nil {
		return ownerFailed(err)
	}
	if !governed {
		o.owner, o.repository = plain{}, nil
		return nil
	}
	if o.repository == nil {
		var memo []byte
		if o.corpus != nil {
			memo = o.corpus.OwnerMemo
		}
		o.governed = &watchedTree{Tree: o.tree, watcher: o.watcher}
		o.repository = cambium.Open(o.governed, memo)
	}
	state, err := o.repository.Observe(ctx)
	if err == nil {
		o.owner = state
	}
	return ownerFailed(err)
}

// A watchedTree watches each folder that is listed through it.
type watchedTree struct {
	tree.Tree
	watcher *watch.Watcher
	linked  bool // a listed file has another name, through which it can change unseen
}

func (t *watchedTree) ReadDir(dir string) ([]tree.Entry, error) {
	t.watcher.Add(dir)
	entries, err := t.Tree.ReadDir(dir)
	t.linked = t.linked || slices.ContainsFunc(entries, func(e tree.Entry) bool { return e.Linked })
	return entries, err
}

// ownerIsWatched reports whether any change to the owner would raise an event.
// That spares each query a stat of every receipt file.
func (o *Observer) ownerIsWatched() bool { return o.repository != nil && !o.governed.linked }

// ownerFailed reports a state file that cannot be read as it would a folder of pages.
func ownerFailed(err error) error {
	if _, ok := errors.AsType[*fs.PathError](err); ok {
		return unreadable(err)
	}
	return err
}

// ownerMemo returns what spares the next process from reading the governed state.
func (o *Observer) ownerMemo() []byte {
	if o.repository == nil {
		return nil
	}
	return o.repository.Memo()
}

// locatePolicy finds the policy's folder without observing the owner, so that a
// workspace can be opened while its state is being written. The check that it
// returns is loose; an observation applies the owner's own.
func locatePolicy(t tree.Tree) (dir string, check func(from string) error, err error) {
	if governed, err := cambium.Governs(t); !governed {
		return ".", plain{}.CheckSource, ownerFailed(err)
	}
	dir, err = cambium.PolicyDir(t)
	return dir, func(string) error { return nil }, ownerFailed(err)
}

// checkStaging refuses what a Cambium writer leaves beside a page that it is replacing.
func (o *Observer) checkStaging(name string) error {
	if o.repository == nil {
		return nil
	}
	return cambium.CheckName(path.Base(name))
}
