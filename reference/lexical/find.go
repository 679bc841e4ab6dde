package lexical

import (
	"encoding/binary"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/cambium-retrieve/retrieve/digest"
)

const (
	sieveBits = 1 << 18
	// sieveFrom is about how many IDs cost as much to look up as a sieve does to make.
	sieveFrom = 4096
)

// A sieve has a bit set for each ID in a segment. A large sync asks every
// segment about every ID, and this answers nearly all of that in a few cycles.
type sieve [sieveBits / 64]uint64

func (s *sieve) place(id []byte) (word *uint64, bit uint64) {
	n := binary.BigEndian.Uint32(id) % sieveBits
	return &s[n/64], 1 << (n % 64)
}

func (s *sieve) passes(id []byte) bool {
	word, bit := s.place(id)
	return *word&bit != 0
}

func (s *segment) newSieve() (*sieve, error) {
	made := new(sieve)
	for chunk := range s.Count() {
		id, err := s.DocID(chunk)
		if err != nil {
			return nil, err
		}
		word, bit := made.place(id)
		*word |= bit
	}
	return made, nil
}

// find returns the chunks that have one of these IDs.
func (s *segment) find(ids []digest.Digest) (_ *roaring.Bitmap, err error) {
	var filter *sieve
	if len(ids) >= sieveFrom {
		if filter, err = s.sieve.get(s.newSieve); err != nil {
			return nil, err
		}
	}
	var keys []string
	for i := range ids {
		if filter == nil || filter.passes(ids[i][:]) {
			keys = append(keys, string(ids[i][:]))
		}
	}
	return s.DocNumbers(keys)
}
