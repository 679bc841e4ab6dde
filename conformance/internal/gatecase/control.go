package gatecase

import (
	"context"
	"sync/atomic"

	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/conformance/internal/oracle"
	"github.com/cambium-retrieve/retrieve/conformance/internal/trial"
	"github.com/cambium-retrieve/retrieve/manifest"
)

// A control is the oracle as an adapter, with as much of one as these cases need.
type control struct{ held atomic.Pointer[oracle.Index] }

func openControl(ctx context.Context, _ adapter.Home) (adapter.Adapter, error) {
	c := new(control)
	return c, c.Drop(ctx)
}

func (*control) Describe(context.Context) (adapter.Description, error) {
	return adapter.Description{Component: manifest.Component{Name: "control", Version: "1"}, Modes: trial.EveryMode}, nil
}

func (c *control) Apply(_ context.Context, batch adapter.Batch) error {
	c.held.Store(new(c.held.Load().After(batch)))
	return nil
}

func (c *control) Inventory(_ context.Context, s adapter.Selection, visit func(adapter.Entry) error) (adapter.Summary, error) {
	held := c.held.Load()
	for _, chunk := range held.Selected(s) {
		if err := visit(chunk.Entry); err != nil {
			return adapter.Summary{}, err
		}
	}
	return adapter.Summary{Stamp: held.Stamp, Total: len(held.Chunks)}, nil
}

func (c *control) Search(_ context.Context, q adapter.Query) (adapter.Result, error) {
	held := c.held.Load()
	result := adapter.Result{Stamp: held.Stamp}
	for _, chunk := range held.Visible(q.Labels) {
		if len(result.Hits) < q.Limit && oracle.Matches(chunk.Text, q.Text) {
			result.Hits = append(result.Hits, adapter.Hit{ID: chunk.ID, Score: 1})
		}
	}
	return result, nil
}

func (c *control) Drop(context.Context) error {
	c.held.Store(new(oracle.Index))
	return nil
}
