package jsonl

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Send writes one item of an answer, ahead of its result.
type Send func(item any) error

// A Method answers one request.
type Method func(params jsontext.Value, send Send) (result any, err error)

// Handle makes a [Method] of a function that takes its parameters as a P.
func Handle[P, R any](f func(params P, send Send) (R, error)) Method {
	return func(raw jsontext.Value, send Send) (any, error) {
		var params P
		if err := json.Unmarshal(raw, &params); err != nil {
			return nil, err
		}
		return f(params, send)
	}
}

// Serve answers the requests on in until it ends, or ctx is done when one
// arrives. It passes the parameters of [Open] to open, which returns the methods.
func Serve[P any](ctx context.Context, protocol Protocol, in io.Reader, out io.Writer, open func(P) (map[string]Method, error)) error {
	var methods map[string]Method
	methods = map[string]Method{Open: func(params jsontext.Value, _ Send) (any, error) {
		var hello greeting
		var opening P
		if err := errors.Join(json.Unmarshal(params, &hello), json.Unmarshal(params, &opening)); err != nil {
			return nil, err
		}
		if hello.Protocol != protocol.Name {
			return nil, fmt.Errorf("this program speaks %q, not %q", protocol.Name, hello.Protocol)
		}
		opened, err := open(opening)
		if err == nil {
			methods = opened
		}
		return hello, err
	}}

	w, lines := bufio.NewWriter(out), newScanner(in)
	for lines.Scan() && ctx.Err() == nil {
		var req request[jsontext.Value]
		if err := json.Unmarshal(lines.Bytes(), &req); err != nil {
			return fmt.Errorf("reading a request: %w", err)
		}
		write := func(member string, v any) error {
			value, err := json.Marshal(v)
			if err == nil {
				_, err = fmt.Fprintf(w, "{\"id\":%d,%q:%s}\n", req.ID, member, value)
			}
			return err
		}
		result, err := any(nil), fmt.Errorf("no method %q is on offer", req.Method)
		if method := methods[req.Method]; method != nil {
			result, err = method(req.Params, func(item any) error { return write("item", item) })
		}
		if err == nil {
			err = write("result", result)
		}
		if err != nil {
			err = write("error", protocol.refusal(err))
		}
		if err := errors.Join(err, w.Flush()); err != nil {
			return err
		}
	}
	return errors.Join(lines.Err(), ctx.Err())
}

func (p Protocol) refusal(err error) refusal {
	r := refusal{failed, strings.ToValidUTF8(err.Error(), "\uFFFD")}
	for code, sentinel := range p.Codes {
		if errors.Is(err, sentinel) {
			r.Code = code
		}
	}
	return r
}
