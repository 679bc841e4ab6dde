// Package store is a bbolt file that several processes share. It is locked only
// for the length of a transaction, every value is checksummed, and damage is an
// error, never a fresh start.
//
// A transaction costs what it touches. Only when the file is not as the last
// commit left it (it was copied, restored or written over, or a writer died) is
// all of it checked first.
package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/cambium-retrieve/retrieve/internal/durable"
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
	clock clock

	mu   sync.Mutex // spares this process's goroutines bbolt's slow lock polling
	held tick       // as of this process's last transaction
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
		err := init(tx)
		tx.putHeader(now)
		return errors.Join(err, tx.err)
	})
	if err = errors.Join(err, b.Close()); err != nil {
		return err
	}
	if err := durable.Rename(draft, db.path); err != nil {
		return err
	}
	db.clock.saw(now)
	return db.clock.publish(now, stampOf(db.path))
}

// Version changes whenever another process has written. It costs one small read.
func (db *DB) Version() uint64 { return db.clock.version() }

// View runs fn in a read-only transaction.
func (db *DB) View(fn func(*Tx) error) error { return db.transact(false, fn) }

// Update runs fn in a transaction that is durable when Update returns.
func (db *DB) Update(fn func(*Tx) error) error {
	// Opening the file to write already trusts its list of free pages.
	if _, stamp := db.clock.read(); stamp != stampOf(db.path) {
		if err := db.View(func(*Tx) error { return nil }); err != nil {
			return err
		}
	}
	return db.transact(true, fn)
}

func (db *DB) transact(writable bool, fn func(*Tx) error) (err error) {
	db.mu.Lock()
	defer db.mu.Unlock()
	// bbolt trusts its memory map: a cut or corrupt file faults or panics.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if p := recover(); p != nil {
			err = db.damaged(fmt.Sprintf("it cannot be read (%v)", p))
		}
	}()
	b, file, err := db.open(writable)
	if err != nil {
		return err
	}
	defer b.Close()
	raw, err := b.Begin(writable)
	if err != nil {
		return err
	}
	defer func() { _ = raw.Rollback() }()

	published, publishedStamp := db.clock.read()
	stamp := stampOf(db.path)
	if stamp != publishedStamp {
		if err := check(file, raw); err != nil {
			return db.damaged(err)
		}
	}
	tx := &Tx{raw: raw}
	var now tick
	switch now, tx.sum = parseTick(tx.Get(headerBucket, headerKey)); {
	case now == tick{}:
		return db.damaged("it has no valid header")
	case published.after(now) || db.held.after(now):
		return db.damaged("it is older than it was")
	}
	db.clock.saw(now)
	db.held = now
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
		if tx.putHeader(now); tx.err != nil {
			return tx.err
		}
		if err := raw.Commit(); err != nil {
			return err
		}
		db.clock.wrote(now)
		db.held, stamp = now, stampOf(db.path)
	}
	if published != now {
		return db.clock.publish(now, stamp)
	}
	if publishedStamp != stamp {
		_ = db.clock.publish(now, stamp) // a read-only copy is only slower
	}
	return nil
}

func (db *DB) open(writable bool) (b *bolt.DB, file *os.File, err error) {
	returned := false
	defer func() {
		if !returned && file != nil {
			abandon(file)
		}
	}()
	b, err = bolt.Open(db.path, 0o600, &bolt.Options{
		ReadOnly: !writable,
		Timeout:  lockTimeout,
		OpenFile: func(name string, flag int, mode fs.FileMode) (_ *os.File, err error) {
			if info, err := os.Stat(name); err == nil && info.Size() == 0 {
				return nil, errors.New("it is empty") // bbolt would take it for a new one
			}
			file, err = os.OpenFile(name, flag&^os.O_CREATE, mode)
			return file, err
		},
	})
	returned = true
	switch _, system := errors.AsType[syscall.Errno](err); {
	case errors.Is(err, bolterrors.ErrTimeout):
		err = fmt.Errorf("%s: %w", db.path, ErrBusy)
	case errors.Is(err, fs.ErrNotExist):
		err = db.damaged("it is missing")
	case system: // a lack of memory, locks or permission is no fault of the file
		err = fmt.Errorf("opening %s: %w", filepath.Base(db.path), err)
	case err != nil:
		err = db.damaged(err)
	}
	return b, file, err
}

func (db *DB) damaged(cause any) error { return fmt.Errorf("%s: %w: %v", db.path, ErrDamaged, cause) }

// Key returns n as a key that sorts in numeric order.
func Key[N int | uint64](n N) string { return string(binary.BigEndian.AppendUint64(nil, uint64(n))) }
