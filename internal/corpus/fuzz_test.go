package corpus

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/cambium-retrieve/retrieve/fixtures"
	"github.com/cambium-retrieve/retrieve/internal/tree"
)

// No page, whatever it says or links to, fails an observation or changes in the
// cache. The shard decoder sees only what the encoder wrote, under a checksum, so
// it is the round trip that is fuzzed.
func FuzzPage(f *testing.F) {
	dir := f.TempDir()
	if err := os.CopyFS(dir, fixtures.Handbook()); err != nil {
		f.Fatal(err)
	}
	for _, sources := range []string{`[]`, `["[[hiring#Pay|see]]", ../hr/hiring.md#top]`, `[fuzzed, "../../x", "[[]]", "doi:1"]`, "[\xff"} {
		f.Add([]byte("---\ntype: guide\nstatus: approved\nclaims: [a/b]\nsources: " + sources + "\n---\n# Title\n\nText\n"))
	}
	observer := NewObserver(tree.Dir(dir), nil)
	f.Fuzz(func(t *testing.T, page []byte) {
		written := os.WriteFile(filepath.Join(dir, "handbook", "fuzzed.md"), page, 0o600)
		c, err := observer.Observe(t.Context(), byFolder)
		if err = errors.Join(written, err); err != nil || c.Page("handbook/fuzzed.md") == nil {
			t.Fatal(err)
		}
		for _, s := range c.Shards {
			if pages := s.Pages(); len(pages) > 0 {
				if diff := cmp.Diff(pages, DecodeShard(s.Key, s.Encoded()).Pages(), cmp.AllowUnexported(Page{}), cmpopts.EquateEmpty()); diff != "" {
					t.Error(diff)
				}
			}
		}
	})
}
