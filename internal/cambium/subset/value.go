package subset

import (
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"
)

// A document is a parsed text. Its nodes lie in one slice, each before its
// members, and hold no pointers: a large ledger costs the collector nothing.
type document struct {
	text  string
	nodes []node
}

type node struct {
	key, text span
	inside    int32 // how many nodes after this one belong to it
	kind      Kind
}

// A span is a half-open range of a document's text.
type span struct{ from, to int32 }

func (s span) empty() bool { return s.from == s.to }

func (d *document) at(s span) string { return d.text[s.from:s.to] }

func (d *document) lineAt(offset int32) int { return strings.Count(d.text[:offset], "\n") + 1 }

// A Kind is a shape of value.
type Kind uint8

// The kinds.
const (
	Absent Kind = iota
	Scalar
	List
	Map
)

// A Value is part of a document. The zero Value is absent, and has no members.
type Value struct {
	doc *document
	i   int32
}

func (v Value) node() node {
	if v.doc == nil {
		return node{}
	}
	return v.doc.nodes[v.i]
}

// Kind returns the value's shape.
func (v Value) Kind() Kind { return v.node().kind }

// Line returns the line on which a value that is present starts.
func (v Value) Line() int { return v.doc.lineAt(v.node().text.from) }

// All yields a map's keys and values, or a list's items with empty keys.
func (v Value) All() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		for i, last := v.i+1, v.i+v.node().inside; i <= last; i += v.doc.nodes[i].inside + 1 {
			if !yield(v.doc.at(v.doc.nodes[i].key), Value{v.doc, i}) {
				return
			}
		}
	}
}

// Get returns a map's value for a key, or the absent Value.
func (v Value) Get(key string) Value {
	for name, member := range v.All() {
		if name == key && key != "" {
			return member
		}
	}
	return Value{}
}

// Text returns a scalar as written, without its quotes, so that the version 1.10
// stays "1.10". It returns "" for null and for any other kind.
func (v Value) Text() string {
	if v.Kind() != Scalar {
		return ""
	}
	text, kind := v.scalar()
	if kind == null {
		return ""
	}
	return text
}

// Texts returns the Text of each item of a list.
func (v Value) Texts() []string {
	var texts []string
	for _, item := range v.All() {
		texts = append(texts, item.Text())
	}
	return texts
}

// Any returns the value as nil, a string, bool, int, float64, []any or
// map[string]any. An integer too large for an int becomes a float64.
func (v Value) Any() any {
	switch v.Kind() {
	case Absent:
		return nil
	case List:
		items := []any{}
		for _, item := range v.All() {
			items = append(items, item.Any())
		}
		return items
	case Map:
		members := map[string]any{}
		for key, member := range v.All() {
			members[key] = member.Any()
		}
		return members
	}
	switch text, kind := v.scalar(); kind {
	case null:
		return nil
	case yes, no:
		return kind == yes
	case integer, decimal:
		if n, err := strconv.Atoi(asciiDigits(text)); err == nil {
			return n
		}
		return parseFloat(text)
	default:
		return text
	}
}

// AppendJSON appends the value as Python writes compact JSON with sorted keys
// and no ASCII escapes, leaving out the top-level keys in omit.
func (v Value) AppendJSON(b []byte, omit ...string) []byte {
	switch v.Kind() {
	case Absent:
		return append(b, "null"...)
	case Scalar:
		return v.appendScalar(b)
	}
	type member struct {
		key   string
		value Value
	}
	members, brackets := make([]member, 0, 16), "[]"
	for key, value := range v.All() {
		if !slices.Contains(omit, key) {
			members = append(members, member{key, value})
		}
	}
	if v.Kind() == Map {
		brackets = "{}"
		slices.SortFunc(members, func(a, b member) int { return strings.Compare(a.key, b.key) })
	}
	b = append(b, brackets[0])
	for i, m := range members {
		if i > 0 {
			b = append(b, ',')
		}
		if m.key != "" {
			b = append(appendString(b, m.key), ':')
		}
		b = m.value.AppendJSON(b)
	}
	return append(b, brackets[1])
}

func appendString(b []byte, s string) []byte {
	b, _ = jsontext.AppendQuote(b, s) // Parse has checked that it is UTF-8
	return b
}

func (v Value) appendScalar(b []byte) []byte {
	switch text, kind := v.scalar(); kind {
	case null:
		return append(b, "null"...)
	case yes, no:
		return strconv.AppendBool(b, kind == yes)
	case integer: // of any size
		digits, negative := strings.CutPrefix(asciiDigits(text), "-")
		if digits = strings.TrimLeft(digits, "0"); digits == "" {
			return append(b, '0')
		}
		if negative {
			b = append(b, '-')
		}
		return append(b, digits...)
	case decimal:
		return appendFloat(b, parseFloat(text))
	default:
		return appendString(b, text)
	}
}

// appendFloat writes a number as Python does.
func appendFloat(b []byte, f float64) []byte {
	switch size := math.Abs(f); {
	case math.IsInf(f, 1):
		return append(b, "Infinity"...)
	case math.IsInf(f, -1):
		return append(b, "-Infinity"...)
	case size >= 1e16 || 0 < size && size < 1e-4:
		return strconv.AppendFloat(b, f, 'e', -1, 64)
	case f == math.Trunc(f):
		return strconv.AppendFloat(b, f, 'f', 1, 64)
	}
	return strconv.AppendFloat(b, f, 'f', -1, 64)
}

type scalarKind uint8

const (
	word scalarKind = iota
	null
	yes
	no
	integer
	decimal
)

func (v Value) scalar() (string, scalarKind) {
	text := v.doc.at(v.node().text)
	if n := len(text); n >= 2 && text[0] == text[n-1] && (text[0] == '"' || text[0] == '\'') {
		return text[1 : n-1], word
	}
	if len(text) <= len("false") {
		switch strings.ToLower(text) {
		case "", "~", "null":
			return text, null
		case "true", "yes":
			return text, yes
		case "false", "no":
			return text, no
		}
	}
	unsigned := strings.TrimPrefix(text, "-")
	rest := strings.TrimLeftFunc(unsigned, unicode.IsDigit)
	switch {
	case len(rest) == len(unsigned):
	case rest == "":
		return text, integer
	case len(rest) > 1 && rest[0] == '.' && strings.TrimLeftFunc(rest[1:], unicode.IsDigit) == "":
		return text, decimal
	}
	return text, word
}

func parseFloat(number string) float64 {
	f, _ := strconv.ParseFloat(asciiDigits(number), 64) // out of range is infinite, as in Python
	return f
}

// asciiDigits rewrites the digits of any script. Unicode lays each script's
// digits out in a run of ten that starts at zero.
func asciiDigits(number string) string {
	return strings.Map(func(r rune) rune {
		if r <= '9' {
			return r
		}
		zero := r
		for unicode.IsDigit(zero - 1) {
			zero--
		}
		return '0' + (r-zero)%10
	}, number)
}
