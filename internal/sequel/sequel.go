// Package sequel lets a command ask a second question about the workspace as
// its first call found it. The two answers then agree, and a process with no
// watcher does not stat every page twice.
package sequel

import "context"

type key struct{}

// With returns a context under which a retriever keeps its last observation. It
// is only for a call that issues no status and no watermark.
func With(ctx context.Context) context.Context { return context.WithValue(ctx, key{}, true) }

// In reports whether ctx came from [With].
func In(ctx context.Context) bool { return ctx.Value(key{}) != nil }
