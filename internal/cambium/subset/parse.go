// Package subset reads the part of YAML that Cambium's tools read, and gives the
// values that they give. A general parser would not: here a date is a string,
// "yes" is true, quotes hold no escapes, and an inline list splits at every comma.
// Content fingerprints depend on those values.
//
// The subset has block maps and lists, one-line scalars and lists, and comments.
package subset

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const maxDepth = 64

// An Error says where a text leaves the subset. It quotes none of the text.
type Error struct {
	Line    int // from 1
	Problem string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Problem) }

// Parse reads one document. An empty one is an empty map. An error is an [*Error].
func Parse(text string) (Value, error) {
	if len(text) > math.MaxInt32 {
		return Value{}, &Error{1, "the text is larger than the limit of 2 GiB"}
	}
	p := &parser{document: &document{text: text, nodes: make([]node, 0, strings.Count(text, "\n")*9/8+2)}}
	if !utf8.ValidString(text) {
		p.fail(0, "the text is not UTF-8")
	}
	p.advance()
	p.block(span{}, 0)
	if p.indent != end {
		p.fail(p.line.from, "its indentation fits no key above it; a value cannot run over several lines")
	}
	if p.err != nil {
		return Value{}, p.err
	}
	return Value{doc: p.document}, nil
}

// end is the indent of the line after the last.
const end = -1

type parser struct {
	*document
	line   span  // the next line to attach, without its indent or comment
	indent int   // of that line
	next   int32 // where the line after it starts

	started, finished bool // content or "---" was seen; "..." was
	err               *Error
}

// fail records the first error, and ends the input so that every loop unwinds.
func (p *parser) fail(at int32, problem string) {
	if p.err == nil {
		p.err = &Error{Line: p.lineAt(at), Problem: problem}
	}
	p.indent, p.next = end, int32(len(p.text))
}

// advance moves to the next line that has content.
func (p *parser) advance() {
	for p.indent = end; int(p.next) < len(p.text); {
		raw, indent := p.scanLine()
		line := p.trim(raw)
		switch text := p.at(line); {
		case line.from != raw.from && strings.Contains(p.text[raw.from:line.from], "\t"):
			p.fail(raw.from, "it is indented with a tab")
		case text == "":
		case (text == "---" || text == "...") && indent > 0:
			p.fail(raw.from, "a document marker is indented")
		case p.finished || text == "---" && p.started:
			p.fail(raw.from, "a second document starts here")
		case text == "---":
			p.started = true
		case text == "...":
			p.finished = true
		default:
			p.line, p.indent, p.started = line, indent, true
			return
		}
	}
}

// notable marks the bytes that can start a quote, a comment or a line break.
var notable = [256]bool{
	'"': true, '\'': true, '#': true,
	'\n': true, '\v': true, '\f': true, '\r': true, 0x1c: true, 0x1d: true, 0x1e: true, 0xc2: true, 0xe2: true,
}

// scanLine consumes a line, which ends wherever Python's would. It returns what
// lies between the leading spaces and any comment, and the count of those spaces.
func (p *parser) scanLine() (line span, indent int) {
	text, at := p.text, int(p.next)
	for at < len(text) && text[at] == ' ' {
		at++
	}
	from, comment, width, quote := at, len(text), 0, rune(0)
scan:
	for ; at < len(text); at++ {
		if !notable[text[at]] {
			continue
		}
		switch r, size := utf8.DecodeRuneInString(text[at:]); r {
		case '\n', '\v', '\f', '\r', 0x1c, 0x1d, 0x1e, '\u0085', '\u2028', '\u2029':
			width = size
			break scan
		case quote:
			quote = 0
		case '"', '\'':
			if quote == 0 {
				quote = r
			}
		case '#':
			if quote == 0 && (at == from || text[at-1] == ' ' || text[at-1] == '\t') {
				comment = min(comment, at)
			}
		}
	}
	indent, p.next = from-int(p.next), int32(at+width)
	return span{int32(from), int32(min(comment, at))}, indent
}

func isSpace(r rune) bool { return unicode.IsSpace(r) || 0x1c <= r && r <= 0x1f }

func (p *parser) trim(s span) span {
	for s.from < s.to && p.text[s.from] == ' ' {
		s.from++
	}
	if text := p.at(s); text != "" && (!visible(text[0]) || !visible(text[len(text)-1])) {
		rest := strings.TrimLeftFunc(text, isSpace)
		s.from = s.to - int32(len(rest))
		s.to = s.from + int32(len(strings.TrimRightFunc(rest, isSpace)))
	}
	return s
}

func visible(c byte) bool { return ' ' < c && c < utf8.RuneSelf }

// open starts a map or list; close ends it after its members.
func (p *parser) open(kind Kind, key span, at int32, depth int) int {
	if depth > maxDepth {
		p.fail(at, fmt.Sprintf("it nests deeper than the limit of %d levels", maxDepth))
	}
	p.nodes = append(p.nodes, node{kind: kind, key: key, text: span{at, at}})
	return len(p.nodes) - 1
}

func (p *parser) close(i int) { p.nodes[i].inside = int32(len(p.nodes) - i - 1) }

func (p *parser) atItem() bool {
	text := p.at(p.line)
	return p.indent != end && (text == "-" || strings.HasPrefix(text, "- "))
}

func (p *parser) block(key span, depth int) {
	if p.atItem() {
		p.list(key, depth)
	} else {
		p.mapping(key, depth)
	}
}

func (p *parser) mapping(key span, depth int) {
	i := p.open(Map, key, p.line.from, depth)
	var keys keySet
	for indent := p.indent; p.indent == indent && indent != end && !p.atItem(); {
		colon := int32(strings.IndexByte(p.at(p.line), ':'))
		if colon < 1 {
			p.fail(p.line.from, "it is not a key, a colon and a value")
			break
		}
		key := p.trim(span{p.line.from, p.line.from + colon})
		rest := p.trim(span{p.line.from + colon + 1, p.line.to})
		if !keys.add(p.at(key)) {
			p.fail(key.from, "its key is repeated")
		}
		p.advance()
		if rest.empty() && (p.indent > indent || p.indent == indent && p.atItem()) {
			p.block(key, depth+1)
		} else {
			p.inline(key, rest, depth+1)
		}
	}
	p.close(i)
}

func (p *parser) list(key span, depth int) {
	i := p.open(List, key, p.line.from, depth)
	for indent := p.indent; p.indent == indent && p.atItem(); {
		rest := p.trim(span{p.line.from + 1, p.line.to})
		if startsMap(p.at(rest)) {
			p.indent += utf8.RuneCountInString(p.text[p.line.from:rest.from])
			p.line = rest
			p.mapping(span{}, depth+1)
			continue
		}
		if p.advance(); rest.empty() && p.indent > indent {
			p.block(span{}, depth+1)
		} else {
			p.inline(span{}, rest, depth+1)
		}
	}
	p.close(i)
}

// startsMap reports whether a list item is a map's first entry.
func startsMap(item string) bool {
	key, rest, found := strings.Cut(item, ":")
	after, _ := utf8.DecodeRuneInString(rest)
	return found && key != "" && key[0] != '"' && key[0] != '\'' && (rest == "" || isSpace(after))
}

// inline adds a value that is written on one line.
func (p *parser) inline(key, value span, depth int) {
	switch text := p.at(value); {
	case text == "{}":
		p.open(Map, key, value.from, depth)
	case len(text) >= 2 && text[0] == '[' && text[len(text)-1] == ']':
		i := p.open(List, key, value.from, depth)
		if items := p.trim(span{value.from + 1, value.to - 1}); !items.empty() && p.err == nil {
			for item := range strings.SplitSeq(p.at(items), ",") {
				to := items.from + int32(len(item))
				p.inline(span{}, p.trim(span{items.from, to}), depth+1)
				items.from = to + 1
			}
		}
		p.close(i)
	default:
		p.nodes = append(p.nodes, node{kind: Scalar, key: key, text: value})
	}
}

// A keySet finds a repeated key. It allocates only for a large map.
type keySet struct {
	few  [16]string
	n    int
	more map[string]bool
}

func (s *keySet) add(key string) (fresh bool) {
	if slices.Contains(s.few[:s.n], key) {
		return false
	}
	if s.n < len(s.few) {
		s.few[s.n] = key
		s.n++
		return true
	}
	if s.more == nil {
		s.more = map[string]bool{}
	}
	fresh, s.more[key] = !s.more[key], true
	return fresh
}
