package lexical

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/blevesearch/bleve/v2/index/scorch"
	"github.com/go-json-experiment/json"

	"github.com/cambium-retrieve/retrieve/adapter"
)

// errOvertaken means that the store changed during a load, which may be repeated.
var errOvertaken = errors.New("the lexical index changed while it was being opened")

// Keys of Bleve's internal values.
var (
	stampKey      = []byte("stamp")
	generationKey = []byte("generation")
)

// A snapshot is one generation, mapped into memory. It holds no lock, and
// outlives the deletion of its files.
type snapshot struct {
	adapter.Summary
	head    head
	rawHead []byte                 // nil if there is no store
	files   map[string]fs.FileInfo // by path
	parts   []part
	refs    atomic.Int32
}

// A part is a segment, less the chunks that were deleted from it.
type part struct {
	*segment
	deleted *roaring.Bitmap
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

func (s *snapshot) open(st store, previous *snapshot) (err error) {
	if s.head, err = decodeHead(s.rawHead); err != nil || s.head.Generation == "" {
		return err
	}
	dir := st.path(s.head.Generation)
	s.files = map[string]fs.FileInfo{}
	if _, err := s.watch(dir, s.head.Root); err != nil {
		return err
	}
	if _, err := st.readRoot(s.head); err != nil {
		return err
	}
	known := map[file]part{}
	if previous != nil {
		for _, p := range previous.parts {
			known[p.file] = p
		}
	}
	parts := map[string]part{}
	for _, f := range s.head.Segments {
		info, err := s.watch(dir, f)
		if err != nil {
			return err
		}
		p, ok := known[f]
		if !ok || !unchanged(p.info, info) {
			p = part{segment: &segment{id: newID(), file: f, info: info}}
			// Any other segment is verified when it is first read.
			if !f.looksSealed(info) {
				if err := f.verifyIn(dir); err != nil {
					return err
				}
			}
		}
		parts[f.Name] = p
	}
	if err = guard(func() error { return s.mapSegments(dir, parts) }); err != nil {
		for _, f := range s.head.Segments { // Bleve does not say whether damage was the cause
			if err := f.verifyIn(dir); err != nil {
				return err
			}
		}
	}
	return err
}

// watch adds f to the files that isCurrent looks at.
func (s *snapshot) watch(dir string, f file) (fs.FileInfo, error) {
	path := filepath.Join(dir, f.Name)
	info, err := os.Stat(path)
	s.files[path] = info
	return info, missing(err)
}

func (s *snapshot) mapSegments(dir string, parts map[string]part) error {
	bleve, err := openBleve(dir, s.head.Generation, map[string]any{"read_only": true})
	if err != nil {
		return err
	}
	defer bleve.Close()
	root := rootOf(bleve)
	defer root.Close()
	for _, found := range root.Segments() {
		p := parts[fileName(found)]
		if p.mapped == nil {
			p.mapped = found.Segment().(mapped)
		}
		deleted := found.Deleted()
		if deleted == nil {
			deleted = roaring.New()
		}
		if p.deleted == nil || !p.deleted.Equals(deleted) {
			p.deleted, p.liveID = deleted, newID()
		}
		p.AddRef()
		s.parts = append(s.parts, p)
		s.Total += int(found.Count())
	}
	stamp, _ := root.GetInternal(stampKey) // it cannot fail
	return json.Unmarshal(stamp, &s.Stamp)
}

// isCurrent reports whether the store is still the one that s was loaded from.
func (s *snapshot) isCurrent(st store) bool {
	now, err := st.readHead()
	if err != nil || !bytes.Equal(now, s.rawHead) || (now == nil) != (s.rawHead == nil) {
		return false
	}
	for path, was := range s.files {
		if info, err := os.Stat(path); err != nil || !unchanged(was, info) {
			return false
		}
	}
	return true
}

func unchanged(was, now fs.FileInfo) bool {
	return os.SameFile(was, now) && was.Size() == now.Size() && was.ModTime().Equal(now.ModTime())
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

// openBleve opens the index in dir, which must hold the named generation: Bleve
// falls back on an older state, or none, when it cannot open a segment.
func openBleve(dir, generation string, config map[string]any) (*scorch.Scorch, error) {
	config["path"], config["bolt_timeout"] = dir, "2s"
	opened, err := scorch.NewScorch(scorch.Name, config, analysisQueue())
	if err != nil {
		return nil, err
	}
	if err := guard(opened.Open); errors.Is(err, adapter.ErrDamaged) {
		return nil, errors.Join(err, opened.Close()) // a panic leaves it open
	} else if err != nil {
		return nil, fmt.Errorf("opening the lexical index: %w", err)
	}
	bleve := opened.(*scorch.Scorch)
	root := rootOf(bleve)
	defer root.Close()
	if held, _ := root.GetInternal(generationKey); string(held) != generation {
		return nil, errors.Join(errors.New("a segment of the lexical index could not be opened"), bleve.Close())
	}
	return bleve, nil
}

// rootOf returns the present state of an open index. The caller closes it.
func rootOf(bleve *scorch.Scorch) *scorch.IndexSnapshot {
	reader, _ := bleve.Reader() // it cannot fail
	return reader.(*scorch.IndexSnapshot)
}

func fileName(s *scorch.SegmentSnapshot) string {
	return filepath.Base(s.Segment().(mapped).Path())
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
