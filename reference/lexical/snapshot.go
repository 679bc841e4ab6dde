package lexical

import (
	"bytes"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/cambium-retrieve/retrieve/adapter"
)

// errOvertaken means that the store changed during a load, which may be repeated.
var errOvertaken = errors.New("the lexical index changed while it was being opened")

// A snapshot is the store under one head, mapped into memory. It holds no lock,
// and outlives the deletion of its files.
type snapshot struct {
	adapter.Summary
	rawHead []byte // nil if there is no store
	parts   []part
	refs    atomic.Int32
}

// A part is a segment, less the chunks that were deleted from it.
type part struct {
	*segment
	deleted *roaring.Bitmap
	encoded []byte // deleted, as the head has it
	liveID  uint64 // the cache's name for this segment with these deletions
}

// load opens the store, taking over from previous, if any, the segments that
// have not changed.
func load(st store, previous *snapshot) (*snapshot, error) {
	s := new(snapshot).retain()
	var err error
	if s.rawHead, err = st.readHead(); err == nil && s.rawHead != nil {
		err = s.open(st, previous)
	}
	if err == nil {
		return s, nil
	}
	s.release()
	if now, headErr := st.readHead(); headErr == nil && (now == nil || !bytes.Equal(now, s.rawHead)) {
		return nil, errOvertaken
	}
	return nil, err
}

func (s *snapshot) open(st store, previous *snapshot) error {
	h, err := decodeHead(s.rawHead)
	if err != nil {
		return err
	}
	known := map[file]part{}
	if previous != nil {
		for _, p := range previous.parts {
			known[p.file] = p
		}
	}
	// The newest come first, since a writer will soon merge them away.
	for _, l := range slices.Backward(h.Segments) {
		p := known[l.file]
		if p.segment != nil && p.untouched() {
			p.AddRef()
		} else if opened, err := st.open(l.file); err == nil {
			p = part{segment: opened}
		} else {
			return err
		}
		if p.deleted == nil || !bytes.Equal(p.encoded, l.Deleted) {
			p.deleted, p.encoded, p.liveID = roaring.New(), l.Deleted, newID()
			if len(l.Deleted) > 0 {
				err = p.deleted.UnmarshalBinary(l.Deleted)
			}
		}
		if s.parts = append(s.parts, p); err != nil {
			return damaged("its head is malformed")
		}
		s.Total += int(p.LiveSize())
	}
	slices.Reverse(s.parts)
	s.Stamp = h.Stamp
	return nil
}

// isCurrent reports whether the store is still the one that s was loaded from.
func (s *snapshot) isCurrent(st store) bool {
	now, err := st.readHead()
	return err == nil && bytes.Equal(now, s.rawHead) && (now == nil) == (s.rawHead == nil) &&
		!slices.ContainsFunc(s.parts, func(p part) bool { return !p.untouched() })
}

func (s *snapshot) retain() *snapshot {
	if s != nil {
		s.refs.Add(1)
	}
	return s
}

func (s *snapshot) release() {
	if s != nil && s.refs.Add(-1) == 0 {
		for _, p := range s.parts {
			_ = p.DecRef() // nothing was written, so nothing is lost
		}
	}
}

// verify checks the bytes of every segment.
func (s *snapshot) verify() error {
	for _, p := range s.parts {
		if err := guard(p.verify); err != nil {
			return err
		}
	}
	return nil
}
