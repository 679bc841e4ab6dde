// Package eino is governed retrieval as an Eino retriever.
package eino

import (
	"context"
	"errors"
	"fmt"

	"github.com/cloudwego/eino/components/retriever"
	"github.com/cloudwego/eino/schema"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/envelope"
)

// EnvelopeKey is where a document's metadata holds its *[envelope.Envelope].
const EnvelopeKey = "envelope"

// A Retriever retrieves as one principal.
type Retriever struct {
	Caller *retrieve.Caller
	// RequireCurrent makes any snapshot but a current one a [NotCurrentError].
	// Finding nothing in one always is, since no document could say so.
	RequireCurrent bool
}

var _ retriever.Retriever = Retriever{}

// A NotCurrentError says that passages may be missing, and why.
type NotCurrentError struct{ retrieve.Currency }

func (e *NotCurrentError) Error() string {
	return fmt.Sprintf("the retrieval snapshot is %s: %v", e.SnapshotStatus, e.Reasons)
}

// Retrieve takes the options TopK, which is 5 by default, and ScoreThreshold. It
// refuses the others, since to ignore a filter would be to widen it.
func (r Retriever) Retrieve(ctx context.Context, query string, opts ...retriever.Option) ([]*schema.Document, error) {
	o := retriever.GetCommonOptions(&retriever.Options{TopK: new(5)}, opts...)
	switch {
	case r.Caller == nil:
		return nil, errors.New("the retriever has no principal; set its Caller")
	case o.Index != nil || o.SubIndex != nil || o.Embedding != nil || o.DSLInfo != nil:
		return nil, errors.New("the retriever takes only the options TopK and ScoreThreshold")
	}
	results, err := r.Caller.Search(ctx, query, *o.TopK)
	if err != nil {
		return nil, err
	}
	var documents []*schema.Document
	for _, e := range results.Passages {
		if o.ScoreThreshold == nil || e.Score >= *o.ScoreThreshold {
			d := &schema.Document{ID: e.Span.ChunkID.String(), Content: e.Passage, MetaData: map[string]any{EnvelopeKey: &e}}
			documents = append(documents, d.WithScore(e.Score))
		}
	}
	if results.SnapshotStatus != envelope.Current && (r.RequireCurrent || len(documents) == 0) {
		return nil, &NotCurrentError{results.Currency}
	}
	return documents, nil
}
