package corpus

import (
	"encoding/binary"
	"sync"

	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/manifest"
)

// CacheFormat names the encoding of shards, and the code that fills them. Change
// it whenever either could give another result: caches are then rebuilt.
const CacheFormat = "cambium-cache/v1"

// A coder writes or reads a shard, so that each field is listed once for both.
// Decoding copies no strings, which is what keeps a large cache quick to open. It
// trusts its input, which the store has checksummed.
type coder struct {
	decoding bool
	in       string
	out      []byte
}

func number[N ~int | ~uint8 | ~uint64](c *coder, n *N) {
	if !c.decoding {
		c.out = binary.AppendUvarint(c.out, uint64(*n))
		return
	}
	value, size := binary.Uvarint([]byte(c.in[:min(len(c.in), binary.MaxVarintLen64)]))
	*n, c.in = N(value), c.in[size:]
}

func (c *coder) text(s *string) {
	size := len(*s)
	if number(c, &size); c.decoding {
		*s, c.in = c.in[:size], c.in[size:]
	} else {
		c.out = append(c.out, *s...)
	}
}

func (c *coder) digest(d *digest.Digest) {
	if c.decoding {
		c.in = c.in[copy(d[:], c.in):]
	} else {
		c.out = append(c.out, d[:]...)
	}
}

func list[T any](c *coder, items *[]T, each func(*coder, *T)) {
	size := len(*items)
	if number(c, &size); c.decoding && size > 0 {
		*items = make([]T, size)
	}
	for i := range *items {
		each(c, &(*items)[i])
	}
}

func (c *coder) header(s *Shard) {
	for _, n := range []*int{&s.Count.Pages, &s.Count.Eligible, &s.Count.Chunks, &s.named, &s.stamps.unknown} {
		number(c, n)
	}
	number(c, &s.stamps.sum)
	c.digest(&s.files)
}

func (c *coder) page(p *Page) {
	for _, s := range []*string{&p.Path, &p.Class, &p.Rule, &p.Facts, &p.Own.Reason, &p.Own.Detail, &p.Block.Reason} {
		c.text(s)
	}
	c.digest(&p.ID)
	c.digest(&p.Hash)
	c.digest(&p.Layout)
	number(c, &p.stamp)
	number(c, &p.Own.Outcome)
	number(c, &p.Block.Outcome)
	number(c, &p.Block.Source)
	list(c, &p.Labels, (*coder).text)
	list(c, &p.Spans, (*coder).span)
	list(c, &p.Names, (*coder).name)
}

func (c *coder) span(s *manifest.Span) {
	c.digest(&s.ChunkID)
	number(c, &s.Start)
	number(c, &s.End)
	number(c, &s.Line)
}

func (c *coder) name(n *Name) {
	number(c, &n.Field)
	number(c, &n.Kind)
	c.text(&n.Text)
	c.text(&n.Path)
	list(c, &n.Labels, (*coder).text)
}

func encodeShard(s *Shard, pages []Page) string {
	c := &coder{out: make([]byte, 0, 512*len(pages))}
	c.header(s)
	list(c, &pages, (*coder).page)
	return string(c.out)
}

// DecodeShard returns the shard with this key and encoding. It decodes the pages
// only when they are first asked for.
func DecodeShard(key uint64, encoded string) *Shard {
	s, c := &Shard{Key: key, encoded: encoded}, &coder{decoding: true, in: encoded}
	c.header(s)
	s.pages = sync.OnceValue(func() (pages []Page) {
		list(c, &pages, (*coder).page)
		return pages
	})
	return s
}
