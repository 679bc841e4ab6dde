// Package provisional lets the conformance suite, and nothing outside this
// module, see a component reach "current" before it has earned its record.
package provisional

import "context"

type key struct{}

// With returns a context under which a retriever opens with provisional records.
func With(ctx context.Context) context.Context { return context.WithValue(ctx, key{}, true) }

// In reports whether ctx came from [With].
func In(ctx context.Context) bool { return ctx.Value(key{}) != nil }
