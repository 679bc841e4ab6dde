package hybrid_test

import (
	"context"
	"log"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/embedding"
	"github.com/cambium-retrieve/retrieve/reference/hybrid"
	"github.com/cambium-retrieve/retrieve/reference/lexical"
	"github.com/cambium-retrieve/retrieve/reference/vector"
)

// This needs a Qdrant and an Ollama on this machine.
func ExampleOf() {
	ctx := context.Background()
	model, err := embedding.NewClient(embedding.Config{URL: "http://localhost:11434/v1", Model: "all-minilm"})
	if err != nil {
		log.Fatal(err)
	}
	byMeaning := vector.Opener(vector.Config{URL: "http://localhost:6334", Embedder: model})
	r, err := retrieve.Open(ctx, "handbook", retrieve.Options{Index: hybrid.Of(lexical.Open, byMeaning)})
	if err != nil {
		log.Fatal(err)
	}
	if _, err := r.Sync(ctx); err != nil {
		log.Fatal(err)
	}
}
