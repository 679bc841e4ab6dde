package canon

import (
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/cambium-retrieve/retrieve/digest"
)

// A List is a flat JSON array under construction. Identities that are computed
// for every page or chunk are digests of lists, which need no reflection.
// The zero value is the empty array.
type List []byte

func (l List) next() List {
	if len(l) == 0 {
		return append(l, '[')
	}
	return append(l, ',')
}

// Text appends a string, which must be UTF-8.
func (l List) Text(s string) List {
	l, _ = jsontext.AppendQuote(l.next(), s)
	return l
}

// Int appends an integer, which must be within ±2⁵³.
func (l List) Int(n int) List { return strconv.AppendInt(l.next(), int64(n), 10) }

// Digest appends a digest as a string.
func (l List) Digest(d digest.Digest) List {
	l, _ = d.AppendText(append(l.next(), '"'))
	return append(l, '"')
}

// Sum returns the digest of the array.
func (l List) Sum() digest.Digest {
	if len(l) == 0 {
		l = l.next()
	}
	return digest.Of(append(l, ']'))
}
