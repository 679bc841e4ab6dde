// Package faulty tests the suite. It holds sound engines of several kinds, which
// must pass, and implementations with one fault each, which must be caught by
// the case that each names.
package faulty

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/manifest"
)

// An Adapter is the sound in-memory engine, but for the hooks that are set.
type Adapter struct {
	Name string
	Case string // that must catch it; "" if it is sound
	Rule string // that the case must blame

	modes    []manifest.Mode
	storeKey func(adapter.Home) string
	rank     ranker
	admits   func(have, want []string) bool
	hooks
}

// hooks stand in for the engine's methods, and may call them.
type hooks struct {
	onOpen      func(*engine)
	onDescribe  func(*engine, *adapter.Description)
	onApply     func(*engine, adapter.Batch) error
	onInventory func(*engine, adapter.Selection) ([]adapter.Entry, adapter.Summary, error)
	onSearch    func(*engine, adapter.Query) (adapter.Result, error)
	onDrop      func(*engine) error
}

// A store is kept as if on a server: it outlives its engines and their folders.
type store struct {
	sync.Mutex
	stamp  adapter.Stamp
	chunks []adapter.Chunk
	spare  []adapter.Chunk // for a fault to keep things in
	next   *store          // a build that is not served yet
}

// An engine is one open adapter.
type engine struct {
	Adapter
	*store
	ctx  context.Context // of the call in hand
	home adapter.Home
	memo map[string]adapter.Result // for a fault to keep things in
}

// Opener returns an opener with a server of its own.
func (a Adapter) Opener() adapter.Opener {
	var server sync.Map
	return func(_ context.Context, home adapter.Home) (adapter.Adapter, error) {
		key := home.Name
		if a.storeKey != nil {
			key = a.storeKey(home)
		}
		s, _ := server.LoadOrStore(key, new(store))
		e := &engine{Adapter: a, store: s.(*store), home: home, memo: map[string]adapter.Result{}}
		e.complete()
		defer e.enter(context.Background())()
		e.onOpen(e)
		return e, nil
	}
}

// complete fills in the sound behaviour wherever there is no hook.
func (e *engine) complete() {
	if e.modes == nil {
		e.modes = []manifest.Mode{manifest.Filtered, manifest.Scoped, manifest.PreBounded}
	}
	if e.rank == nil {
		e.rank = lexical
	}
	if e.admits == nil {
		e.admits = overlap(func(a, b string) bool { return a == b })
	}
	if e.onOpen == nil {
		e.onOpen = func(*engine) {}
	}
	if e.onDescribe == nil {
		e.onDescribe = func(*engine, *adapter.Description) {}
	}
	if e.onApply == nil {
		e.onApply = (*engine).apply
	}
	if e.onInventory == nil {
		e.onInventory = (*engine).inventory
	}
	if e.onSearch == nil {
		e.onSearch = (*engine).search
	}
	if e.onDrop == nil {
		e.onDrop = (*engine).drop
	}
}

func (e *engine) enter(ctx context.Context) (leave func()) {
	e.Lock()
	e.ctx = ctx
	return e.Unlock
}

func (e *engine) Describe(ctx context.Context) (adapter.Description, error) {
	defer e.enter(ctx)()
	d := adapter.Description{Component: manifest.Component{Name: e.Name, Version: "1"}, Modes: e.modes, Layers: map[string]string{"ranker": "1"}}
	e.onDescribe(e, &d)
	return d, nil
}

func (e *engine) Apply(ctx context.Context, b adapter.Batch) error {
	defer e.enter(ctx)()
	return e.onApply(e, b)
}

func (e *engine) Inventory(ctx context.Context, s adapter.Selection, visit func(adapter.Entry) error) (adapter.Summary, error) {
	defer e.enter(ctx)()
	entries, summary, err := e.onInventory(e, s)
	for i := 0; err == nil && i < len(entries); i++ {
		err = visit(entries[i])
	}
	return summary, err
}

func (e *engine) Search(ctx context.Context, q adapter.Query) (adapter.Result, error) {
	defer e.enter(ctx)()
	return e.onSearch(e, q)
}

func (e *engine) Drop(ctx context.Context) error {
	defer e.enter(ctx)()
	return e.onDrop(e)
}

func (e *engine) apply(b adapter.Batch) error { return e.take(b) }

func (s *store) take(b adapter.Batch) error {
	if !b.Follows(s.stamp) {
		return adapter.ErrOutOfOrder
	}
	chunks := map[digest.Digest]adapter.Chunk{}
	for _, c := range s.chunks {
		if b.Index == s.stamp.Index && !slices.Contains(b.Delete, c.ID) {
			chunks[c.ID] = c
		}
	}
	for _, c := range b.Put {
		chunks[c.ID] = c
	}
	s.stamp = b.Stamp
	s.chunks = slices.SortedFunc(maps.Values(chunks), func(a, b adapter.Chunk) int { return a.ID.Compare(b.ID) })
	return nil
}

func (e *engine) inventory(s adapter.Selection) (entries []adapter.Entry, _ adapter.Summary, _ error) {
	for _, c := range e.chunks {
		if s.All || slices.Contains(s.Objects, c.Object) {
			entries = append(entries, c.Entry)
		}
	}
	return entries, adapter.Summary{Stamp: e.stamp, Total: len(e.chunks)}, nil
}

func (e *engine) visible(labels []string) []adapter.Chunk {
	return without(e.chunks, func(c adapter.Chunk) bool { return !e.admits(c.Labels, labels) })
}

func (e *engine) search(q adapter.Query) (adapter.Result, error) {
	return adapter.Result{Stamp: e.stamp, Hits: best(e.rank(e, e.visible(q.Labels), q), q.Limit)}, nil
}

func (e *engine) drop() error {
	e.stamp, e.chunks, e.spare, e.next = adapter.Stamp{}, nil, nil, nil
	return nil
}

func overlap(equal func(have, want string) bool) func(have, want []string) bool {
	return func(have, want []string) bool {
		return slices.ContainsFunc(have, func(h string) bool {
			return slices.ContainsFunc(want, func(w string) bool { return equal(h, w) })
		})
	}
}

func without[T any](s []T, drop func(T) bool) []T { return slices.DeleteFunc(slices.Clone(s), drop) }

func first[T any](s []T, n int) []T { return s[:min(n, len(s))] }
