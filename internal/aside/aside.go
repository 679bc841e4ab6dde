// Package aside carries, in a context, what only this module may say to a call.
// That keeps it out of the public API.
package aside

import "context"

var (
	// Provisional opens a retriever whose components can reach "current" before
	// they have earned their records, as the conformance suite must see them do.
	Provisional = &Key[bool]{"provisional"}
	// Sequel has a retriever keep its last observation, so that a command's second
	// question agrees with its first and does not stat every page again. It is
	// only for a call that issues no status and no watermark.
	Sequel = &Key[bool]{"sequel"}
	// LastEvidence hands the grants file's Host the evidence of an earlier process,
	// so that it need not parse the file if that is the same.
	LastEvidence = &Key[any]{"last evidence"}
)

// A Key names one such value.
type Key[T any] struct{ name string }

// With returns a context that carries value.
func (k *Key[T]) With(ctx context.Context, value T) context.Context {
	return context.WithValue(ctx, k, value)
}

// In returns the value that ctx carries, or the zero value.
func (k *Key[T]) In(ctx context.Context) T {
	value, _ := ctx.Value(k).(T)
	return value
}
