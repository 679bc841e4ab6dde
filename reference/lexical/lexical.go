// Package lexical is the default adapter: an embedded index of Bleve's segments,
// ranked by BM25 over exactly the chunks that a query's labels reach. A shared
// index thus scores bit for bit as a private index of the caller's view would.
//
// Any number of processes may search a store while one writes to it, and none
// waits for another.
package lexical

import (
	"context"
	_ "embed" // for the conformance record
	"errors"
	"os"
	"path/filepath"
	"sync"

	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/attest"
	"github.com/cambium-retrieve/retrieve/manifest"
)

//go:embed conformance.json
var record []byte

var errClosed = errors.New("the lexical index is closed")

// Open is an [adapter.Opener]. The adapter keeps its files under home.Dir, and
// also implements [attest.Certified] and [io.Closer].
func Open(_ context.Context, home adapter.Home) (adapter.Adapter, error) {
	if home.Dir == "" {
		return nil, errors.New("the lexical index needs a folder")
	}
	return &lexical{
		store:   store(filepath.Join(home.Dir, "bleve")),
		cache:   newCache(cacheBytes),
		loading: make(chan struct{}, 1),
	}, nil
}

type lexical struct {
	store store
	cache *cache

	writing   sync.Mutex
	analysers []*analyser // kept from one batch of a sync to the next, for their memos

	loading chan struct{} // a lock, held while latest is being replaced
	mu      sync.Mutex    // guards the rest
	latest  *snapshot
	closed  bool
}

func (*lexical) Describe(context.Context) (adapter.Description, error) {
	return adapter.Description{
		Component: manifest.Component{Name: "cambium-lexical", Version: "1"},
		Modes:     []manifest.Mode{manifest.Filtered, manifest.Scoped, manifest.PreBounded},
		Layers:    map[string]string{"analyser": analyserID, "ranking": rankingID},
	}, nil
}

func (*lexical) Conformance() attest.Conformance {
	conformance, _ := attest.DecodeConformance(record) // the zero record covers nothing
	return conformance
}

func (l *lexical) Drop(context.Context) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	l.keep(nil)
	// Renamed first, the store never looks half deleted to a reader.
	trash := string(l.store) + ".dropped"
	if err := os.RemoveAll(trash); err != nil {
		return err
	}
	if err := os.Rename(string(l.store), trash); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return os.RemoveAll(trash)
}

// Close unmaps the store once the calls under way have returned.
func (l *lexical) Close() error {
	l.mu.Lock()
	l.closed = true
	l.mu.Unlock()
	l.keep(nil)
	return nil
}

// snapshot returns the store as it is now. The caller releases it.
func (l *lexical) snapshot(ctx context.Context) (*snapshot, error) {
	for {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		held, err := l.held()
		if err != nil {
			return nil, err
		}
		if held != nil && held.isCurrent(l.store) {
			return held, nil
		}
		select {
		case l.loading <- struct{}{}:
			fresh, err := l.reload(held)
			<-l.loading
			held.release()
			if !errors.Is(err, errOvertaken) {
				return fresh, err
			}
		case <-ctx.Done():
			held.release()
		}
	}
}

// reload replaces stale, unless another goroutine just has.
func (l *lexical) reload(stale *snapshot) (*snapshot, error) {
	l.mu.Lock()
	replaced := l.latest != stale
	l.mu.Unlock()
	if replaced {
		return nil, errOvertaken
	}
	fresh, err := load(l.store, stale)
	if !errors.Is(err, errOvertaken) {
		l.keep(fresh)
	}
	if err == nil {
		l.cache.resize(fresh.Total)
		l.cache.sweep(fresh.parts)
	}
	return fresh, err
}

// held returns the latest snapshot, if any. The caller releases it.
func (l *lexical) held() (*snapshot, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return nil, errClosed
	}
	return l.latest.retain(), nil
}

// keep makes s, which may be nil, the latest snapshot.
func (l *lexical) keep(s *snapshot) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.latest.release()
	l.latest = nil
	if !l.closed {
		l.latest = s.retain()
	}
}
