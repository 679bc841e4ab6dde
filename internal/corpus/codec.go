package corpus

import (
	"encoding/binary"
	"sync"

	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/manifest"
)

// CacheFormat names the encoding of shards, and the code that fills them. Change
// it whenever either could give another result: caches are then rebuilt.
const CacheFormat = "cambium-cache/v3"

// A coder writes or reads a shard, so that each field is listed once for both.
// Decoding copies no strings, which is what keeps a large cache quick to open. It
// trusts its input, which was checked against its key.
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

// section appends a list behind its length in bytes, so that it can be skipped.
func section[T any](c *coder, items []T, each func(*coder, *T)) {
	start := len(c.out) + 4
	c.out = append(c.out, 0, 0, 0, 0)
	list(c, &items, each)
	binary.BigEndian.PutUint32(c.out[start-4:], uint32(len(c.out)-start))
}

// lazySection skips a section, and returns what decodes it when first asked.
func lazySection[T any](c *coder, each func(*coder, *T)) func() []T {
	end := 4 + binary.BigEndian.Uint32([]byte(c.in[:4]))
	own := &coder{decoding: true, in: c.in[4:end]}
	c.in = c.in[end:]
	return sync.OnceValue(func() (items []T) {
		list(own, &items, each)
		return items
	})
}

var encoders = sync.Pool{New: func() any { return new(coder) }}

func encodeShard(s *Shard, labels []string, excluded, pages []Page) string {
	c := encoders.Get().(*coder)
	defer encoders.Put(c)
	c.out = c.out[:0]
	c.header(s)
	section(c, labels, (*coder).text)
	section(c, excluded, (*coder).page)
	section(c, pages, (*coder).page)
	return string(c.out)
}

// DecodeShard returns the shard with this key and encoding.
func DecodeShard(key uint64, encoded string) *Shard {
	s, c := &Shard{Key: key, encoded: encoded}, &coder{decoding: true, in: encoded}
	c.header(s)
	s.labels = lazySection(c, (*coder).text)
	s.excluded = lazySection(c, (*coder).page)
	s.pages = lazySection(c, (*coder).page)
	return s
}
