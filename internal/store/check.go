package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	bolt "go.etcd.io/bbolt"
)

// bbolt's file format, version 2.
const (
	headerBytes  = 16 // of a page, of each of its elements, and of a bucket
	branchPage   = 0x01
	leafPage     = 0x02
	freelistPage = 0x10
	longFreelist = 0xffff // in place of a count, which then comes first in the list
	metaRoot     = 32     // offsets in a meta page
	metaFreelist = 48
)

var (
	native = binary.NativeEndian

	errLayout = errors.New("its pages do not fit together")
)

// A checker reads a whole store. bbolt follows whatever a page says, so a wrong
// link can send it round for ever, or to a freed page with old values and good
// checksums, and a wrong length can exhaust memory. Its own check does the same.
//
// Like bbolt, a checker panics at an offset that leads out of its page.
type checker struct {
	file     io.ReaderAt
	pageSize uint64
	claimed  []bool // by page
	sum      uint64 // of the checksums so far, less the header's
	err      error
}

// check fails unless each page is used or free exactly once, and the values are
// those whose checksums add up to the header's sum.
func check(file io.ReaderAt, tx *bolt.Tx) error {
	c := checker{file: file, pageSize: uint64(tx.DB().Info().PageSize)}
	c.claimed = make([]bool, uint64(tx.Size())/c.pageSize)
	c.claim(0, 1)
	commit := uint64(tx.ID())
	if tx.Writable() {
		commit--
	}
	meta := c.read(commit%2, 1)
	c.freelist(c.page(native.Uint64(meta[metaFreelist:])))
	c.tree("", c.page(native.Uint64(meta[metaRoot:])))
	c.need(!slices.Contains(c.claimed, false))
	if c.err == nil && c.sum != 0 {
		return errors.New("a value is missing or out of date")
	}
	return c.err
}

func (c *checker) need(ok bool) bool {
	if !ok && c.err == nil {
		c.err = errLayout
	}
	return c.err == nil
}

func (c *checker) claim(first, more uint64) bool {
	for id := first; id-first <= more && c.need(id < uint64(len(c.claimed)) && !c.claimed[id]); id++ {
		c.claimed[id] = true
	}
	return c.err == nil
}

func (c *checker) read(first, pages uint64) []byte {
	data := make([]byte, pages*c.pageSize)
	_, err := c.file.ReadAt(data, int64(first*c.pageSize))
	c.need(err == nil)
	return data
}

// page claims a page and those that it overflows into, and returns them all.
func (c *checker) page(id uint64) []byte {
	p := c.read(id, 1)
	more := uint64(native.Uint32(p[12:]))
	if c.need(native.Uint64(p) == id) && c.claim(id, more) && more > 0 {
		return c.read(id, 1+more)
	}
	return p
}

func kindAndCount(page []byte) (uint16, uint64) {
	return native.Uint16(page[8:]), uint64(native.Uint16(page[10:]))
}

func (c *checker) freelist(page []byte) {
	kind, count := kindAndCount(page)
	ids := page[headerBytes:]
	if count == longFreelist {
		count, ids = native.Uint64(ids), ids[8:]
	}
	for i := uint64(0); c.need(kind == freelistPage) && i < count; i++ {
		c.claim(native.Uint64(ids[8*i:]), 0)
	}
}

// tree checks a page and all below it, and returns its first key. The tree with
// no bucket's name holds the buckets.
func (c *checker) tree(bucket string, page []byte) (first []byte) {
	kind, count := kindAndCount(page)
	for i := uint64(0); c.need(kind == branchPage || kind == leafPage) && i < count; i++ {
		element := page[headerBytes*(1+i):]
		field := func(n int) uint64 { return uint64(native.Uint32(element[4*n:])) }
		var key []byte
		if kind == branchPage {
			key = element[field(0):][:field(1)]
			c.need(bytes.Equal(key, c.tree(bucket, c.page(native.Uint64(element[8:])))))
		} else if isBucket := field(0)&1 != 0; c.need(isBucket == (bucket == "") && field(2) > 0) {
			key = element[field(1):][:field(2)]
			c.value(bucket, string(key), slices.Clip(element[field(1)+field(2):][:field(3)]))
		}
		if i == 0 {
			first = key
		}
	}
	return first
}

func (c *checker) value(bucket, key string, value []byte) {
	switch {
	case bucket != "":
		if content, ok := unseal(bucket, key, value); !ok {
			c.err = errors.New(badChecksum)
		} else if bucket == headerBucket {
			_, sum := parseTick(content)
			c.sum -= sum
		} else {
			c.sum += sealOf(value)
		}
	case native.Uint64(value) != 0:
		c.tree(key, c.page(native.Uint64(value)))
	default: // a small bucket keeps its one leaf in place
		if kind, _ := kindAndCount(value[headerBytes:]); c.need(kind == leafPage) {
			c.tree(key, value[headerBytes:])
		}
	}
}
