package store

import (
	"encoding/binary"
	"errors"
	"os"
	"sync"

	"github.com/cespare/xxhash/v2"
)

// A tick counts a store's commits. It lives in the store's header, with the sum
// of the values' checksums. A copy is published in a small file beside it, with
// the stamp of the store's file. The copy tells other processes of a write
// without a lock, and shows up a store that was rolled back or written over.
type tick struct{ id, count uint64 }

func (t tick) after(other tick) bool { return t.id == other.id && t.count > other.count }

// with encodes t and one more number.
func (t tick) with(n uint64) []byte {
	var b []byte
	for _, word := range [...]uint64{t.id, t.count, n} {
		b = binary.BigEndian.AppendUint64(b, word)
	}
	return binary.BigEndian.AppendUint64(b, xxhash.Sum64(b))
}

// parseTick undoes [tick.with]. It returns zeros for anything else.
func parseTick(b []byte) (tick, uint64) {
	if len(b) != 32 || binary.BigEndian.Uint64(b[24:]) != xxhash.Sum64(b[:24]) {
		return tick{}, 0
	}
	return tick{binary.BigEndian.Uint64(b), binary.BigEndian.Uint64(b[8:])}, binary.BigEndian.Uint64(b[16:])
}

// A clock tells this process's ticks from those of others.
type clock struct {
	path string

	mu      sync.Mutex
	last    tick   // the newest that this process knows of
	foreign uint64 // how often it has found one that it did not make
}

// read returns what was published, or zeros if that is missing or torn.
func (c *clock) read() (t tick, stamp uint64) {
	data, _ := os.ReadFile(c.path)
	return parseTick(data)
}

// publish runs under the store's lock. It overwrites in place, which needs no
// free space and never shows readers an empty file.
func (c *clock) publish(t tick, stamp uint64) error {
	f, err := os.OpenFile(c.path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	n, err := f.Write(t.with(stamp))
	return errors.Join(err, f.Truncate(int64(n)), f.Close())
}

func (c *clock) wrote(t tick) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.last = t
}

func (c *clock) saw(t tick) uint64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	// A lower count is this process's own last write, not yet published.
	if t.id != c.last.id || t.after(c.last) {
		c.last = t
		c.foreign++
	}
	return c.foreign
}

func (c *clock) version() uint64 {
	t, _ := c.read()
	return c.saw(t)
}
