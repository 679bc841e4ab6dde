package retrieve

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/attest"
	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/internal/canon"
	"github.com/cambium-retrieve/retrieve/internal/corpus"
	"github.com/cambium-retrieve/retrieve/internal/mirror"
	"github.com/cambium-retrieve/retrieve/internal/problem"
	"github.com/cambium-retrieve/retrieve/internal/state"
	"github.com/cambium-retrieve/retrieve/manifest"
)

var (
	errNoIndex = &InputError{Problem: "there is no index", Remedy: "set Options.Index, to lexical.Open for one"}
	errClosed  = errors.New("the retriever is closed")
)

// An index is the adapter, opened on first use, and the record of its last
// read-back, which other processes may replace.
type index struct {
	name  string
	home  adapter.Home
	cache *state.Cache

	opening chan struct{} // a lock that a caller can give up on: an adapter may hang
	open    adapter.Opener
	adapter adapter.Adapter
	opened  atomic.Pointer[described]

	recordMu sync.Mutex
	loaded   atomic.Pointer[loadedRecord]
	doubts   sync.Map // doubt → whether the cache has it
}

// described is an open adapter and what it last said of itself.
type described struct {
	adapter.Adapter
	adapter.Description
	shipped attest.Conformance
}

func (d *described) enforces(mode manifest.Mode) error {
	if slices.Contains(d.Modes, mode) {
		return nil
	}
	remedy := "use another index"
	if mode == manifest.Filtered && slices.Contains(d.Modes, manifest.Scoped) {
		remedy = "give each principal an index of their own, with --scoped or Options.ScopedTo"
	}
	return problem.Unsupportedf(envelope.ModeUnsupported, "%s cannot enforce the %s mode; %s", d.Component, mode, remedy)
}

type loadedRecord struct {
	record  *mirror.Record // nil if there is none
	version uint64         // of the cache
}

// noIndex is the index of a retriever that has no state folder.
func noIndex() *index { return &index{opening: make(chan struct{}, 1)} }

func newIndex(folder *state.Folder, opts *Options) *index {
	name := state.Name(folder.Corpus, folder.Tenant, opts.IndexName, opts.ScopedTo)
	home := adapter.Home{Dir: folder.IndexDir(name), Name: "cambium-" + name}
	return &index{name: name, home: home, cache: folder.Cache, opening: make(chan struct{}, 1), open: opts.Index}
}

// get returns the open adapter.
func (x *index) get(ctx context.Context) (*described, error) {
	if d := x.opened.Load(); d != nil {
		return d, nil
	}
	return x.describe(ctx)
}

// embedder returns the identity of the index's embedder, if there is one of each.
func (x *index) embedder(ctx context.Context) (string, error) {
	d, err := x.get(ctx)
	if errors.Is(err, errNoIndex) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	return d.Layers[adapter.Embedder], nil
}

// describe asks the adapter afresh what it is: a model can change under it.
func (x *index) describe(ctx context.Context) (*described, error) {
	select {
	case x.opening <- struct{}{}:
		defer func() { <-x.opening }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if x.open == nil {
		return nil, errNoIndex
	}
	if x.adapter == nil {
		opened, err := x.open(ctx, x.home)
		if err != nil {
			return nil, fmt.Errorf("opening the index: %w", err)
		}
		x.adapter = opened
	}
	description, err := x.adapter.Describe(ctx)
	if err == nil {
		_, err = canon.Marshal(description)
	}
	if err == nil && slices.Contains([]string{description.Name, description.Version}, "") {
		err = errors.New("it gave no name or no version")
	}
	if err != nil {
		return nil, fmt.Errorf("describing the index: %w", err)
	}
	d := &described{x.adapter, description, shipped(x.adapter)}
	x.opened.Store(d)
	return d, nil
}

func (x *index) close() error {
	x.opening <- struct{}{}
	defer func() { <-x.opening }()
	closer, ok := x.adapter.(io.Closer)
	x.adapter, x.open = nil, func(context.Context, adapter.Home) (adapter.Adapter, error) { return nil, errClosed }
	x.opened.Store(nil)
	if ok {
		return closer.Close()
	}
	return nil
}

// record returns the record as it is now, or nil. It shares shards with present.
func (x *index) record(present *corpus.Corpus) (*mirror.Record, error) {
	version := x.cache.Version()
	if l := x.loaded.Load(); l != nil && l.version == version {
		return l.record, nil
	}
	x.recordMu.Lock()
	defer x.recordMu.Unlock()
	var before *corpus.Corpus
	if l := x.loaded.Load(); l != nil && l.version >= version {
		return l.record, nil
	} else if l != nil && l.record != nil {
		before = l.record.Corpus
	}
	record := new(mirror.Record)
	c, hostState, err := x.cache.Load(x.name, record, present, before)
	if err != nil {
		return nil, err
	}
	if record.Corpus, record.Evidence.State = c, hostState; c == nil {
		record = nil
	} else {
		x.recallDoubts(record)
	}
	x.loaded.Store(&loadedRecord{record, version})
	return record, nil
}

// lastRecord returns the record as it was last seen, or nil.
func (x *index) lastRecord() *mirror.Record {
	if l := x.loaded.Load(); l != nil {
		return l.record
	}
	return nil
}

// save is for the holder of the index's lock.
func (x *index) save(record *mirror.Record) error {
	x.recordMu.Lock()
	defer x.recordMu.Unlock()
	version := x.cache.Version()
	note := *record
	note.Evidence.State = "" // which may be a whole grants file
	if err := x.cache.Save(x.name, record.Corpus, note, record.Evidence.State); err != nil {
		x.loaded.Store(nil) // it may have been committed all the same
		return err
	}
	if l := x.loaded.Load(); l == nil || l.version != version {
		x.recallDoubts(record)
	}
	x.loaded.Store(&loadedRecord{record, version})
	return nil
}
