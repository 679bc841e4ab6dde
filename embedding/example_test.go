package embedding_test

import (
	"fmt"
	"log"

	"github.com/cambium-retrieve/retrieve/embedding"
)

func ExampleNewClient() {
	ollama, err := embedding.NewClient(embedding.Config{
		URL:            "http://localhost:11434/v1",
		Model:          "nomic-embed-text",
		DocumentPrefix: "search_document: ",
		QueryPrefix:    "search_query: ",
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(ollama.Identity())
	// Output: nomic-embed-text max-bytes=8000 document-prefix="search_document: " query-prefix="search_query: "
}
