package jsonl

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/cambium-retrieve/retrieve/internal/term"
)

// Patience is how long a child may stay silent, unless a call allows longer.
const Patience = time.Minute

// A Client calls a child process. It starts the child on first use, and again
// after any call that broke it. It is safe for concurrent use.
type Client struct {
	protocol Protocol
	command  []string
	opening  map[string]any

	turn   chan struct{} // held for a whole call; guards the fields below
	child  *process
	lastID int
	closed bool
}

// NewClient returns a client of command, which no shell interprets. The first
// call to each child carries the members of opening beside the protocol's name.
func NewClient(protocol Protocol, command []string, opening map[string]any) *Client {
	c := &Client{protocol: protocol, command: command, turn: make(chan struct{}, 1)}
	c.opening = map[string]any{"protocol": protocol.Name}
	maps.Copy(c.opening, opening)
	return c
}

// A Call is one request, and where its answers go.
type Call struct {
	Method   string
	Params   any                        // nil for none
	Result   any                        // nil to discard it
	Item     func(jsontext.Value) error // nil if the method sends none; an error means a malformed item
	Patience time.Duration              // 0 for [Patience]
}

// Do makes a call. An empty call only makes sure that the child is running.
func (c *Client) Do(ctx context.Context, call Call) error {
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := c.connect(ctx); err != nil || call.Method == "" {
		return err
	}
	return c.exchange(ctx, call)
}

// Close ends the child. Later calls fail.
func (c *Client) Close() error {
	c.turn <- struct{}{}
	defer func() { <-c.turn }()
	c.disconnect(grace)
	c.closed = true
	return nil
}

func (c *Client) connect(ctx context.Context) (err error) {
	if c.closed {
		return fmt.Errorf("%s: %w", c.command[0], os.ErrClosed)
	}
	if c.child != nil && c.child.life.Err() == nil {
		return nil // a line that it wrote unasked will fail the call
	}
	c.disconnect(0)
	if c.child, err = start(ctx, c.command); err != nil {
		return fmt.Errorf("%w: %w", ErrBroken, err)
	}
	var answer greeting
	err = c.exchange(ctx, Call{Method: Open, Params: c.opening, Result: &answer})
	if err == nil && answer.Protocol != c.protocol.Name {
		err = c.broken(Open, fmt.Errorf("it speaks %q, not %q", answer.Protocol, c.protocol.Name))
	}
	if err != nil {
		c.disconnect(0)
	}
	return err
}

func (c *Client) disconnect(patience time.Duration) {
	if c.child != nil {
		c.child.stop(patience)
		c.child = nil
	}
}

// broken ends a child whose next line could belong to any call.
func (c *Client) broken(method string, cause error) error {
	child := c.child
	c.disconnect(0)
	return fmt.Errorf("%s gave %w to %q: %w%s", c.command[0], ErrBroken, method, cause, &child.stderr)
}

func (c *Client) exchange(ctx context.Context, call Call) error {
	if call.Params == nil {
		call.Params = struct{}{}
	}
	c.lastID++
	line, err := json.Marshal(request[any]{c.lastID, call.Method, call.Params})
	if err != nil {
		return err
	}
	if len(line) >= MaxLine {
		return fmt.Errorf("the %q request is over the limit of %d MiB a line", call.Method, MaxLine>>20)
	}
	// A child that does not read must not block the wait. A failed write shows
	// there too, as an exit or a silence.
	go c.child.stdin.Write(append(line, '\n')) //nolint:errcheck // see above

	refused, err := c.await(ctx, call)
	switch {
	case err != nil:
		return c.broken(call.Method, err)
	case refused == nil:
		return nil
	case c.protocol.Codes[refused.Code] != nil:
		return fmt.Errorf("%w: %s", c.protocol.Codes[refused.Code], term.Line(refused.Message))
	}
	return fmt.Errorf("%s failed to %s: %s", c.command[0], call.Method, term.Line(refused.Message))
}

// await reads the replies to the last request.
func (c *Client) await(ctx context.Context, call Call) (*refusal, error) {
	patience := max(call.Patience, Patience)
	silence := time.NewTimer(patience)
	defer silence.Stop()
	cancelled, abandoned := ctx.Done(), (<-chan time.Time)(nil)
	for {
		select {
		case <-cancelled: // one impatient caller should not cost everyone a restart
			cancelled, abandoned = nil, time.After(grace)
		case <-abandoned:
			return nil, fmt.Errorf("the caller stopped waiting (%w); is its output flushed?", ctx.Err())
		case <-silence.C:
			return nil, fmt.Errorf("it was silent for %s; is its output flushed?", patience)
		case line, alive := <-c.child.lines:
			if !alive {
				return nil, c.child.exit
			}
			r, err := parseReply(line, c.lastID)
			if err == nil {
				err = call.take(r)
			}
			if err != nil {
				return nil, fmt.Errorf("the line %#.120q %w", line, err)
			}
			if r.Item.Kind() != '{' {
				return r.Error, nil
			}
			silence.Reset(patience)
		}
	}
}

func (call Call) take(r reply) (err error) {
	switch {
	case r.Item.Kind() == '{' && call.Item == nil:
		err = errors.New("this method has no items")
	case r.Item.Kind() == '{':
		err = call.Item(r.Item)
	case r.Error == nil && call.Result != nil:
		err = json.Unmarshal(r.Result, call.Result)
	}
	if err != nil {
		return fmt.Errorf("has the wrong shape: %w", err)
	}
	return nil
}
