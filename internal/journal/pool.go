package journal

import (
	"iter"
	"strconv"
	"strings"

	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/internal/store"
)

// A pool is a list of items that only grows. An item is a path, a NUL and the
// start of an entry digest. A stored group is a pool's key and a bit for each
// item that it has, so a principal with a view of their own costs a bit for each
// page and not an item.
const (
	entryBytes   = 16
	poolKeyBytes = 8

	// A pool is closed once it has this many items for each page in its group,
	// and goes when the last group that uses it does.
	maxItemsPerPage = 8
)

// items yields the items of a pool with their numbers.
func items(pool string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for n := 0; pool != ""; n++ {
			end := strings.IndexByte(pool, 0) + 1 + entryBytes
			if !yield(n, pool[:end]) {
				return
			}
			pool = pool[end:]
		}
	}
}

// addToPool puts entries into the open pool for a group number, which has this
// many pages, and returns the stored form of a group that has just those.
func addToPool(tx *store.Tx, group, pages int, entries iter.Seq2[string, digest.Digest]) []byte {
	openKey := "pool " + strconv.Itoa(group)
	key := string(tx.Get(meta, openKey))
	pool, numbers := tx.Get(pools, key), make(map[string]int, pages)
	for n, item := range items(string(pool)) {
		numbers[item] = n
	}
	if key == "" || len(numbers) > maxItemsPerPage*pages {
		if key != "" {
			releasePool(tx, key)
		}
		key, pool = store.Key(next(tx, "pools")), nil
		clear(numbers)
		tx.Put(meta, openKey, []byte(key))
		addRef(tx, key, 1) // being open is a hold
	}
	addRef(tx, key, 1)

	size, stored := len(pool), []byte(key)
	var item []byte
	for path, entry := range entries {
		item = append(append(append(item[:0], path...), 0), entry[:entryBytes]...)
		n, known := numbers[string(item)]
		if !known {
			n, pool = len(numbers), append(pool, item...)
			numbers[string(item)] = n
		}
		for len(stored) <= poolKeyBytes+n/8 {
			stored = append(stored, 0)
		}
		stored[poolKeyBytes+n/8] |= 1 << (n % 8)
	}
	if len(pool) > size {
		tx.Put(pools, key, pool)
	}
	return stored
}

func releasePool(tx *store.Tx, key string) {
	if addRef(tx, key, -1) <= 0 {
		tx.Delete(pools, key)
	}
}

func readGroup(tx *store.Tx, group digest.Digest) (pool string, bits []byte) {
	stored := tx.Get(groups, string(group[:]))
	if len(stored) <= poolKeyBytes || !tx.Has(pools, string(stored[:poolKeyBytes])) {
		tx.Damaged("part of an issued manifest is missing")
		return "", nil
	}
	return string(stored[:poolKeyBytes]), stored[poolKeyBytes:]
}

// entries returns the start of each entry digest in a stored group, by path.
func entries(tx *store.Tx, group digest.Digest) map[string][entryBytes]byte {
	if group.IsZero() {
		return nil
	}
	pool, bits := readGroup(tx, group)
	byPath := map[string][entryBytes]byte{}
	for n, item := range items(string(tx.Get(pools, pool))) {
		if n/8 < len(bits) && bits[n/8]&(1<<(n%8)) != 0 {
			path, entry, _ := strings.Cut(item, "\x00")
			byPath[path] = [entryBytes]byte([]byte(entry))
		}
	}
	return byPath
}
