package journal

import (
	"slices"
	"strconv"

	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/internal/ident"
	"github.com/cambium-retrieve/retrieve/internal/store"
	"github.com/cambium-retrieve/retrieve/internal/view"
)

// A list of groups is a group's number in one byte and its digest, repeated.
const groupBytes = 1 + len(digest.Digest{})

func appendGroup(list []byte, group int, d digest.Digest) []byte {
	return append(append(list, byte(group)), d[:]...)
}

func setGroups(t *ident.Tree, list []byte) {
	for item := range slices.Chunk(list, groupBytes) {
		copy(t[item[0]][:], item[1:])
	}
}

// addRef changes the number of holds on a group or a pool, and returns it.
func addRef(tx *store.Tx, key string, delta int) int {
	n, _ := strconv.Atoi(string(tx.Get(refs, key)))
	if n += delta; n > 0 {
		tx.Put(refs, key, strconv.AppendInt(nil, int64(n), 10))
	} else {
		tx.Delete(refs, key)
	}
	return n
}

// retain takes a hold on one of v's groups, and stores it if it is the first.
func retain(tx *store.Tx, v *view.View, group int) {
	d := v.Group(group)
	if !d.IsZero() && addRef(tx, string(d[:]), 1) == 1 {
		tx.Put(groups, string(d[:]), addToPool(tx, group, v.Corpus.Shards[group].Count.Pages, v.Entries(group)))
	}
}

func release(tx *store.Tx, d digest.Digest) {
	if key := string(d[:]); !d.IsZero() && addRef(tx, key, -1) <= 0 {
		pool, _ := readGroup(tx, d)
		releasePool(tx, pool)
		tx.Delete(groups, key)
	}
}

// forget deletes a mark, if it exists, and lets go of its groups.
func forget(tx *store.Tx, key string) {
	var m mark
	if !tx.GetJSON(marks, key, &m) {
		return
	}
	var held ident.Tree
	setGroups(&held, m.Undo)
	for _, d := range held {
		release(tx, d)
	}
	tx.Delete(marks, key)
}
