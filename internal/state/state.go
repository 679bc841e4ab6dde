// Package state is the private folder that holds all that is not the workspace:
//
//	state.json     its format, tenant, corpus and feed stream
//	key.pem        the default signing key
//	keys/          the public keys of earlier and external signers
//	token.secret   what signs the bearer tokens that the operator issues
//	journal.db     watermarks and the operator's record
//	cache.db       the last observation, each index's last read-back, and memos
//	cache/         the large parts of those
//	checkout.memo  which files match their Git objects
//	index/         a folder for each index
//
// The cache, the memo and the indexes are rebuilt when damaged. The rest never is.
package state

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/gofrs/flock"

	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/internal/durable"
	"github.com/cambium-retrieve/retrieve/internal/journal"
	"github.com/cambium-retrieve/retrieve/internal/problem"
	"github.com/cambium-retrieve/retrieve/internal/store"
)

// Format is the version of the folder's layout and of the journal.
const Format = "cambium-state/v1"

const (
	identityFile = "state.json"
	journalFile  = "journal.db"
	createLock   = "create.lock"
	// creating marks a folder whose first set-up has not finished. Nothing was
	// issued from it, so it may be set up again.
	creating = "creating"

	lockTimeout = time.Minute
)

// A Folder is an open state folder. It holds no lock and no open file.
type Folder struct {
	Dir string
	Identity
	Journal *journal.Journal
	Cache   *Cache
}

// Identity says whose state a folder holds.
type Identity struct {
	Format string        `json:"format"`
	Tenant string        `json:"tenant"`
	Corpus string        `json:"corpus"`
	Stream digest.Digest `json:"stream"`
}

// Open opens the state folder of a tenant's corpus, and sets it up if it is new.
func Open(ctx context.Context, dir, tenant, corpus string) (*Folder, error) {
	f, err := Existing(dir)
	if errors.Is(err, fs.ErrNotExist) {
		if err = create(ctx, dir, tenant, corpus); err == nil {
			f, err = Existing(dir)
		}
	}
	if err == nil && (f.Tenant != tenant || f.Corpus != corpus) {
		return nil, &problem.Input{File: dir, Problem: "this state folder belongs to another tenant or corpus", Remedy: "give each its own"}
	}
	return f, err
}

// Existing opens a state folder. The error is [fs.ErrNotExist] if it is not set up.
func Existing(dir string) (*Folder, error) {
	name := filepath.Join(dir, identityFile)
	data, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	f := &Folder{Dir: dir, Cache: &Cache{
		db: store.At(filepath.Join(dir, "cache.db")), blobs: blobs(filepath.Join(dir, "cache")), lock: filepath.Join(dir, "cache.lock"),
	}}
	var version struct {
		Format string `json:"format"`
	}
	_ = json.Unmarshal(data, &version) // apart, since the rest may have another shape
	err = json.Unmarshal(data, &f.Identity)
	switch {
	case strings.HasPrefix(version.Format, "cambium-state/") && version.Format != Format:
		return nil, &problem.Input{
			File: name, Problem: fmt.Sprintf("its format is %q, and this release reads %q", version.Format, Format),
			Remedy: "use the release that wrote it, or a later one",
		}
	case err != nil || f.Format != Format || f.Stream.IsZero():
		return nil, damaged(name, "it cannot be read")
	}
	f.Journal = journal.At(filepath.Join(dir, journalFile), f.Stream)
	return f, nil
}

func damaged(name string, cause any) error {
	return fmt.Errorf("%s: %w: %v; restore this file from a backup, or move the state folder aside to start a new feed stream with a new key",
		name, store.ErrDamaged, cause)
}

func create(ctx context.Context, dir, tenant, corpus string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if err := checkUnused(dir, false); err != nil {
		return err
	}
	unlock, err := lock(ctx, filepath.Join(dir, createLock))
	if err != nil {
		return err
	}
	defer unlock()
	if _, err := os.Stat(filepath.Join(dir, identityFile)); err == nil {
		return nil // another process got there first
	}
	if err := checkUnused(dir, true); err != nil {
		return err
	}
	id := Identity{Format: Format, Tenant: tenant, Corpus: corpus}
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return err
	}
	marker := filepath.Join(dir, creating)
	err = errors.Join(os.Chmod(dir, 0o700), durable.WriteFile(marker, nil), os.RemoveAll(filepath.Join(dir, journalFile)))
	if err == nil {
		err = writeKey(dir, key)
	}
	if err == nil {
		id.Stream, err = journal.Create(filepath.Join(dir, journalFile))
	}
	if err != nil {
		return err
	}
	data, _ := json.Marshal(id) // tenant and corpus were decoded from UTF-8
	if err := durable.WriteFile(marker, data); err != nil {
		return err
	}
	return durable.Rename(marker, filepath.Join(dir, identityFile))
}

// checkUnused refuses to set up a folder that holds someone's files, or a state
// that has lost its identity. Without the lock it can judge only a folder that
// no other process is setting up.
func checkUnused(dir string, locked bool) error {
	entries, err := os.ReadDir(dir)
	has := func(name string) bool {
		return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == name })
	}
	_, noLock := os.Stat(filepath.Join(dir, createLock)) // after the listing, since it is made first
	switch {
	case err != nil || len(entries) == 0 || noLock == nil && (!locked || has(creating)):
		return err
	case has(journalFile) || noLock == nil && has(keyFile):
		return damaged(filepath.Join(dir, identityFile), "it is missing")
	case noLock != nil:
		return &problem.Input{File: dir, Problem: "this folder holds other files", Remedy: "keep the state in a new or empty folder"}
	}
	return nil
}

// IndexDir returns the folder of the index with this name.
func (f *Folder) IndexDir(name string) string { return filepath.Join(f.Dir, "index", name) }

// LockIndex makes the caller the only writer of the named index. The system
// releases the lock if the process dies.
func (f *Folder) LockIndex(ctx context.Context, name string) (unlock func(), err error) {
	return lock(ctx, filepath.Join(f.Dir, name+".lock"))
}

func lock(ctx context.Context, name string) (unlock func(), err error) {
	wait, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	l := flock.New(name)
	if _, err := l.TryLockContext(wait, 5*time.Millisecond); err != nil {
		if ctx.Err() == nil && wait.Err() != nil {
			err = fmt.Errorf("%s: %w for over %v; try again when that has finished", name, store.ErrBusy, lockTimeout)
		}
		return nil, err
	}
	return func() { _ = l.Unlock() }, nil
}
