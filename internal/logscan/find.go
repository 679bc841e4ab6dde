package logscan

import (
	"bytes"
	"errors"
	"io"
	"math/bits"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// family starts the format member of every version of the envelope.
const family = "cambium-envelope/"

// An object with enoughMarks of these members is an envelope whatever its format
// member says, so that damage to that one cannot get it skipped.
var marks = []string{`"passage"`, `"span"`, `"content_hash"`, `"citation_status"`, `"permission_epoch"`, `"issued_at"`, `"key_id"`, `"signature"`}

const enoughMarks = 6

// trace matches what is left of an envelope that a logger cut short, or wrote in
// some other notation. Three different traces are taken for one. A name with no
// quotes, as PowerShell and Node print it, counts only before a digest.
var trace = regexp.MustCompile(`(` + strings.ReplaceAll(strings.Join(marks, "|"), `"`, "") + `)(?:\\*["']\s*:|\s*[:=]\s*["']?sha256:)|` + family)

const enoughTraces = 3

var errRemains = errors.New("a string holds an envelope that is cut short, or is not JSON; log it whole, as JSON (in PowerShell, with ConvertTo-Json -Depth 64)")

// A syntaxError is where a record stops being JSON.
type syntaxError struct {
	cause  error
	offset int
}

func (e *syntaxError) Error() string { return "not JSON: " + e.cause.Error() }

// found is an [Item] at a range of its record.
type found struct {
	offset, end int
	data        []byte
	bad         error
}

// A finder walks one JSON value at a time.
type finder struct {
	decoder jsontext.Decoder
	slice   func(start, end int) []byte
	found   []found
}

// find returns the envelopes in the first value of r, and where that ends. slice
// gives back what was read from r.
func (f *finder) find(r io.Reader, slice func(start, end int) []byte, depth int) ([]found, int, error) {
	// An application's own members may be sloppy. An envelope's are checked later.
	f.decoder.Reset(r, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	f.slice, f.found = slice, nil
	_, err := f.value(depth)
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		err = &syntaxError{syntax.Err, int(syntax.ByteOffset)}
	} else if errors.Is(err, errTooLarge) {
		err = errTooLarge
	}
	return f.found, f.offset(), err
}

func (f *finder) offset() int { return int(f.decoder.InputOffset()) }

// value reads the next value, and returns it if it is neither object nor array.
func (f *finder) value(depth int) (jsontext.Value, error) {
	if depth > MaxDepth {
		return nil, errTooDeep
	}
	kind := f.decoder.PeekKind()
	if kind != '{' && kind != '[' {
		raw, err := f.decoder.ReadValue()
		if err == nil && kind == '"' && bytes.IndexByte(raw, '{') >= 0 {
			f.inString(raw, depth+1)
		}
		return raw, err
	}
	_, _ = f.decoder.ReadToken() // the bracket that was peeked at
	if kind == '{' {
		return nil, f.object(depth + 1)
	}
	for f.decoder.PeekKind() != ']' {
		if _, err := f.value(depth + 1); err != nil {
			return nil, err
		}
	}
	_, err := f.decoder.ReadToken()
	return nil, err
}

func (f *finder) object(depth int) error {
	start, before := f.offset()-1, len(f.found)
	var declared bool
	var marked uint
	for f.decoder.PeekKind() != '}' {
		name, err := f.decoder.ReadValue()
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(marks, func(mark string) bool { return mark == string(name) }); i >= 0 {
			marked |= 1 << i
		}
		isFormat := string(name) == `"format"`
		value, err := f.value(depth)
		if err != nil {
			return err
		}
		if isFormat {
			format, _ := jsontext.AppendUnquote(nil, value) // empty unless it is a string
			declared = declared || bytes.HasPrefix(format, []byte(family))
		}
	}
	if _, err := f.decoder.ReadToken(); err != nil {
		return err
	}
	// What lies inside an envelope is a page's text, even if that shows an envelope.
	if declared || bits.OnesCount(marked) >= enoughMarks {
		f.found = append(f.found[:before], found{offset: start, end: f.offset(), data: bytes.Clone(f.slice(start, f.offset()))})
	}
	return nil
}

// inString finds the envelopes in a string, which may have words around its JSON.
// What is wrong there never fails the record, since it may be a page's own text.
func (f *finder) inString(raw jsontext.Value, depth int) {
	if !slices.ContainsFunc([]string{family, "citation_status", "key_id"}, func(s string) bool { return bytes.Contains(raw, []byte(s)) }) {
		return
	}
	offset := f.offset() - len(raw)
	text, _ := jsontext.AppendUnquote(nil, raw) // bad UTF-8 is replaced
	var inner finder
	var remains []byte
	for start := 0; len(text) > 0; start = bytes.IndexByte(text, '{') {
		if start < 0 {
			start = len(text)
		}
		remains, text = append(remains, text[:start]...), text[start:]
		all, size, err := inner.find(bytes.NewBuffer(text), func(start, end int) []byte { return text[start:end] }, depth)
		accounted := 0
		for _, e := range all {
			f.found, accounted = append(f.found, found{offset, f.offset(), e.data, e.bad}), e.end
		}
		if errors.Is(err, errTooDeep) {
			f.found = append(f.found, found{offset, f.offset(), nil, err})
			return
		}
		if size = min(max(size, 1), len(text)); err != nil {
			remains = append(remains, text[accounted:size]...)
		}
		text = text[size:]
	}
	seen := map[string]bool{}
	for _, match := range trace.FindAllSubmatch(remains, -1) {
		seen[string(match[1])] = true
	}
	if len(seen) >= enoughTraces {
		f.found = append(f.found, found{offset, f.offset(), nil, errRemains})
	}
}
