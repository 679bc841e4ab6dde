package store

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"iter"
	"slices"

	"github.com/cespare/xxhash/v2"
	"github.com/go-json-experiment/json"
	bolt "go.etcd.io/bbolt"
)

const metaBucket, tickKey = "store", "tick"

// A Tx is a transaction. Its errors are sticky: the first one fails it. The
// values that it returns are valid only until it ends.
type Tx struct {
	raw   *bolt.Tx
	wrote bool
	err   error
}

func (tx *Tx) fail(err error) {
	if tx.err == nil {
		tx.err = err
	}
}

// Damaged fails the transaction because what it read cannot be right.
func (tx *Tx) Damaged(cause string) { tx.fail(fmt.Errorf("%w: %s", ErrDamaged, cause)) }

func checksum(key string, value []byte) uint64 { return xxhash.Sum64String(key) ^ xxhash.Sum64(value) }

func (tx *Tx) unseal(key string, sealed []byte) []byte {
	n := len(sealed) - 8
	if n < 0 || binary.BigEndian.Uint64(sealed[n:]) != checksum(key, sealed[:n]) {
		tx.Damaged("a value fails its checksum")
		return nil
	}
	return sealed[:n:n]
}

func (tx *Tx) sealed(bucket, key string) []byte {
	if b := tx.raw.Bucket([]byte(bucket)); b != nil {
		return b.Get([]byte(key))
	}
	return nil
}

// Has reports whether the key has a value, without reading it.
func (tx *Tx) Has(bucket, key string) bool { return tx.sealed(bucket, key) != nil }

// Get returns a value, or nil.
func (tx *Tx) Get(bucket, key string) []byte {
	if sealed := tx.sealed(bucket, key); sealed != nil {
		return tx.unseal(key, sealed)
	}
	return nil
}

func (tx *Tx) write(bucket string, change func(*bolt.Bucket) error) {
	b, err := tx.raw.CreateBucketIfNotExists([]byte(bucket))
	if err == nil {
		err = change(b)
	}
	tx.wrote = true
	tx.fail(err)
}

// Put sets a value.
func (tx *Tx) Put(bucket, key string, value []byte) {
	sealed := slices.Concat(value, binary.BigEndian.AppendUint64(nil, checksum(key, value)))
	tx.write(bucket, func(b *bolt.Bucket) error { return b.Put([]byte(key), sealed) })
}

// Delete removes a value, if there is one.
func (tx *Tx) Delete(bucket, key string) {
	tx.write(bucket, func(b *bolt.Bucket) error { return b.Delete([]byte(key)) })
}

// GetJSON decodes a value into v, and reports whether there was one.
func (tx *Tx) GetJSON(bucket, key string, v any) bool {
	data := tx.Get(bucket, key)
	if data != nil {
		if err := json.Unmarshal(data, v); err != nil {
			tx.Damaged(err.Error())
		}
	}
	return data != nil && tx.err == nil
}

// PutJSON sets a value to v's JSON.
func (tx *Tx) PutJSON(bucket, key string, v any) {
	data, err := json.Marshal(v)
	tx.fail(err)
	tx.Put(bucket, key, data)
}

// Keys yields the keys that start with prefix, in order. Do not write meanwhile.
func (tx *Tx) Keys(bucket, prefix string) iter.Seq[string] {
	return func(yield func(string) bool) {
		b := tx.raw.Bucket([]byte(bucket))
		if b == nil {
			return
		}
		c := b.Cursor()
		for key, _ := c.Seek([]byte(prefix)); key != nil && bytes.HasPrefix(key, []byte(prefix)); key, _ = c.Next() {
			if !yield(string(key)) {
				return
			}
		}
	}
}
