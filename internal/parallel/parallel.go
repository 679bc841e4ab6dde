// Package parallel runs a loop's independent turns on every core.
package parallel

import (
	"context"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// Try calls fn for each i below n, and stops at the first error or when ctx ends.
func Try(ctx context.Context, n int, fn func(i int) error) error {
	var next atomic.Int64
	g, ctx := errgroup.WithContext(ctx)
	for range min(n, runtime.GOMAXPROCS(0)) {
		g.Go(func() error {
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				if err := ctx.Err(); err != nil {
					return err
				}
				if err := fn(i); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return g.Wait()
}

// Do calls fn for each i below n.
func Do(n int, fn func(i int)) {
	_ = Try(context.Background(), n, func(i int) error { fn(i); return nil })
}
