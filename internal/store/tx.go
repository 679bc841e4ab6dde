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

const (
	headerBucket, headerKey = "store", "tick"

	badChecksum = "a value fails its checksum"
)

// A Tx is a transaction. Its errors are sticky: the first one fails it. The
// values that it returns are valid only until it ends.
type Tx struct {
	raw   *bolt.Tx
	sum   uint64 // of the checksums of all values but the header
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

func checksum(bucket, key string, value []byte) uint64 {
	return xxhash.Sum64String(bucket+"\x00"+key) ^ xxhash.Sum64(value)
}

// sealOf returns the checksum that ends a stored value, or 0 if there is none.
func sealOf(sealed []byte) uint64 {
	if len(sealed) < 8 {
		return 0
	}
	return binary.BigEndian.Uint64(sealed[len(sealed)-8:])
}

func unseal(bucket, key string, sealed []byte) (value []byte, ok bool) {
	n := len(sealed) - 8
	if n < 0 || sealOf(sealed) != checksum(bucket, key, sealed[:n]) {
		return nil, false
	}
	return sealed[:n:n], true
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
	sealed := tx.sealed(bucket, key)
	value, ok := unseal(bucket, key, sealed)
	if sealed != nil && !ok {
		tx.Damaged(badChecksum)
	}
	return value
}

// write stores a sealed value, or deletes the key if that is nil.
func (tx *Tx) write(bucket, key string, sealed []byte) {
	tx.wrote = true
	tx.sum += sealOf(sealed) - sealOf(tx.sealed(bucket, key))
	b, err := tx.raw.CreateBucketIfNotExists([]byte(bucket))
	if err == nil && sealed == nil {
		err = b.Delete([]byte(key))
	} else if err == nil {
		err = b.Put([]byte(key), sealed)
	}
	tx.fail(err)
}

// Put sets a value.
func (tx *Tx) Put(bucket, key string, value []byte) {
	tx.write(bucket, key, slices.Concat(value, binary.BigEndian.AppendUint64(nil, checksum(bucket, key, value))))
}

// Delete removes a value, if there is one.
func (tx *Tx) Delete(bucket, key string) { tx.write(bucket, key, nil) }

// putHeader is a transaction's last write.
func (tx *Tx) putHeader(now tick) { tx.Put(headerBucket, headerKey, now.with(tx.sum)) }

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
