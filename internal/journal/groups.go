package journal

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/internal/ident"
	"github.com/cambium-retrieve/retrieve/internal/store"
	"github.com/cambium-retrieve/retrieve/internal/view"
)

// A list of groups is a group's number in one byte and its digest, repeated.
// A group's value is a path, a NUL and the start of its entry digest, repeated.
const (
	groupBytes = 1 + len(digest.Digest{})
	entryBytes = 16
)

func appendGroup(list []byte, group int, d digest.Digest) []byte {
	return append(append(list, byte(group)), d[:]...)
}

func setGroups(t *ident.Tree, list []byte) {
	for item := range slices.Chunk(list, groupBytes) {
		copy(t[item[0]][:], item[1:])
	}
}

// addRef changes the number of holds on a group, and returns it.
func addRef(tx *store.Tx, key string, delta int) int {
	n, _ := strconv.Atoi(string(tx.Get(refs, key)))
	if n += delta; n > 0 {
		tx.Put(refs, key, strconv.AppendInt(nil, int64(n), 10))
	} else {
		tx.Delete(refs, key)
		tx.Delete(groups, key)
	}
	return n
}

// retain takes a hold on one of v's groups, and stores it if it is the first.
func retain(tx *store.Tx, v *view.View, group int) {
	d := v.Group(group)
	if d.IsZero() || addRef(tx, string(d[:]), 1) > 1 {
		return
	}
	var value []byte
	for path, entry := range v.Entries(group) {
		value = append(append(append(value, path...), 0), entry[:entryBytes]...)
	}
	tx.Put(groups, string(d[:]), value)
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
		if !d.IsZero() {
			addRef(tx, string(d[:]), -1)
		}
	}
	tx.Delete(marks, key)
}

// entries returns the start of each entry digest in a stored group, by path.
func entries(tx *store.Tx, group digest.Digest) map[string][entryBytes]byte {
	if group.IsZero() {
		return nil
	}
	value := tx.Get(groups, string(group[:]))
	if value == nil {
		tx.Damaged("part of an issued manifest is missing")
	}
	byPath := map[string][entryBytes]byte{}
	for len(value) > 0 {
		path, rest, _ := bytes.Cut(value, []byte{0})
		byPath[string(path)], value = [entryBytes]byte(rest), rest[entryBytes:]
	}
	return byPath
}
