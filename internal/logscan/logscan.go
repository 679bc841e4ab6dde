// Package logscan finds envelopes in a stream of JSON: on their own, in search
// output, or anywhere in an application's log records, even as JSON inside a
// string. It holds one record at a time, and goes on after a bad one.
package logscan

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"

	"github.com/cambium-retrieve/retrieve/internal/text"
)

// The limits on one record: a line of a log, or a whole pretty-printed value.
const (
	MaxRecordBytes = 16 << 20
	MaxDepth       = 64
)

var (
	errNotJSON  = errors.New("not a JSON object or array; keep only the log's lines of JSON, uncompressed and in one encoding")
	errTooLarge = fmt.Errorf("a record is over %d MiB; write one envelope or answer to a line", MaxRecordBytes>>20)
	errTooDeep  = fmt.Errorf("a record is nested more than %d deep", MaxDepth)
)

// preamble matches what a logger puts before a record on its line, such as the
// time and the level. It has no quote, brace or open bracket, so no part of a
// damaged record can pass for one.
var preamble = regexp.MustCompile(`^((?:[^]["{}\n]|\[[^]["{}\n]*\])+)(?:\{|\[\s*\{)`)

const maxPreambleBytes = 1 << 10

// An Item is something that claims to be an envelope, or a record that could not
// be read. Nothing about it has been verified.
type Item struct {
	Line int // where it starts, from 1
	Nth  int // its place among those on that line, from 1
	Data []byte
	Bad  error // set in place of Data
}

// Scan yields the items of r in order. An error from r ends it.
func Scan(r io.Reader) iter.Seq2[Item, error] {
	return func(yield func(Item, error) bool) {
		w := &window{in: bufio.NewReader(text.Reader(r)), line: 1}
		var f finder
		var last Item
		for w.skipSpace() {
			items := w.record(&f)
			if w.failed() {
				break
			}
			for _, item := range items {
				if item.Nth = 1; item.Line == last.Line {
					item.Nth += last.Nth
				}
				if last = item; !yield(item, nil) {
					return
				}
			}
		}
		if w.failed() {
			yield(Item{Line: w.line}, w.err)
		}
	}
}

// A window keeps the input from the start of the present record. A cut line may
// swallow the next before it shows itself, and that one must be read again.
type window struct {
	in     *bufio.Reader
	err    error
	held   []byte
	served int // how much of held Read has given out
	line   int // of held[0]
}

func (w *window) failed() bool { return w.err != nil && !errors.Is(w.err, io.EOF) }

// fill holds up to one more line, and reports whether there was any.
func (w *window) fill() bool {
	if w.err != nil {
		return false
	}
	part, err := w.in.ReadSlice('\n')
	if w.held = append(w.held, part...); !errors.Is(err, bufio.ErrBufferFull) {
		w.err = err
	}
	return len(part) > 0
}

func (w *window) Read(p []byte) (int, error) {
	if w.served >= MaxRecordBytes {
		return 0, errTooLarge
	}
	if w.served == len(w.held) && !w.fill() {
		return 0, w.err
	}
	n := copy(p, w.held[w.served:min(len(w.held), w.served+w.in.Size(), MaxRecordBytes)])
	w.served += n
	return n, nil
}

func (w *window) drop(n int) {
	w.line += bytes.Count(w.held[:n], []byte("\n"))
	w.held, w.served = w.held[n:], 0
}

// skipSpace reports whether anything follows the white space. Files that were
// joined end to end have a byte order mark between them.
func (w *window) skipSpace() bool {
	for {
		if w.drop(len(w.held) - len(bytes.TrimLeft(w.held, " \t\r\n\ufeff"))); len(w.held) > 0 {
			return true
		}
		if !w.fill() {
			return false
		}
	}
}

// skipRecord drops this line, and those after it that look like the rest of a
// pretty-printed value.
func (w *window) skipRecord() {
	for len(w.held) > 0 || w.fill() {
		end := bytes.IndexByte(w.held, '\n')
		if end < 0 {
			w.drop(len(w.held))
			continue
		}
		w.drop(end + 1)
		if (len(w.held) > 0 || w.fill()) && !bytes.ContainsAny(w.held[:1], " \t}]") {
			return
		}
	}
}

// explain names the commonest cause of a syntax error in the present record:
// Python's json module writes these numbers unless it is told not to.
func (w *window) explain(err error) error {
	syntax, ok := errors.AsType[*syntaxError](err)
	if !ok {
		return err
	}
	if len(w.held) < syntax.offset+len("-Infinity") {
		w.fill() // a long line is held in parts
	}
	before, rest := w.held[:syntax.offset], bytes.TrimPrefix(w.held[syntax.offset:], []byte("-"))
	for _, number := range []string{"NaN", "Infinity"} {
		if bytes.HasPrefix(rest, []byte(number)) {
			return fmt.Errorf("%s on line %d is not JSON, so nothing in this record was checked; write null in its place (Python's allow_nan=False catches it at the source)",
				number, w.line+bytes.Count(before, []byte("\n")))
		}
	}
	return err
}

// record consumes one record.
func (w *window) record(f *finder) []Item {
	if w.held[0] != '{' {
		if at := preamble.FindSubmatchIndex(w.held[:min(len(w.held), maxPreambleBytes)]); at != nil {
			w.drop(at[3])
		}
	}
	var all []found
	size, err := 0, errNotJSON
	if bytes.ContainsAny(w.held[:1], `{["`) {
		all, size, err = f.find(w, func(start, end int) []byte { return w.held[start:end] }, 0)
	}
	if err != nil {
		bad := Item{Line: w.line, Bad: w.explain(err)}
		w.skipRecord()
		return []Item{bad}
	}
	items, dropped := make([]Item, len(all)), 0
	for i, e := range all {
		w.drop(e.offset - dropped)
		items[i], dropped = Item{Line: w.line, Data: e.data, Bad: e.bad}, e.offset
	}
	w.drop(size - dropped)
	return items
}
