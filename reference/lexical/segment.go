package lexical

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"io/fs"
	"os"
	"sync"

	segmentapi "github.com/blevesearch/scorch_segment_api/v2"
	zap "github.com/blevesearch/zapx/v17"

	"github.com/cambium-retrieve/retrieve/digest"
)

// plugin is the part of Bleve that builds, opens and merges segments.
var plugin = new(zap.ZapPlugin)

// mapped is a Bleve segment on disk.
type mapped interface {
	segmentapi.PersistedSegment
	Data() []byte
}

// A segment is an immutable set of chunks, numbered from zero, and the tables
// derived from it. Successive snapshots share it. Call its methods under guard.
type segment struct {
	mapped
	id   uint64 // the cache's name for it
	file file
	info fs.FileInfo

	verified lazy[struct{}]
	lengths  lazy[[]uint32]
	labels   lazy[[]labelled]
	sieve    lazy[*sieve]
}

// open maps a segment. The caller closes it.
func (st store) open(f file) (*segment, error) {
	path := st.path(f.Name)
	info, err := os.Stat(path)
	if err != nil {
		return nil, missing(err)
	}
	// Any other segment is verified when it is first read.
	if !f.looksSealed(info) {
		if err := f.verifyAt(path); err != nil {
			return nil, err
		}
	}
	var opened segmentapi.Segment
	if err := guard(func() (err error) { opened, err = plugin.Open(path); return err }); err != nil {
		return nil, cmp.Or(f.verifyAt(path), err) // Bleve does not say whether damage was the cause
	}
	return &segment{mapped: opened.(mapped), id: newID(), file: f, info: info}, nil
}

// untouched reports whether the segment's file is still the one that was opened.
func (s *segment) untouched() bool {
	now, err := os.Stat(s.Path())
	return err == nil && os.SameFile(s.info, now) && s.info.Size() == now.Size() && s.info.ModTime().Equal(now.ModTime())
}

// labelled lists the chunks that carry a label.
type labelled struct {
	label  string
	chunks []uint32
}

// verify checks the segment's bytes as they are now, and remembers the outcome.
func (s *segment) verify() error {
	err := s.checksum()
	s.verified.set(struct{}{}, err)
	return err
}

// verifyOnce is verify, unless this process has already done it.
func (s *segment) verifyOnce() error {
	_, err := s.verified.get(func() (struct{}, error) { return struct{}{}, s.checksum() })
	return err
}

func (s *segment) checksum() error { return s.file.verify(bytes.NewReader(s.Data())) }

// stored holds a chunk's stored fields.
type stored struct {
	id, object digest.Digest
	length     uint32
}

// reader returns a function that reads stored fields, for use by one goroutine.
func (s *segment) reader() func(chunk uint32) (stored, error) {
	var fields stored
	visit := func(name string, _ byte, value []byte, _ []uint64) bool {
		switch name {
		case idField:
			fields.id = digest.Digest(value)
		case objectField:
			fields.object = digest.Digest(value)
		case lengthField:
			fields.length = binary.LittleEndian.Uint32(value)
		}
		return true
	}
	return func(chunk uint32) (stored, error) {
		err := s.VisitStoredFields(uint64(chunk), visit)
		return fields, err
	}
}

// lengthTable returns each chunk's length in terms.
func (s *segment) lengthTable() ([]uint32, error) {
	return s.lengths.get(func() ([]uint32, error) {
		lengths, read := make([]uint32, s.Count()), s.reader()
		for chunk := range lengths {
			fields, err := read(uint32(chunk))
			if err != nil {
				return nil, err
			}
			lengths[chunk] = fields.length
		}
		return lengths, nil
	})
}

// labelTable returns every label in order. Searches filter on this table and
// inventories report it, so the two cannot disagree.
func (s *segment) labelTable() ([]labelled, error) {
	return s.labels.get(func() ([]labelled, error) {
		labels, err := s.field(labelField)
		if err != nil {
			return nil, err
		}
		var table []labelled
		for terms := labels.AutomatonIterator(nil, nil, nil); ; {
			term, err := terms.Next()
			if term == nil || err != nil {
				return table, err
			}
			l := labelled{label: term.Term[len(labelPrefix):], chunks: make([]uint32, 0, term.Count)}
			if err := labels.each([]byte(term.Term), func(chunk uint32, _ uint64) { l.chunks = append(l.chunks, chunk) }); err != nil {
				return nil, err
			}
			table = append(table, l)
		}
	})
}

// A dictionary looks up the terms of one field, from one goroutine.
type dictionary struct {
	segmentapi.TermDictionary
	list     segmentapi.PostingsList // reused, as is the iterator
	iterator segmentapi.PostingsIterator
}

func (s *segment) field(name string) (*dictionary, error) {
	terms, err := s.Dictionary(name)
	return &dictionary{TermDictionary: terms}, err
}

// each visits in order the chunks that hold term, deleted or not.
func (d *dictionary) each(term []byte, visit func(chunk uint32, frequency uint64)) (err error) {
	if d.list, err = d.PostingsList(term, nil, d.list); err != nil || d.list.Count() == 0 {
		return err
	}
	d.iterator = d.list.Iterator(true, false, false, d.iterator)
	for {
		posting, err := d.iterator.Next()
		if posting == nil || err != nil {
			return err
		}
		visit(uint32(posting.Number()), posting.Frequency())
	}
}

// lazy holds a result that is computed on first use.
type lazy[T any] struct {
	mu    sync.Mutex
	done  bool
	value T
	err   error
}

func (l *lazy[T]) get(compute func() (T, error)) (T, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.done {
		l.value, l.err = compute()
		l.done = true
	}
	return l.value, l.err
}

func (l *lazy[T]) set(value T, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.value, l.err, l.done = value, err, true
}
