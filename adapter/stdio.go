package adapter

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/cambium-retrieve/retrieve/internal/jsonl"
)

var protocol = jsonl.Protocol{
	Name:  "cambium-adapter/v1",
	Codes: map[string]error{"out-of-order": ErrOutOfOrder, "damaged": ErrDamaged},
}

// writePatience allows for embedding a full batch on a slow machine.
const writePatience = 30 * time.Minute

// Command opens adapters that run as child processes, one for each home, and
// speak the stdio protocol of SPEC.md. No shell reads the arguments.
//
// A child that crashes, falls silent or garbles a line fails the call in hand,
// with the end of its stderr in the error. The next call starts another.
func Command(name string, args ...string) Opener {
	return func(ctx context.Context, home Home) (Adapter, error) {
		client := jsonl.NewClient(protocol, append([]string{name}, args...), map[string]any{"home": home})
		if err := client.Do(ctx, jsonl.Call{}); err != nil {
			return nil, err
		}
		return child{client}, nil
	}
}

type child struct{ client *jsonl.Client }

func (c child) Describe(ctx context.Context) (d Description, err error) {
	err = c.client.Do(ctx, jsonl.Call{Method: "describe", Result: &d})
	return d, err
}

func (c child) Apply(ctx context.Context, batch Batch) error {
	return c.client.Do(ctx, jsonl.Call{Method: "apply", Params: batch, Patience: writePatience})
}

func (c child) Inventory(ctx context.Context, selection Selection, visit func(Entry) error) (s Summary, err error) {
	var stopped error // by visit; the child's remaining items are still read
	err = c.client.Do(ctx, jsonl.Call{Method: "inventory", Params: selection, Result: &s, Item: func(item jsontext.Value) error {
		var e Entry
		err := json.Unmarshal(item, &e)
		if err == nil && stopped == nil {
			stopped = visit(e)
		}
		return err
	}})
	return s, errors.Join(stopped, err)
}

func (c child) Search(ctx context.Context, query Query) (r Result, err error) {
	err = c.client.Do(ctx, jsonl.Call{Method: "search", Params: query, Result: &r})
	return r, err
}

func (c child) Drop(ctx context.Context) error {
	return c.client.Do(ctx, jsonl.Call{Method: "drop", Patience: writePatience})
}

func (c child) Close() error { return c.client.Close() }

// Serve is the child's side of [Command]: it answers the requests on in until
// that ends, and then closes the adapter.
func Serve(ctx context.Context, open Opener, in io.Reader, out io.Writer) error {
	type opening struct {
		Home Home `json:"home"`
	}
	var closer io.Closer
	err := jsonl.Serve(ctx, protocol, in, out, func(o opening) (map[string]jsonl.Method, error) {
		a, err := open(ctx, o.Home)
		if err != nil {
			return nil, err
		}
		closer, _ = a.(io.Closer)
		return methods(ctx, a), nil
	})
	if closer != nil {
		err = errors.Join(err, closer.Close())
	}
	return err
}

func methods(ctx context.Context, a Adapter) map[string]jsonl.Method {
	type none struct{}
	return map[string]jsonl.Method{
		"describe": jsonl.Handle(func(none, jsonl.Send) (Description, error) { return a.Describe(ctx) }),
		"apply":    jsonl.Handle(func(b Batch, _ jsonl.Send) (none, error) { return none{}, a.Apply(ctx, b) }),
		"search":   jsonl.Handle(func(q Query, _ jsonl.Send) (Result, error) { return a.Search(ctx, q) }),
		"drop":     jsonl.Handle(func(none, jsonl.Send) (none, error) { return none{}, a.Drop(ctx) }),
		"inventory": jsonl.Handle(func(s Selection, send jsonl.Send) (Summary, error) {
			return a.Inventory(ctx, s, func(e Entry) error { return send(e) })
		}),
	}
}
