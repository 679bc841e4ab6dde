package state

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/cespare/xxhash/v2"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/cambium-retrieve/retrieve/internal/corpus"
	"github.com/cambium-retrieve/retrieve/internal/ident"
	"github.com/cambium-retrieve/retrieve/internal/parallel"
	"github.com/cambium-retrieve/retrieve/internal/store"
)

// The buckets.
const (
	roots = "roots" // name → root
	notes = "notes" // name → whatever was saved with it
	memos = "memos" // cache format, name → value
)

// A Cache holds named corpora, which share their shards. Each has a note, and an
// annex for what is too large to be written with every change. Memos are
// small values that belong to no corpus.
type Cache struct {
	db    *store.DB
	blobs blobs
	lock  string // the file that is locked to replace db
}

type root struct {
	Format string
	Root   jsontext.Value
	Shards [ident.Groups]uint64
	Annex  uint64
}

// Version changes whenever another process has written to the cache.
func (c *Cache) Version() uint64 { return c.db.Version() }

// Load returns the corpus saved under name, and decodes its note into note. It
// returns nil if there is none, or if the cache is damaged or in another format.
// Shards that a known corpus has are taken from that; nil ones are skipped.
func (c *Cache) Load(name string, note any, known ...*corpus.Corpus) (loaded *corpus.Corpus, annex string, err error) {
	known = slices.DeleteFunc(known, func(k *corpus.Corpus) bool { return k == nil })
	err = c.mending(c.db.View, func(tx *store.Tx) (err error) {
		var r root
		if loaded = nil; !tx.GetJSON(roots, name, &r) || r.Format != corpus.CacheFormat {
			return nil
		}
		loaded = new(corpus.Corpus)
		if annex, err = c.blobs.read(r.Annex); err != nil {
			return err
		}
		if err := c.loadShards(loaded, r.Shards[:], known); err != nil {
			return err
		}
		if json.Unmarshal(r.Root, &loaded.Root) != nil || note != nil && !tx.GetJSON(notes, name, note) {
			tx.Damaged("a root cannot be read")
		}
		return nil
	})
	if err != nil || loaded == nil {
		return nil, "", err
	}
	if at := slices.IndexFunc(known, loaded.Equal); at >= 0 {
		loaded = known[at]
	}
	return loaded, annex, nil
}

func (c *Cache) loadShards(into *corpus.Corpus, keys []uint64, known []*corpus.Corpus) error {
	read := map[uint64]func() (string, error){} // a small corpus has many empty shards, with one key
	for _, key := range keys {
		read[key] = sync.OnceValues(func() (string, error) { return c.blobs.read(key) })
	}
	return parallel.Try(context.Background(), len(keys), func(i int) error {
		if at := slices.IndexFunc(known, func(k *corpus.Corpus) bool { return k.Shards[i].Key == keys[i] }); at >= 0 {
			into.Shards[i] = known[at].Shards[i]
			return nil
		}
		encoded, err := read[keys[i]]()
		if err == nil {
			into.Shards[i] = corpus.DecodeShard(keys[i], encoded)
		}
		return err
	})
}

// Save stores a corpus, its note, which may be nil, and its annex, in one step.
func (c *Cache) Save(name string, saved *corpus.Corpus, note any, annex string) error {
	encoded, err := json.Marshal(saved.Root)
	if err != nil {
		return err
	}
	r := root{Format: corpus.CacheFormat, Root: encoded, Annex: xxhash.Sum64String(annex)}
	wanted := map[uint64]string{r.Annex: annex}
	for i, s := range saved.Shards {
		r.Shards[i], wanted[s.Key] = s.Key, s.Encoded()
	}
	return c.mending(c.db.Update, func(tx *store.Tx) error {
		used := blobsInUse(tx)
		tx.PutJSON(roots, name, r)
		tx.PutJSON(notes, name, note)
		return c.blobs.add(wanted, used)
	})
}

// mending runs a transaction, on a new cache if this one is missing or damaged.
// Of the processes that find it so only the first replaces it, or else the last
// would erase what the others had saved since.
func (c *Cache) mending(transact func(func(*store.Tx) error) error, fn func(*store.Tx) error) error {
	if err := transact(fn); !errors.Is(err, store.ErrDamaged) {
		return err
	}
	unlock, err := lock(context.Background(), c.lock)
	if err != nil {
		return err
	}
	defer unlock()
	if err := transact(fn); !errors.Is(err, store.ErrDamaged) {
		return err
	}
	if err := c.db.Create(func(*store.Tx) error { return nil }); err != nil {
		return err
	}
	return transact(fn)
}

// Remember saves a value for [Cache.Recall].
func (c *Cache) Remember(name string, value any) error {
	return c.mending(c.db.Update, func(tx *store.Tx) error {
		tx.PutJSON(memos, corpus.CacheFormat+" "+name, value)
		return nil
	})
}

// Recall decodes the value last saved under name, and reports whether it could.
func (c *Cache) Recall(name string, value any) (found bool) {
	err := c.db.View(func(tx *store.Tx) error {
		found = tx.GetJSON(memos, corpus.CacheFormat+" "+name, value)
		return nil
	})
	return found && err == nil
}

func blobsInUse(tx *store.Tx) map[uint64]bool {
	used := map[uint64]bool{}
	for name := range tx.Keys(roots, "") {
		var r root
		tx.GetJSON(roots, name, &r)
		for _, key := range append(r.Shards[:], r.Annex) {
			used[key] = true
		}
	}
	return used
}
