package store

import (
	"encoding/binary"
	"errors"
	"os"
	"sync"

	"github.com/cespare/xxhash/v2"
)

// A tick counts a store's commits. It lives in the store, and a copy is
// published in a small file beside it. The copy tells other processes of a
// write without a lock, and shows up a store that was rolled back.
type tick struct{ id, count uint64 }

func (t tick) bytes() []byte {
	b := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, t.id), t.count)
	return binary.BigEndian.AppendUint64(b, xxhash.Sum64(b))
}

func parseTick(b []byte) (tick, bool) {
	if len(b) != 24 || binary.BigEndian.Uint64(b[16:]) != xxhash.Sum64(b[:16]) {
		return tick{}, false
	}
	return tick{binary.BigEndian.Uint64(b), binary.BigEndian.Uint64(b[8:])}, true
}

// A clock tells this process's ticks from those of others.
type clock struct {
	path string

	mu      sync.Mutex
	last    tick   // the newest that this process knows of
	foreign uint64 // how often it has found one that it did not make
}

// read returns the published tick, or zero if that is missing or torn.
func (c *clock) read() tick {
	data, _ := os.ReadFile(c.path)
	t, _ := parseTick(data)
	return t
}

// publish runs under the store's lock. It overwrites in place, which needs no
// free space and never shows readers an empty file.
func (c *clock) publish(t tick) error {
	f, err := os.OpenFile(c.path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	n, err := f.Write(t.bytes())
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
	if t.id != c.last.id || t.count > c.last.count {
		c.last = t
		c.foreign++
	}
	return c.foreign
}

func (c *clock) version() uint64 { return c.saw(c.read()) }
