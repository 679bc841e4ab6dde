// Package embedding turns text into vectors for an index that searches by
// meaning.
package embedding

import "context"

// An Embedder is an embedding model. Its methods may be called from many
// goroutines, and all of its vectors have the same length.
type Embedder interface {
	// Identity names the model and every setting that shapes its vectors, such
	// as prefixes. It holds no address or secret: it appears in attestations.
	Identity() string

	// Documents returns one vector for each text, in the same order.
	Documents(ctx context.Context, texts []string) ([][]float32, error)

	// Query returns the vector of a search.
	Query(ctx context.Context, text string) ([]float32, error)
}
