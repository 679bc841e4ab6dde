package cambium_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/cambium-retrieve/retrieve/internal/cambium"
	"github.com/cambium-retrieve/retrieve/internal/cambium/cambiumtest"
	"github.com/cambium-retrieve/retrieve/internal/tree"
)

// BenchmarkObserve reads a 10,000-row ledger and its receipts, and no page.
func BenchmarkObserve(b *testing.B) {
	r := cambiumtest.New(b, oldest)
	pages := make([]string, 10_000)
	for i := range pages {
		pages[i] = fmt.Sprintf("pages/%d.md", i)
		r.Draft(pages[i], "")
		delete(r.Files, pages[i])
	}
	for batch := range slices.Chunk(pages, 50) {
		r.Review(batch...)
	}
	dir := tree.Dir(r.Write(b.TempDir()))
	b.ReportAllocs()
	for b.Loop() {
		must(cambium.Open(dir, nil).Observe(b.Context()))
	}
}
