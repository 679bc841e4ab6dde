// Package chunk cuts a page into the passages that are indexed and cited.
//
// # The algorithm cambium-lines/v1
//
// The input is a page's body: its bytes as stored, after any byte order mark and
// frontmatter. Sizes are in bytes, and Max is 1500. A line ends at LF, CRLF, a
// lone CR or the end of the page, and excludes that terminator. Space means
// U+0020 or a tab, and text is blank if it holds nothing else. A line's marker
// is the run of one of the characters # ` ~ that follows at most three U+0020.
//
// 1. Group the lines into blocks. Outside a fence, a blank line is in no block.
//   - A fence opens at a marker of three or more ~, or of three or more ` with no
//     other ` on the line. It runs through the next line that has a marker of the
//     same character, at least as long, with only space after it; failing that,
//     through the last line that is not blank.
//   - A heading is one line, outside a fence, whose marker is one to six # (its
//     level) followed by space or the line's end.
//   - Any other run of consecutive lines is a paragraph.
//
// 2. Cut the blocks into pieces. A block of at most Max is one piece. Otherwise
// each of its lines is; but while what remains of a line exceeds Max, a piece is
// cut from its front: through the last space in the first Max bytes, or else the
// most whole characters that fit in Max. Blank pieces are dropped.
//
// 3. Pack the pieces, in order. A chunk spans from its first piece's start to its
// last piece's end. A piece joins the open chunk if the span stays within Max,
// unless it is from a heading and the chunk holds a piece that is not. Otherwise
// it opens a new chunk.
//
// 4. Keep a heading path. A heading removes every entry of its level or deeper,
// and adds its title: the text after the marker, less surrounding space, less a
// final run of # that is the whole text or follows space, less trailing space,
// then cut to the most whole characters that fit in 200 bytes. A chunk has the
// path in force at its first piece that is not from a heading, or else at its last.
//
// Headings and fences are thus CommonMark's, except that setext headings are
// paragraphs, and that lists, block quotes and HTML blocks are not recognised.
package chunk

import (
	"bytes"
	"unicode/utf8"

	"github.com/cambium-retrieve/retrieve/internal/text"
)

// ID names the algorithm. Any change to what it returns needs a new one.
const ID = "cambium-lines/v1"

// Max is the most bytes in a chunk.
const Max = 1500

const (
	maxTitle = 200
	space    = " \t"
)

// A Chunk is the bytes page[Start:End].
type Chunk struct {
	Start, End int
	Line       int      // of Start, from 1 in the whole file
	Headings   []string // outermost first; shared between chunks, so read only
}

// Split returns the chunks of page[body:], which must be valid UTF-8.
func Split(page []byte, body int) []Chunk {
	p := packer{page: page}
	for b := range blocks(page, body) {
		if b.kind == heading {
			p.enter(page[b.start:b.end])
		}
		if b.end-b.start <= Max {
			p.add(b)
		} else {
			p.addLines(b)
		}
	}
	return p.chunks
}

type packer struct {
	page    []byte
	chunks  []Chunk // the last is open
	hasText bool    // the open chunk holds more than headings
	path    []string
	levels  [6]int // of path's entries
}

// enter updates the path for a heading's line.
func (p *packer) enter(line []byte) {
	_, level, title := marker(line)
	title = bytes.Trim(title, space)
	if open := bytes.TrimRight(title, "#"); len(open) == 0 || isSpace(open[len(open)-1]) {
		title = bytes.TrimRight(open, space)
	}
	depth := len(p.path)
	for depth > 0 && p.levels[depth-1] >= level {
		depth--
	}
	p.levels[depth] = level
	p.path = append(p.path[:depth:depth], string(fit(title, maxTitle)))
}

// addLines adds a block that is too large to be one piece.
func (p *packer) addLines(b block) {
	for at, line := b.start, b.line; at < b.end; line++ {
		end, next := text.Line(p.page, at)
		for at < end {
			piece := fit(p.page[at:end], Max)
			if len(piece) < end-at {
				if i := bytes.LastIndexAny(piece, space); i >= 0 {
					piece = piece[:i+1]
				}
			}
			if !blank(piece) {
				p.add(block{b.kind, at, at + len(piece), line})
			}
			at += len(piece)
		}
		at = next
	}
}

func (p *packer) add(piece block) {
	if p.chunks == nil {
		p.chunks = make([]Chunk, 0, 4+2*(len(p.page)-piece.start)/Max)
	}
	if n := len(p.chunks); n == 0 || piece.end-p.chunks[n-1].Start > Max || piece.kind == heading && p.hasText {
		p.chunks, p.hasText = append(p.chunks, Chunk{Start: piece.start, Line: piece.line}), false
	}
	open := &p.chunks[len(p.chunks)-1]
	open.End, open.Headings = piece.end, p.path
	p.hasText = piece.kind != heading
}

// fit returns the most whole characters of s that fit in limit bytes.
func fit(s []byte, limit int) []byte {
	if len(s) <= limit {
		return s
	}
	end := limit
	for end > limit-utf8.UTFMax && !utf8.RuneStart(s[end]) {
		end--
	}
	return s[:end]
}
