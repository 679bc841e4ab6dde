package feed_test

import (
	"fmt"
	"log"

	"github.com/cambium-retrieve/retrieve/feed"
)

func ExampleFeed_Apply() {
	held, data := download() // a manifest, and the output of "cambium-retrieve feed --since 1"
	f, err := feed.Decode(data)
	if err != nil {
		log.Fatal(err)
	}
	next, err := f.Apply(held)
	if err != nil {
		log.Fatal(err)
	}
	// Act on the events only once the feed is known to fit.
	for _, e := range f.Events {
		fmt.Println(e.Kind)
	}
	fmt.Printf("%d of %d pages left at watermark %d\n", len(next.Objects), len(held.Objects), f.Watermark)
	// Output:
	// revoke
	// replace
	// 1 of 2 pages left at watermark 2
}
