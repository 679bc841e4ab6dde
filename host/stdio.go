package host

import (
	"context"
	"fmt"
	"io"

	"github.com/cambium-retrieve/retrieve/internal/jsonl"
)

var protocol = jsonl.Protocol{
	Name:  "cambium-host/v1",
	Codes: map[string]error{"unknown-principal": ErrUnknownPrincipal},
}

type labelRequest struct {
	Evidence Evidence `json:"evidence"`
	Paths    []string `json:"paths"`
}

type labelResult struct {
	Labels [][]string `json:"labels"`
}

type resolveRequest struct {
	Evidence  Evidence  `json:"evidence"`
	Principal Principal `json:"principal"`
	Labels    []string  `json:"labels"`
}

type resolveResult struct {
	Rights []Rights `json:"rights"`
}

// A Child is a Host that runs as a child process and speaks the stdio protocol
// of SPEC.md. If it crashes, falls silent or garbles a line, the call in hand
// fails with the end of its stderr in the error, and the next call starts another.
type Child struct{ client *jsonl.Client }

// Command returns the Host that this command runs, and starts it on first use.
// No shell reads the arguments.
func Command(name string, args ...string) *Child {
	return &Child{jsonl.NewClient(protocol, append([]string{name}, args...), nil)}
}

// Observe implements [Host].
func (c *Child) Observe(ctx context.Context) (e Evidence, err error) {
	err = c.client.Do(ctx, jsonl.Call{Method: "observe", Result: &e})
	return e, err
}

// Label implements [Host].
func (c *Child) Label(ctx context.Context, e Evidence, paths []string) ([][]string, error) {
	var r labelResult
	if err := c.client.Do(ctx, jsonl.Call{Method: "label", Params: labelRequest{e, paths}, Result: &r}); err != nil {
		return nil, err
	}
	return whole(r.Labels, len(paths))
}

// Resolve implements [Host].
func (c *Child) Resolve(ctx context.Context, e Evidence, p Principal, labels []string) ([]Rights, error) {
	var r resolveResult
	if err := c.client.Do(ctx, jsonl.Call{Method: "resolve", Params: resolveRequest{e, p, labels}, Result: &r}); err != nil {
		return nil, err
	}
	return whole(r.Rights, len(labels))
}

// Close ends the child.
func (c *Child) Close() error { return c.client.Close() }

func whole[T any](answers []T, asked int) ([]T, error) {
	if len(answers) != asked {
		return nil, fmt.Errorf("the Host gave %w: %d entries for %d questions", jsonl.ErrBroken, len(answers), asked)
	}
	return answers, nil
}

// Serve is the child's side of [Command]: it answers the requests on in until that ends.
func Serve(ctx context.Context, h Host, in io.Reader, out io.Writer) error {
	return jsonl.Serve(ctx, protocol, in, out, func(struct{}) (map[string]jsonl.Method, error) {
		return map[string]jsonl.Method{
			"observe": jsonl.Handle(func(struct{}, jsonl.Send) (Evidence, error) { return h.Observe(ctx) }),
			"label": jsonl.Handle(func(r labelRequest, _ jsonl.Send) (labelResult, error) {
				labels, err := h.Label(ctx, r.Evidence, r.Paths)
				return labelResult{labels}, err
			}),
			"resolve": jsonl.Handle(func(r resolveRequest, _ jsonl.Send) (resolveResult, error) {
				rights, err := h.Resolve(ctx, r.Evidence, r.Principal, r.Labels)
				return resolveResult{rights}, err
			}),
		}, nil
	})
}
