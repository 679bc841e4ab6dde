package chunk

import (
	"bytes"
	"iter"

	"github.com/cambium-retrieve/retrieve/internal/text"
)

type kind uint8

const (
	none kind = iota
	paragraph
	heading
	fence
)

// A block is the bytes page[start:end], which begin on the given line.
type block struct {
	kind             kind
	start, end, line int
}

func blocks(page []byte, body int) iter.Seq[block] {
	return func(yield func(block) bool) {
		var (
			open      block
			fenceChar byte // 0 outside a fence
			fenceLen  int
		)
		for at, number := body, text.LineNumber(page, body); at < len(page); number++ {
			end, next := text.Line(page, at)
			line := page[at:end]
			char, n, rest := marker(line)
			switch k := kindOf(char, n, rest); {
			case fenceChar != 0:
				if k != none {
					open.end = end
				}
				if char == fenceChar && n >= fenceLen && blank(rest) {
					fenceChar = 0
				}
			case k == paragraph && open.kind == paragraph:
				open.end = end
			default:
				if open.kind != none && !yield(open) {
					return
				}
				if open = (block{k, at, end, number}); k == fence {
					fenceChar, fenceLen = char, n
				}
			}
			at = next
		}
		if open.kind != none {
			yield(open)
		}
	}
}

// marker splits a line into its marker, n times char, and the rest. With no
// marker the rest is the whole line.
func marker(line []byte) (char byte, n int, rest []byte) {
	at := 0
	for at < min(3, len(line)) && line[at] == ' ' {
		at++
	}
	if at == len(line) || line[at] != '#' && line[at] != '`' && line[at] != '~' {
		return 0, 0, line
	}
	for char = line[at]; at+n < len(line) && line[at+n] == char; {
		n++
	}
	return char, n, line[at+n:]
}

// kindOf returns the kind of block that a line with this marker would open.
func kindOf(char byte, n int, rest []byte) kind {
	switch {
	case char == '#' && n <= 6 && (len(rest) == 0 || isSpace(rest[0])):
		return heading
	case n >= 3 && (char == '~' || char == '`' && bytes.IndexByte(rest, '`') < 0):
		return fence
	case n == 0 && blank(rest):
		return none
	}
	return paragraph
}

func isSpace(c byte) bool { return c == ' ' || c == '\t' }

func blank(s []byte) bool {
	for _, c := range s {
		if !isSpace(c) {
			return false
		}
	}
	return true
}
