// Package jsonl carries calls between the SDK and a child process, one JSON
// object a line. SPEC.md defines the protocol under "The stdio transport".
//
// One call is under way at a time, so a plain loop in any language can serve it.
package jsonl

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// MaxLine is the most bytes that a line may hold. It leaves room for a full
// batch in which every character needs an escape.
const MaxLine = 256 << 20

// Open is the method of the first call, which agrees on the protocol.
const Open = "open"

// failed is the code of an error that the protocol has no name for.
const failed = "failed"

// ErrBroken is wrapped by the error for a child that crashed, fell silent or
// wrote nonsense. Such a child has not refused the call: its answer is unknown.
var ErrBroken = errors.New("no valid answer")

// A Protocol is one set of methods, at one version.
type Protocol struct {
	Name  string
	Codes map[string]error // the errors that keep their identity across the pipe
}

type greeting struct {
	Protocol string `json:"protocol"`
}

type request[P any] struct {
	ID     int    `json:"id"`
	Method string `json:"method"`
	Params P      `json:"params"`
}

// A reply has exactly one of Item, Result and Error. Any number of items may
// come before the result or error that ends a call.
type reply struct {
	ID     int            `json:"id"`
	Item   jsontext.Value `json:"item,omitzero"`
	Result jsontext.Value `json:"result,omitzero"`
	Error  *refusal       `json:"error,omitzero"`
}

type refusal struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

func parseReply(line []byte, id int) (reply, error) {
	var r reply
	if err := json.Unmarshal(line, &r); err != nil {
		return r, fmt.Errorf("is no reply (%w); logs belong on stderr", err)
	}
	parts := 0
	for _, present := range []bool{r.Item.Kind() == '{', r.Result.Kind() == '{', r.Error != nil} {
		if present {
			parts++
		}
	}
	switch {
	case parts != 1:
		return r, errors.New(`needs exactly one object named "result", "error" or "item"`)
	case r.ID != id:
		return r, fmt.Errorf(`needs "id":%d`, id)
	}
	return r, nil
}

func newScanner(r io.Reader) *bufio.Scanner {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, MaxLine)
	searched := 0 // or a long line would be searched from its start after every read
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		if !atEOF && bytes.IndexByte(data[searched:], '\n') < 0 {
			searched = len(data)
			return 0, nil, nil
		}
		searched = 0
		return bufio.ScanLines(data, atEOF)
	})
	return lines
}
