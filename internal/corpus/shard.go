package corpus

import (
	"encoding/binary"
	"hash/maphash"
	"slices"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/internal/canon"
	"github.com/cambium-retrieve/retrieve/internal/ident"
	"github.com/cambium-retrieve/retrieve/internal/tree"
)

// A Shard holds the pages of one group of object IDs.
type Shard struct {
	Key   uint64 // the xxhash of its encoding
	Count Count

	stamps stampSum
	files  digest.Digest
	named  int // pages that name others

	// Each of these is decoded on its own, so that a sync which finds nothing
	// changed can name the excluded pages without decoding the rest.
	pages, excluded func() []Page
	labels          func() []string // of its pages and of all that they name

	encoded   string
	chunkOnce sync.Once
	chunks    map[uint64][2]int32 // by chunkKey: page and span
}

// Count counts pages, and the chunks of the eligible ones.
type Count struct{ Pages, Eligible, Chunks int }

// A stampSum stands for the paths and stamps of a set of files, in any order.
type stampSum struct {
	sum     uint64
	unknown int // files whose stamp says nothing
}

func (s *stampSum) add(path string, stamp tree.Stamp) {
	if stamp == 0 {
		s.unknown++
	}
	var buf [16]byte
	binary.LittleEndian.PutUint64(buf[:], xxhash.Sum64String(path))
	binary.LittleEndian.PutUint64(buf[8:], uint64(stamp))
	s.sum += xxhash.Sum64(buf[:])
}

var emptyShard = newShard(nil)

// newShard takes ownership of pages, which are in order of their paths.
func newShard(pages []Page) *Shard {
	s := new(Shard)
	files := make(canon.List, 0, 128*len(pages))
	var excluded []Page
	var labels []string
	for i := range pages {
		p := &pages[i]
		s.stamps.add(p.Path, p.stamp)
		files = files.Text(p.Path).Digest(p.Hash)
		s.Count.Pages++
		if p.Eligible() {
			s.Count.Eligible++
			s.Count.Chunks += len(p.Spans)
		} else {
			excluded = append(excluded, *p)
			excluded[len(excluded)-1].Spans = nil
		}
		labels = append(labels, p.Labels...)
		for _, name := range p.Names {
			labels = append(labels, name.Labels...)
		}
		if len(p.Names) > 0 {
			s.named++
		}
	}
	s.files = ident.Leaf(files)
	slices.Sort(labels)
	encoded := encodeShard(s, slices.Compact(labels), excluded, pages)
	// Decoded pages point into the encoding. These ones could pin an older one.
	return DecodeShard(xxhash.Sum64String(encoded), encoded)
}

// Encoded returns the shard as [DecodeShard] reads it.
func (s *Shard) Encoded() string { return s.encoded }

// Pages returns the shard's pages in order of their paths. Do not change them.
func (s *Shard) Pages() []Page { return s.pages() }

// Excluded returns those of its pages that are not eligible, without their spans.
func (s *Shard) Excluded() []Page { return s.excluded() }

// Chunk is [Corpus.Chunk] within one shard.
func (s *Shard) Chunk(id digest.Digest) (*Page, int) {
	if s.Count.Chunks == 0 {
		return nil, 0
	}
	s.chunkOnce.Do(func() {
		s.chunks = make(map[uint64][2]int32, s.Count.Chunks)
		pages := s.Pages()
		for i := range pages {
			if pages[i].Eligible() {
				for j, span := range pages[i].Spans {
					s.chunks[chunkKey(span.ChunkID)] = [2]int32{int32(i), int32(j)}
				}
			}
		}
	})
	at, ok := s.chunks[chunkKey(id)]
	if !ok || s.Pages()[at[0]].Spans[at[1]].ChunkID != id {
		return nil, 0
	}
	return &s.Pages()[at[0]], int(at[1])
}

var chunkSeed = maphash.MakeSeed()

// chunkKey is a quarter of the size of an ID. It is seeded, so no page's author
// can make two collide.
func chunkKey(id digest.Digest) uint64 { return maphash.Comparable(chunkSeed, id) }
