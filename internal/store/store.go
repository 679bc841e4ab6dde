// Package store is a bbolt file that several processes share. It is locked only
// for the length of a transaction, every value is checksummed, and damage is an
// error, never a crash or a fresh start.
package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"runtime/debug"
	"sync"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

const lockTimeout = 30 * time.Second

var (
	// ErrDamaged reports a file that is missing, corrupt or rolled back.
	ErrDamaged = errors.New("damaged")
	// ErrBusy reports that another process held a lock for too long.
	ErrBusy = errors.New("busy in another process")
)

// A DB is safe for concurrent use, and holds nothing open between transactions.
type DB struct {
	path  string
	mu    sync.Mutex // spares this process's goroutines bbolt's slow lock polling
	clock clock
}

// At returns the store in the file at path.
func At(path string) *DB { return &DB{path: path, clock: clock{path: path + ".tick"}} }

// Create replaces the file with a new store, filled by init.
func (db *DB) Create(init func(*Tx) error) error {
	db.mu.Lock()
	defer db.mu.Unlock()
	draft := fmt.Sprintf("%s.%x.new", db.path, rand.Uint64())
	defer os.Remove(draft)
	b, err := bolt.Open(draft, 0o600, nil)
	if err != nil {
		return err
	}
	now := tick{id: rand.Uint64()}
	err = b.Update(func(raw *bolt.Tx) error {
		tx := &Tx{raw: raw}
		tx.Put(metaBucket, tickKey, now.bytes())
		return errors.Join(init(tx), tx.err)
	})
	if err = errors.Join(err, b.Close()); err != nil {
		return err
	}
	if err := os.Rename(draft, db.path); err != nil {
		return err
	}
	db.clock.saw(now)
	return db.clock.publish(now)
}

// Version changes whenever another process has written. It costs one small read.
func (db *DB) Version() uint64 { return db.clock.version() }

// View runs fn in a read-only transaction.
func (db *DB) View(fn func(*Tx) error) error { return db.transact(false, fn) }

// Update runs fn in a transaction that is durable when Update returns.
func (db *DB) Update(fn func(*Tx) error) error { return db.transact(true, fn) }

func (db *DB) transact(writable bool, fn func(*Tx) error) (err error) {
	db.mu.Lock()
	defer db.mu.Unlock()
	// bbolt trusts its memory map: a cut or corrupt file faults or panics.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if p := recover(); p != nil {
			err = db.damaged(p)
		}
	}()
	b, err := db.open(writable)
	if err != nil {
		return err
	}
	defer b.Close()
	raw, err := b.Begin(writable)
	if err != nil {
		return err
	}
	defer func() { _ = raw.Rollback() }()

	tx := &Tx{raw: raw}
	now, ok := parseTick(tx.Get(metaBucket, tickKey))
	published := db.clock.read()
	switch {
	case !ok:
		return db.damaged("it has no valid header")
	case published.id == now.id && published.count > now.count:
		return db.damaged("it is older than it was")
	}
	db.clock.saw(now)
	if err := fn(tx); err != nil || tx.err != nil {
		if tx.err != nil { // whatever fn made of a bad value, this is the cause
			err = tx.err
		}
		if errors.Is(err, ErrDamaged) {
			err = fmt.Errorf("%s: %w", db.path, err)
		}
		return err
	}
	if tx.wrote {
		now.count++
		tx.Put(metaBucket, tickKey, now.bytes())
		if err := errors.Join(tx.err, raw.Commit()); err != nil {
			return err
		}
		db.clock.wrote(now)
	}
	if published == now {
		return nil
	}
	return db.clock.publish(now)
}

func (db *DB) open(writable bool) (*bolt.DB, error) {
	b, err := bolt.Open(db.path, 0o600, &bolt.Options{
		ReadOnly: !writable,
		Timeout:  lockTimeout,
		OpenFile: func(name string, flag int, mode fs.FileMode) (*os.File, error) {
			if info, err := os.Stat(name); err == nil && info.Size() == 0 {
				return nil, errors.New("it is empty") // bbolt would take it for a new one
			}
			return os.OpenFile(name, flag&^os.O_CREATE, mode)
		},
	})
	var system *fs.PathError
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return nil, fmt.Errorf("%s: %w", db.path, ErrBusy)
	case errors.Is(err, fs.ErrNotExist):
		return nil, db.damaged("it is missing")
	case err != nil && !errors.As(err, &system):
		return nil, db.damaged(err)
	}
	return b, err
}

func (db *DB) damaged(cause any) error { return fmt.Errorf("%s: %w: %v", db.path, ErrDamaged, cause) }

// Key returns n as a key that sorts in numeric order.
func Key[N int | uint64](n N) string { return string(binary.BigEndian.AppendUint64(nil, uint64(n))) }
