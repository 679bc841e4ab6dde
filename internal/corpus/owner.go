package corpus

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/internal/cambium"
	"github.com/cambium-retrieve/retrieve/internal/canon"
	"github.com/cambium-retrieve/retrieve/internal/frontmatter"
	"github.com/cambium-retrieve/retrieve/internal/policy"
	"github.com/cambium-retrieve/retrieve/internal/tree"
	"github.com/cambium-retrieve/retrieve/internal/watch"
	"github.com/cambium-retrieve/retrieve/manifest"
)

// An owner is whoever owns the facts about pages: a [*cambium.State], or [plain].
type owner interface {
	// Key changes whenever any fact, or the identity, could. Every page is then
	// read again.
	Key() digest.Digest
	PolicyDir() string
	// CheckSource vets the "from:" of a policy's fact.
	CheckSource(from string) error
	Identity(policyFiles []string) (manifest.Standards, manifest.Profile)
	// Load does whatever was put off until a page had to be read. It comes before Facts.
	Load(ctx context.Context) error
	// Facts returns the source of one page's facts, or why its frontmatter
	// cannot be read. It and Load are called concurrently.
	Facts(path string, page []byte) (func(from string) (any, error), error)
}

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

// plain is the owner of a folder with no governed state but its frontmatter.
type plain struct{}

func (plain) Key() digest.Digest { return digest.Digest{} }

func (plain) PolicyDir() string { return "." }

func (plain) CheckSource(from string) error { return policy.FrontmatterOnly(from) }

func (plain) Identity([]string) (manifest.Standards, manifest.Profile) {
	return manifest.Standards{}, manifest.Profile{}
}

func (plain) Load(context.Context) error { return nil }

func (plain) Facts(path string, page []byte) (func(from string) (any, error), error) {
	fields, err := frontmatter.Parse(path, page)
	return func(from string) (any, error) { return fields.Lookup(strings.TrimPrefix(from, "frontmatter.")) }, err
}

// outsiders are a Cambium repository's Markdown files that are out of scope.
// Cambium resolves a wiki link among all files, so one of these can be the page
// meant, or make the link ambiguous.
type outsiders struct {
	paths []string // sorted
	id    digest.Digest
}

func newOutsiders(paths []string) outsiders {
	slices.Sort(paths)
	list := canon.List(nil)
	for _, name := range paths {
		list = list.Text(name)
	}
	return outsiders{paths, list.Sum()}
}

func (s outsiders) has(name string) bool {
	_, found := slices.BinarySearch(s.paths, name)
	return found
}

// linkable reports whether Cambium's links could reach a file, or into a folder.
func (o *Observer) linkable(name string, folder bool) bool {
	if o.repository == nil || !folder && !isMarkdown(name) {
		return false
	}
	if !folder {
		name = path.Dir(name)
	}
	return name == "." || !slices.ContainsFunc(strings.Split(name, "/"), policy.Hidden)
}

func isMarkdown(name string) bool { return strings.EqualFold(path.Ext(name), ".md") }

// checkStaging refuses what a Cambium writer leaves beside a page that it is replacing.
func (o *Observer) checkStaging(name string) error {
	if o.repository == nil {
		return nil
	}
	return cambium.CheckName(path.Base(name))
}
