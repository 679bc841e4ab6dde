package lexical

import (
	"math"
	"math/bits"
	"unsafe"
)

// postings are the occurrences of one term in one segment, decoded. They know
// nothing of labels or deletions, so every caller shares them.
type postings struct {
	blocks      []block
	frequencies []uint16 // one for each bit of each block, in order
}

// A block covers 64 consecutive chunks, and lines up with one word of a view.
type block struct {
	mask  uint64 // the chunks that hold the term
	word  uint32
	first uint32 // index in frequencies

	// No chunk of the block scores above one with these.
	minLength    uint32
	maxFrequency uint16
}

func (p *postings) bytes() int {
	return cap(p.blocks)*int(unsafe.Sizeof(block{})) + 2*cap(p.frequencies)
}

func (s *segment) postings(term string) (*postings, error) {
	lengths, err := s.lengthTable()
	if err != nil {
		return nil, err
	}
	text, err := s.field(textField)
	if err != nil {
		return nil, err
	}
	p := new(postings)
	var last *block
	return p, text.each([]byte(term), func(chunk uint32, count uint64) {
		if last == nil {
			n := int(text.list.Count())
			p.blocks, p.frequencies = make([]block, 0, min(n, len(lengths)/64+1)), make([]uint16, 0, n)
		}
		if last == nil || last.word != chunk/64 {
			p.blocks = append(p.blocks, block{word: chunk / 64, first: uint32(len(p.frequencies)), minLength: math.MaxUint32})
			last = &p.blocks[len(p.blocks)-1]
		}
		frequency := uint16(min(count, math.MaxUint16))
		last.mask |= 1 << (chunk % 64)
		last.minLength, last.maxFrequency = min(last.minLength, lengths[chunk]), max(last.maxFrequency, frequency)
		p.frequencies = append(p.frequencies, frequency)
	})
}

// count returns how many chunks of the view hold the term.
func (p *postings) count(v *view) (n int) {
	for i := range p.blocks {
		n += bits.OnesCount64(p.blocks[i].mask & v.visible[p.blocks[i].word])
	}
	return n
}
