package corpus_test

import (
	"context"
	"errors"
	"testing"

	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/internal/cambium/cambiumtest"
	"github.com/cambium-retrieve/retrieve/internal/corpus"
	"github.com/cambium-retrieve/retrieve/internal/problem"
	"github.com/cambium-retrieve/retrieve/internal/starter"
	"github.com/cambium-retrieve/retrieve/internal/tree"
)

func TestGovernedStateChangesWhilePagesAreRead(t *testing.T) {
	const page = "pages/a.md"
	r := cambiumtest.New(t, cambiumtest.Layouts[0])
	r.Draft(page, "# A\n")
	r.Review(page)
	dir := r.Write(t.TempDir())
	files, _, err := starter.For(t.Context(), tree.Dir(dir), "shop", "lead")
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range files {
		r.Files[file.Path] = string(file.Data)
	}
	observer := corpus.NewObserver(tree.Dir(r.Write(dir)), nil)
	observe := func(meanwhile func()) (*corpus.Corpus, error) {
		return observer.Observe(t.Context(), corpus.Inputs{Label: func(_ context.Context, paths []string) ([][]string, error) {
			meanwhile()
			return make([][]string, len(paths)), nil
		}})
	}

	_, err = observe(func() { r.MarkForReview(page); r.Write(dir) })
	if got, ok := errors.AsType[*problem.Unsupported](err); !ok || got.Reason != envelope.MidWrite {
		t.Fatalf("got %v", err)
	}
	if c, err := observe(func() {}); err != nil || c.Page(page).Own.Reason != "marked-for-rereview" {
		t.Fatalf("afterwards: %v, %v", c, err)
	}
}
