// Package adapter is what a vendor implements to put an index under governance:
// five methods, defined by SPEC.md and judged by package conformance.
//
// An adapter stores chunks and finds them. It is never trusted. It returns only
// IDs and scores, every passage is read from the canonical file, and what it
// holds is read back before anyone is told that it is current.
package adapter

import (
	"cmp"
	"context"
	"errors"

	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/manifest"
)

// An Adapter is an index of chunks. Its methods may be called from many
// goroutines, and other processes may search the same store, but only one Apply
// or Drop is ever under way. An Adapter that holds resources also implements
// [io.Closer].
type Adapter interface {
	// Describe identifies the adapter. It works whether or not the store exists.
	Describe(ctx context.Context) (Description, error)

	// Apply carries out a batch, deletions first and the stamp last, and returns
	// once searches see it and it would survive a crash. Applying a batch twice
	// changes nothing. A batch older than the store fails with [ErrOutOfOrder].
	Apply(ctx context.Context, batch Batch) error

	// Inventory reads back what the store really holds, whoever put it there,
	// and calls visit once for each selected chunk, from one goroutine at a time.
	Inventory(ctx context.Context, selection Selection, visit func(Entry) error) (Summary, error)

	// Search returns the best chunks among those that share a label with the
	// query. With no labels it returns none.
	Search(ctx context.Context, query Query) (Result, error)

	// Drop deletes the store, even a damaged one. The adapter is then empty,
	// has the zero stamp, and is still usable.
	Drop(ctx context.Context) error
}

var (
	// ErrOutOfOrder refuses a batch whose watermark the index has passed.
	ErrOutOfOrder = errors.New("the index has moved past this batch")
	// ErrDamaged reports a store that cannot be read. The next sync drops and
	// rebuilds it, so never use it for a store that is merely unreachable.
	ErrDamaged = errors.New("the index is damaged")
)

// An Opener opens the adapter for a home, without creating its store.
type Opener func(ctx context.Context, home Home) (Adapter, error)

// A Home is where one index may live.
type Home struct {
	// Dir is a private folder for local files. It may not exist yet.
	Dir string `json:"dir"`
	// Name is for a store on a server. It is unique to the tenant, corpus and
	// audience, and holds at most 63 lower-case letters, digits and hyphens.
	Name string `json:"name"`
}

// A Description identifies an adapter and says what it can enforce.
type Description struct {
	manifest.Component
	// Modes includes [manifest.Filtered] only if chunks outside a query's labels
	// have no effect on its scores.
	Modes []manifest.Mode `json:"modes"`
	// Layers identifies each part that shapes the index's content or ranking,
	// such as "analyser", [Embedder] or "fusion". A change rebuilds the index.
	Layers map[string]string `json:"layers"`
}

// Embedder is the key in [Description.Layers] of the embedding model, if any.
const Embedder = "embedder"

// A Stamp says which build of the index a store holds, and how far along it is.
// An empty store has the zero stamp.
type Stamp struct {
	Index     digest.Digest `json:"index_id,omitzero"`
	Watermark int           `json:"watermark"`
}

// Follows reports whether a store stamped held may take a batch stamped s.
func (s Stamp) Follows(held Stamp) bool {
	return s.Index != held.Index || s.Watermark >= held.Watermark
}

// A Batch is one write. If its stamp names another index than the store's, it
// begins a rebuild, and nothing that the store held survives. An adapter may go
// on serving the old build, under the old stamp, until the rebuild's last batch.
type Batch struct {
	Stamp
	Delete []digest.Digest `json:"delete"` // chunk IDs; an absent one is no error
	Put    []Chunk         `json:"put"`    // each replaces any chunk with its ID
	More   bool            `json:"more"`   // another batch of this sync follows
}

// An Entry is a chunk as the store holds it.
type Entry struct {
	// ID changes whenever the chunk's page, text or headings do. A stray record
	// with no such ID is reported with the zero ID, and forces a rebuild.
	ID     digest.Digest `json:"chunk_id"`
	Object digest.Digest `json:"object_id"`
	// Labels are opaque, and match only byte for byte. Report the ones that
	// searches are filtered on, in any order.
	Labels []string `json:"labels"`
}

// A Chunk is a passage to index.
type Chunk struct {
	Entry
	Headings []string `json:"headings"` // those above the passage, outermost first
	Text     string   `json:"text"`
}

// A Selection says which chunks to read back.
type Selection struct {
	All     bool            `json:"all"`
	Objects []digest.Digest `json:"objects"` // unless All, the chunks of these; it may be empty
}

// A Summary describes the whole store, whatever was selected.
type Summary struct {
	Stamp
	Total int `json:"total"` // an exact count of its chunks
}

// A Query is one search.
type Query struct {
	Text   string   `json:"text"` // words, never query syntax
	Labels []string `json:"labels"`
	Limit  int      `json:"limit"`
}

// A Result is the answer to a [Query], and the stamp of the store that gave it.
type Result struct {
	Stamp
	// Hits are in the order of [Hit.Compare], and fewer than the limit only when
	// there are no more.
	Hits []Hit `json:"hits"`
}

// A Hit is a chunk that matched.
type Hit struct {
	ID    digest.Digest `json:"chunk_id"`
	Score float64       `json:"score"`
}

// Compare orders hits best first. Ties break by ID, so that the order never
// depends on the store's history.
func (h Hit) Compare(other Hit) int {
	if c := cmp.Compare(other.Score, h.Score); c != 0 {
		return c
	}
	return h.ID.Compare(other.ID)
}
