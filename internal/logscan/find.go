package logscan

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// family starts the format member of every version of the envelope.
const family = "cambium-envelope/"

// An object with enoughMarks of these members is an envelope whatever its format
// member says, so that damage to that one cannot get it skipped.
var marks = []string{`"passage"`, `"span"`, `"content_hash"`, `"citation_status"`, `"permission_epoch"`, `"issued_at"`, `"key_id"`, `"signature"`}

const enoughMarks = 6

var errCutString = errors.New("a string holds part of an envelope")

// found is an [Item] at an offset of its record.
type found struct {
	offset int
	data   []byte
	bad    error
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
		err = fmt.Errorf("not JSON: %w", syntax.Err)
	} else if errors.Is(err, errTooLarge) {
		err = errTooLarge
	}
	return f.found, f.offset(), err
}

func (f *finder) offset() int { return int(f.decoder.InputOffset()) }

// value reads the next value, and returns it if it is neither object nor array.
func (f *finder) value(depth int) (jsontext.Value, error) {
	kind := f.decoder.PeekKind()
	if kind != '{' && kind != '[' {
		raw, err := f.decoder.ReadValue()
		if err == nil && kind == '"' && bytes.IndexByte(raw, '{') >= 0 {
			err = f.inString(raw, depth+1)
		}
		return raw, err
	}
	if depth >= MaxDepth {
		return nil, errTooDeep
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
		f.found = append(f.found[:before], found{offset: start, data: bytes.Clone(f.slice(start, f.offset()))})
	}
	return nil
}

// inString finds the envelopes in a string, which may have words around its JSON.
func (f *finder) inString(raw jsontext.Value, depth int) error {
	text, _ := jsontext.AppendUnquote(nil, raw) // bad UTF-8 is replaced
	if !bytes.Contains(text, []byte("key_id")) && !bytes.Contains(text, []byte("citation_status")) {
		return nil
	}
	offset := f.offset() - len(raw)
	var inner finder
	for {
		start := bytes.IndexAny(text, `{"`)
		if start < 0 {
			return nil
		}
		if start > 0 && text[start] == '"' { // only a whole string is JSON that was encoded twice
			text = bytes.TrimLeft(text[start:], `"`)
			continue
		}
		text = text[start:]
		all, size, err := inner.find(bytes.NewBuffer(text), func(start, end int) []byte { return text[start:end] }, depth)
		if errors.Is(err, errTooDeep) {
			return err
		}
		for _, e := range all {
			f.found = append(f.found, found{offset, e.data, e.bad})
		}
		if err != nil && bytes.Contains(text[:size], []byte("citation_status")) {
			f.found = append(f.found, found{offset: offset, bad: errCutString})
		}
		text = text[max(size, 1):]
	}
}
