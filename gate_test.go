package retrieve_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
)

func TestAPageThatChangesUnderASearchIsNotReadForEachHit(t *testing.T) {
	w, x := tamperedHandbook(t)
	const path = "handbook/long.md"
	var page strings.Builder
	for i := range 400 {
		fmt.Fprintf(&page, "# Part %d\n\nwalrus %s\n\n", i, strings.Repeat("and so on ", 100))
	}
	w.guide(path, page.String())
	w.sync()
	w.search("alice", "walrus", 1)
	x.search = func() { // the page has been observed, and not yet read through
		x.search = nil
		w.edit(path, "Part 0", "Part zero")
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	w.equal("passages", 1, len(w.search("alice", "walrus", 1).Passages))
	runtime.ReadMemStats(&after)
	if copies := (after.TotalAlloc - before.TotalAlloc) / uint64(page.Len()); copies > 100 {
		t.Errorf("the search allocated the page's size %d times", copies)
	}
}
