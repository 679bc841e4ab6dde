package adapter_test

import (
	"fmt"
	"slices"

	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/digest"
)

// Apply begins with this test, and fails with [adapter.ErrOutOfOrder] if it is false.
func ExampleStamp_Follows() {
	build, rebuild := digest.Of([]byte("build")), digest.Of([]byte("rebuild"))
	held := adapter.Stamp{Index: build, Watermark: 5}

	fmt.Println("the same again:", held.Follows(held))
	fmt.Println("an older batch:", adapter.Stamp{Index: build, Watermark: 4}.Follows(held))
	fmt.Println("a rebuild:", adapter.Stamp{Index: rebuild, Watermark: 1}.Follows(held))
	// Output:
	// the same again: true
	// an older batch: false
	// a rebuild: true
}

// Search sorts its hits before it cuts them to the limit, so that the same ones
// survive a tie whatever order the store keeps them in.
func ExampleHit_Compare() {
	hits := []adapter.Hit{
		{ID: digest.Digest{0xbb}, Score: 1},
		{ID: digest.Digest{0xaa}, Score: 1},
		{ID: digest.Digest{0xcc}, Score: 2},
	}
	slices.SortFunc(hits, adapter.Hit.Compare)
	for _, hit := range hits[:2] {
		fmt.Println(hit.ID.Hex()[:2], hit.Score)
	}
	// Output:
	// cc 2
	// aa 1
}
