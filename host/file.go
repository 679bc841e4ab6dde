package host

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"sync"

	"github.com/go-json-experiment/json"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/cambium-retrieve/retrieve/attest"
	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/internal/aside"
	"github.com/cambium-retrieve/retrieve/internal/problem"
	"github.com/cambium-retrieve/retrieve/internal/text"
	"github.com/cambium-retrieve/retrieve/internal/tree"
	"github.com/cambium-retrieve/retrieve/manifest"
)

const maxGrantsBytes = 256 << 20

var fileComponent = manifest.Component{Name: "cambium-grants-file", Version: "1"}

//go:embed conformance.json
var fileRecord []byte

// A File is the Host whose evidence is a grants file, read live. The file either
// lists principals and their grants, or names a pre-bounded corpus;
// docs/grants.md describes both.
type File struct {
	path   string
	parsed *lru.Cache[string, *grants] // by revision: the present file, and those of recent syncs

	mu    sync.Mutex
	stamp tree.Stamp
	last  Evidence
}

// NewFile returns the Host for the grants file at path. It does not read it yet.
func NewFile(path string) *File {
	parsed, _ := lru.New[string, *grants](4) // fails only for a size below 1
	return &File{path: path, parsed: parsed}
}

// Observe implements [Host].
func (f *File) Observe(ctx context.Context) (Evidence, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if e, ok := aside.LastEvidence.In(ctx).(Evidence); ok && f.last.Revision == "" && e.Host == fileComponent {
		f.last = e
	}
	// The operator named this file, so links are followed: mounted secrets are links.
	resolved, err := filepath.EvalSymlinks(f.path)
	if err != nil {
		return Evidence{}, f.unreadable(err)
	}
	dir, name := tree.Dir(filepath.Dir(resolved)), filepath.Base(resolved)
	if entry, err := dir.Stat(name); err == nil && entry.Stamp.Same(f.stamp) {
		return f.last, nil
	}
	data, stamp, err := dir.ReadFinished(ctx, name, maxGrantsBytes) // the first half may lack the denies
	if errors.Is(err, tree.ErrUnfinished) {
		return Evidence{}, problem.Unsupportedf(envelope.MidWrite, "the grants file is still being written")
	} else if err != nil {
		return Evidence{}, cmp.Or(ctx.Err(), f.unreadable(err))
	}
	data = text.Clean(data)
	if revision := digest.Of(data).String(); revision != f.last.Revision {
		book, err := parseGrants(f.path, data)
		if err != nil {
			return Evidence{}, err
		}
		state, err := json.Marshal(book, json.Deterministic(true))
		if err != nil {
			return Evidence{}, err
		}
		g := newGrants(book)
		f.parsed.Add(revision, g)
		f.last = Evidence{
			Host: fileComponent, Tenant: g.Tenant, Boundary: g.Boundary, ExpiresAt: g.ExpiresAt,
			Revision: revision, LabelRevision: g.labelRevision(), State: string(state),
		}
	}
	f.stamp = stamp
	return f.last, nil
}

func (f *File) unreadable(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return &problem.Input{File: f.path, Problem: "there is no grants file", Remedy: `run "cambium-retrieve init", or name one with --grants`}
	}
	return &problem.Input{File: f.path, Problem: err.Error(), Remedy: "make it a readable file"}
}

func (f *File) grants(e Evidence) (*grants, error) {
	if g, ok := f.parsed.Get(e.Revision); ok {
		return g, nil
	}
	book := new(rulebook)
	if err := json.Unmarshal([]byte(e.State), book); err != nil {
		return nil, fmt.Errorf("the evidence is not that of a grants file: %w", err)
	}
	g := newGrants(book)
	f.parsed.Add(e.Revision, g)
	return g, nil
}

// Label implements [Host]. A page has one label, which names the set of path
// rules that match it, or none if no grant does.
func (f *File) Label(_ context.Context, e Evidence, paths []string) ([][]string, error) {
	g, err := f.grants(e)
	if err != nil {
		return nil, err
	}
	labels := make([][]string, len(paths))
	for i, path := range paths {
		labels[i] = g.label(path)
	}
	return labels, nil
}

// Resolve implements [Host].
func (f *File) Resolve(_ context.Context, e Evidence, p Principal, labels []string) ([]Rights, error) {
	g, err := f.grants(e)
	if err != nil {
		return nil, err
	}
	return g.resolve(p, labels)
}

// Conformance implements [attest.Certified].
func (f *File) Conformance() attest.Conformance {
	record, _ := attest.DecodeConformance(fileRecord) // the zero record covers nothing
	return record
}
