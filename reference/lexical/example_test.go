package lexical_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/reference/lexical"
)

func ExampleOpen() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "index")
	check(err)
	defer os.RemoveAll(dir)
	index, err := lexical.Open(ctx, adapter.Home{Dir: dir})
	check(err)
	defer index.(io.Closer).Close()

	batch := adapter.Batch{Stamp: adapter.Stamp{Index: digest.Of([]byte("first build")), Watermark: 1}}
	texts := map[digest.Digest]string{}
	for label, text := range map[string]string{
		"staff": "The café opens at eight.",
		"board": "The cafe will close in May.",
	} {
		id := digest.Of([]byte(text))
		texts[id] = text
		batch.Put = append(batch.Put, adapter.Chunk{
			Entry: adapter.Entry{ID: id, Object: id, Labels: []string{label}},
			Text:  text,
		})
	}
	check(index.Apply(ctx, batch))

	result, err := index.Search(ctx, adapter.Query{Text: "cafe opening", Labels: []string{"staff"}, Limit: 10})
	check(err)
	for _, hit := range result.Hits {
		fmt.Printf("%.2f %s\n", hit.Score, texts[hit.ID])
	}
	// Output: 0.58 The café opens at eight.
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
