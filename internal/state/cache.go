package state

import (
	"context"
	"errors"
	"slices"
	"sync"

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
	memos = "memos" // cache format, name → a value that belongs to no corpus
)

// A Cache holds named corpora, each with a note. They share their shards.
type Cache struct {
	db     *store.DB
	shards shardFiles
}

type root struct {
	Format string
	Root   jsontext.Value
	Shards [ident.Groups]uint64
}

// Version changes whenever another process has written to the cache.
func (c *Cache) Version() uint64 { return c.db.Version() }

// Load returns the corpus saved under name, and decodes its note into note. It
// returns nil if there is none, or if the cache is damaged or in another format.
// Shards that a known corpus has are taken from that; nil ones are skipped.
func (c *Cache) Load(name string, note any, known ...*corpus.Corpus) (*corpus.Corpus, error) {
	known = slices.DeleteFunc(known, func(k *corpus.Corpus) bool { return k == nil })
	var loaded *corpus.Corpus
	err := c.db.View(func(tx *store.Tx) error {
		var r root
		if !tx.GetJSON(roots, name, &r) || r.Format != corpus.CacheFormat {
			return nil
		}
		loaded = new(corpus.Corpus)
		if json.Unmarshal(r.Root, &loaded.Root) != nil || note != nil && !tx.GetJSON(notes, name, note) {
			tx.Damaged("a root cannot be read")
		}
		// A small corpus has many empty shards, and one file for them all.
		read := map[uint64]func() (*corpus.Shard, error){}
		for _, key := range r.Shards {
			read[key] = sync.OnceValues(func() (*corpus.Shard, error) { return c.shards.read(key) })
		}
		return parallel.Try(context.Background(), len(r.Shards), func(i int) (err error) {
			if at := slices.IndexFunc(known, func(k *corpus.Corpus) bool { return k.Shards[i].Key == r.Shards[i] }); at >= 0 {
				loaded.Shards[i] = known[at].Shards[i]
			} else {
				loaded.Shards[i], err = read[r.Shards[i]]()
			}
			return err
		})
	})
	if errors.Is(err, store.ErrDamaged) {
		return nil, c.reset()
	}
	if err != nil || loaded == nil {
		return nil, err
	}
	if at := slices.IndexFunc(known, loaded.Equal); at >= 0 {
		return known[at], nil
	}
	return loaded, nil
}

func (c *Cache) reset() error { return c.db.Create(func(*store.Tx) error { return nil }) }

// Save stores a corpus and its note, which may be nil, under name, in one step.
func (c *Cache) Save(name string, saved *corpus.Corpus, note any) error {
	encoded, err := json.Marshal(saved.Root)
	if err != nil {
		return err
	}
	r := root{Format: corpus.CacheFormat, Root: encoded}
	for i, s := range saved.Shards {
		r.Shards[i] = s.Key
	}
	return c.update(func(tx *store.Tx) error {
		used := shardsInUse(tx)
		tx.PutJSON(roots, name, r)
		tx.PutJSON(notes, name, note)
		return c.shards.add(saved, used)
	})
}

func (c *Cache) update(fn func(*store.Tx) error) error {
	err := c.db.Update(fn)
	if errors.Is(err, store.ErrDamaged) {
		return c.db.Create(fn)
	}
	return err
}

// Remember saves a value for [Cache.Recall].
func (c *Cache) Remember(name string, value any) error {
	return c.update(func(tx *store.Tx) error {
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

func shardsInUse(tx *store.Tx) map[uint64]bool {
	used := map[uint64]bool{}
	for name := range tx.Keys(roots, "") {
		var r root
		tx.GetJSON(roots, name, &r)
		for _, key := range r.Shards {
			used[key] = true
		}
	}
	return used
}
