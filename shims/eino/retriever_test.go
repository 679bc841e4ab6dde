package eino_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"testing"

	"github.com/cloudwego/eino/components/retriever"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/fixtures"
	"github.com/cambium-retrieve/retrieve/reference/lexical"
	"github.com/cambium-retrieve/retrieve/shims/eino"
)

// handbook opens and syncs a copy of the example workspace.
func handbook(ctx context.Context) (r *retrieve.Retriever, pages string, discard func()) {
	root, _ := os.MkdirTemp("", "eino")
	pages = filepath.Join(root, "pages")
	err := os.CopyFS(pages, fixtures.Handbook())
	if err == nil {
		r, err = retrieve.Open(ctx, pages, retrieve.Options{Index: lexical.Open, State: filepath.Join(root, "state")})
	}
	if err == nil {
		_, err = r.Sync(ctx)
	}
	if err != nil {
		log.Panic(err)
	}
	return r, pages, func() { _, _ = r.Close(), os.RemoveAll(root) }
}

func Example() {
	ctx := context.Background()
	r, _, discard := handbook(ctx)
	defer discard()

	documents, err := eino.Retriever{Caller: r.As("alice")}.Retrieve(ctx, "parental leave", retriever.WithTopK(1))
	if err != nil {
		log.Panic(err)
	}
	for _, d := range documents {
		e := d.MetaData[eino.EnvelopeKey].(*envelope.Envelope)
		fmt.Println(e.Path, e.CitationStatus, e.Verify(r.PublicKey()))
	}
	// Output: handbook/parental-leave.md current <nil>
}

func TestRetrieve(t *testing.T) {
	r, pages, discard := handbook(t.Context())
	defer discard()
	alice, bob := eino.Retriever{Caller: r.As("alice")}, eino.Retriever{Caller: r.As("bob")}
	const notCurrent, refused = -1, -2
	expect := func(want int, from eino.Retriever, query string, opts ...retriever.Option) {
		t.Helper()
		documents, err := from.Retrieve(t.Context(), query, opts...)
		got := len(documents)
		if _, ok := errors.AsType[*eino.NotCurrentError](err); ok {
			got = notCurrent
		} else if err != nil {
			got = refused
		}
		if got != want {
			t.Errorf("%q gave %d documents and %v, want %d", query, len(documents), err, want)
		}
	}
	expect(1, bob, "salary")
	expect(0, alice, "salary")
	expect(3, alice, "leave", retriever.WithTopK(3), retriever.WithScoreThreshold(0.001))
	expect(0, alice, "leave", retriever.WithScoreThreshold(1000))
	expect(refused, alice, "leave", retriever.WithSubIndex("hr"))
	expect(refused, eino.Retriever{}, "leave")

	if err := os.Remove(filepath.Join(pages, "hr/salary-bands.md")); err != nil {
		t.Fatal(err)
	}
	expect(notCurrent, bob, "salary")
	expect(1, bob, "interviewers")
	bob.RequireCurrent = true
	expect(notCurrent, bob, "interviewers")
}
