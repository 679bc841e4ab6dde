package vector_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/embedding"
	"github.com/cambium-retrieve/retrieve/reference/vector"
)

// This needs a Qdrant and an Ollama on this machine.
func ExampleOpener() {
	ctx := context.Background()
	model, err := embedding.NewClient(embedding.Config{URL: "http://localhost:11434/v1", Model: "all-minilm"})
	if err != nil {
		log.Fatal(err)
	}
	r, err := retrieve.Open(ctx, "handbook", retrieve.Options{
		Index: vector.Opener(vector.Config{URL: "http://localhost:6334", APIKey: os.Getenv("QDRANT_API_KEY"), Embedder: model}),
	})
	if err != nil {
		log.Fatal(err)
	}
	if _, err := r.Sync(ctx); err != nil {
		log.Fatal(err)
	}
	results, err := r.As("alice").Search(ctx, "annual vacation allowance", 3)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(results.Context())
}
