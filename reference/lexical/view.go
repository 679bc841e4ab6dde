package lexical

import (
	"crypto/sha256"
	"encoding/binary"
	"math/bits"
)

// A view is the live chunks of one part that a set of labels reaches.
type view struct {
	visible []uint64 // a bit a chunk; nil if there are none
	chunks  int
	length  int64 // of them all, in terms
}

func (v *view) bytes() int { return 8 * len(v.visible) }

// A labelSet is the labels of one query.
type labelSet struct {
	labels []string
	key    string          // a cryptographic hash, since a collision would be a leak
	set    map[string]bool // built only if a view is missing from the cache
}

func newLabelSet(labels []string) *labelSet {
	h, buf := sha256.New(), make([]byte, 0, 2048)
	for _, label := range labels {
		buf = append(binary.AppendUvarint(buf, uint64(len(label))), label...)
		if len(buf) >= 1024 {
			h.Write(buf)
			buf = buf[:0]
		}
	}
	h.Write(buf)
	return &labelSet{labels: labels, key: string(h.Sum(nil))}
}

func (s *labelSet) has(label string) bool {
	if s.set == nil {
		s.set = make(map[string]bool, len(s.labels))
		for _, l := range s.labels {
			s.set[l] = true
		}
	}
	return s.set[label]
}

func (p part) view(labels *labelSet) (*view, error) {
	table, err := p.labelTable()
	if err != nil {
		return nil, err
	}
	v := &view{visible: make([]uint64, (p.Count()+63)/64)}
	for _, l := range table {
		if labels.has(l.label) {
			for _, chunk := range l.chunks {
				v.visible[chunk/64] |= 1 << (chunk % 64)
			}
		}
	}
	for chunk := range p.deleted.Iterate {
		v.visible[chunk/64] &^= 1 << (chunk % 64)
	}
	lengths, err := p.lengthTable()
	if err != nil {
		return nil, err
	}
	for word, mask := range v.visible {
		for ; mask != 0; mask &= mask - 1 {
			v.chunks++
			v.length += int64(lengths[word*64+bits.TrailingZeros64(mask)])
		}
	}
	if v.chunks == 0 {
		v.visible = nil
	}
	return v, nil
}
