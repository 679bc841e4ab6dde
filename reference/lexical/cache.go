package lexical

import (
	"math"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const (
	// A cache's room follows its index, as the postings of common terms do.
	cacheBytes    = 16 << 20
	perChunkBytes = 128

	entryBytes = 256 // what an entry costs besides its content
)

// A cache keeps the most recently used views and postings. Nothing in it goes
// stale: each entry derives from an owner that never changes.
type cache struct {
	mu      sync.Mutex
	room    int // what is left of it
	chunks  int // that room was made for
	swept   int // how many entries the last sweep left
	entries *simplelru.LRU[cacheKey, sized]
}

type cacheKey struct {
	owner uint64 // from newID
	name  string
}

type sized interface{ bytes() int }

var lastID atomic.Uint64

func newID() uint64 { return lastID.Add(1) }

func newCache(room int) *cache {
	c := &cache{room: room}
	c.entries, _ = simplelru.NewLRU(math.MaxInt, func(_ cacheKey, value sized) { // the size is valid
		c.room += entryBytes + value.bytes()
	})
	return c
}

// resize makes room for an index of this many chunks.
func (c *cache) resize(chunks int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	chunks = min(max(chunks, 0), math.MaxInt32) // it comes from segments that may be damaged
	c.room, c.chunks = c.room+perChunkBytes*(chunks-c.chunks), chunks
}

// sweep drops what derives from parts other than these, or else a process that
// lives through many edits would fill up with it. It waits until the cache has
// grown by a quarter, so that its cost is a constant for each entry.
func (c *cache) sweep(parts []part) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries.Len() <= c.swept+c.swept/4 {
		return
	}
	live := map[uint64]bool{}
	for _, p := range parts {
		live[p.id], live[p.liveID] = true, true
	}
	for _, key := range c.entries.Keys() {
		if !live[key.owner] {
			c.entries.Remove(key)
		}
	}
	c.swept = c.entries.Len()
}

// cached returns the entry for key, computing it if need be.
func cached[T sized](c *cache, key cacheKey, compute func() (T, error)) (T, error) {
	c.mu.Lock()
	found, ok := c.entries.Get(key)
	c.mu.Unlock()
	if ok {
		return found.(T), nil
	}
	value, err := compute()
	if err != nil {
		return value, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Remove(key) // another goroutine may have added it
	c.entries.Add(key, value)
	for c.room -= entryBytes + value.bytes(); c.room < 0; {
		c.entries.RemoveOldest()
	}
	return value, nil
}
