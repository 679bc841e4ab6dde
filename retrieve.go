package retrieve

import (
	"cmp"
	"context"
	"crypto"
	"crypto/ed25519"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/attest"
	"github.com/cambium-retrieve/retrieve/host"
	"github.com/cambium-retrieve/retrieve/internal/aside"
	"github.com/cambium-retrieve/retrieve/internal/corpus"
	"github.com/cambium-retrieve/retrieve/internal/mirror"
	"github.com/cambium-retrieve/retrieve/internal/state"
	"github.com/cambium-retrieve/retrieve/internal/tree"
	"github.com/cambium-retrieve/retrieve/internal/view"
	"github.com/cambium-retrieve/retrieve/internal/watch"
)

// Options configure a [Retriever]. Only Index is needed, and only to sync and search.
type Options struct {
	// Index opens the index: lexical.Open, for one.
	Index adapter.Opener
	// IndexName tells apart several indexes that share a state folder.
	IndexName string
	// Host supplies identity and permissions. The default reads grants.yaml at
	// the workspace's root.
	Host host.Host
	// ScopedTo, if set, names the one principal whose manifest the index holds.
	// Without it one index serves everyone, filtered by access labels.
	ScopedTo string
	// ConformanceRecords vouch for an adapter or a Host that is not built in.
	// Without one, its results are never better than unverified.
	ConformanceRecords []attest.Conformance
	// Reranker, if set, reorders the passages that passed the gate.
	Reranker Reranker

	// State is the private folder for indexes, the journal and the default key.
	// The default is one under the user's state directory.
	State string
	// Key is an Ed25519 key to sign with, in place of the state folder's. The
	// folder keeps its public half, so its envelopes verify after a change of key.
	Key crypto.Signer
	// ReadBackTTL is how long a full read-back of the index stands. A sync
	// renews it once half has passed. The default is 24 hours.
	ReadBackTTL time.Duration

	// NoWatch suits a process that makes one call and exits: it does not ask the
	// system for change events, so every call stats every page.
	NoWatch bool
	// Progress, if set, is told how many chunks a sync has sent, of how many.
	Progress func(done, total int)
	// Now is the clock. The default is [time.Now].
	Now func() time.Time
}

const (
	defaultReadBackTTL = 24 * time.Hour
	// maxSessions is how many principals' views are kept. One that was dropped is
	// derived again on its next use.
	maxSessions = 2048
)

// A Retriever governs retrieval from one workspace. It is safe for concurrent
// use, and other processes may use the same state folder meanwhile.
type Retriever struct {
	dir         string
	opts        Options
	provisional bool
	hostShipped attest.Conformance
	state       *state.Folder
	index       *index
	deriver     *view.Deriver
	sessions    *lru.Cache[string, *session]
	watcher     *watch.Watcher

	observing chan struct{} // a lock on observer and last, which a context can give up on
	turns     atomic.Uint64
	observer  *corpus.Observer
	last      *observation

	wholeMu sync.Mutex
	whole   mirror.Whole
}

// Open opens the workspace in dir. It reads the policy and the Host's evidence,
// and sets up the state folder if that is new.
func Open(ctx context.Context, dir string, opts Options) (*Retriever, error) {
	r, err := newRetriever(ctx, dir, opts)
	if err != nil {
		return nil, err
	}
	if err := r.openState(ctx); err != nil {
		r.watcher.Close()
		return nil, err
	}
	r.index = newIndex(r.state, &r.opts)
	return r, nil
}

// newRetriever returns one with no state, key or index, which can only look.
func newRetriever(ctx context.Context, dir string, opts Options) (*Retriever, error) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, &InputError{File: dir, Problem: "this is not a folder", Remedy: "name the folder that holds the pages"}
	}
	abs, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if opts.Host == nil {
		opts.Host = host.NewFile(filepath.Join(abs, "grants.yaml"))
	}
	if opts.Now == nil {
		opts.Now = time.Now
	}
	if opts.Progress == nil {
		opts.Progress = func(int, int) {}
	}
	opts.ReadBackTTL = cmp.Or(opts.ReadBackTTL, defaultReadBackTTL)
	sessions, _ := lru.New[string, *session](maxSessions) // fails only for a size below 1
	r := &Retriever{
		dir: abs, opts: opts, provisional: aside.Provisional.In(ctx), hostShipped: shipped(opts.Host), index: noIndex(),
		deriver: view.NewDeriver(), sessions: sessions, observing: make(chan struct{}, 1),
	}
	if !opts.NoWatch {
		r.watcher = watch.New(abs)
	}
	r.observer = corpus.NewObserver(tree.Dir(abs), r.watcher)
	return r, nil
}

func (r *Retriever) openState(ctx context.Context) error {
	name, err := r.observer.Name(ctx)
	if err != nil {
		return err
	}
	var recalled host.Evidence
	_, isFile := r.opts.Host.(*host.File)
	if isFile {
		recalled = state.LastEvidence(r.opts.State, r.dir, name)
	}
	evidence, err := observeHost(aside.LastEvidence.With(ctx, recalled), r.opts.Host)
	if err != nil {
		return err
	}
	dir, err := state.Place(r.opts.State, r.dir, evidence.Tenant, name)
	if err != nil {
		return err
	}
	if r.state, err = state.Open(ctx, dir, evidence.Tenant, name); err != nil {
		return err
	}
	if isFile && evidence.Revision != recalled.Revision {
		_ = r.state.Cache.SaveEvidence(evidence.Evidence) // without it the next process is only slower
	}
	if r.opts.Key == nil {
		r.opts.Key, err = r.state.Key()
		return err
	}
	if _, ok := r.opts.Key.Public().(ed25519.PublicKey); !ok {
		return &InputError{Problem: fmt.Sprintf("the signing key is a %T", r.opts.Key.Public()), Remedy: "use an Ed25519 key"}
	}
	return r.state.Trust(r.PublicKey())
}

// PublicKey returns the key that verifies what r signs.
func (r *Retriever) PublicKey() ed25519.PublicKey { return r.opts.Key.Public().(ed25519.PublicKey) }

// StateDir returns the private state folder.
func (r *Retriever) StateDir() string { return r.state.Dir }

// Close releases the index and the watcher. It leaves the Host to its owner.
func (r *Retriever) Close() error {
	r.watcher.Close()
	return r.index.close()
}

// now returns the time as it is signed: in UTC, to the second.
func (r *Retriever) now() time.Time { return r.opts.Now().UTC().Truncate(time.Second) }
