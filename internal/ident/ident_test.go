package ident_test

import (
	"strings"
	"testing"

	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/internal/canon"
	"github.com/cambium-retrieve/retrieve/internal/ident"
)

// The vectors fix each formula. Here the inputs grow past the buffers on the stack.
//
// Spec: ID-1.
func TestFormulasAtEverySize(t *testing.T) {
	a, b := digest.Of([]byte("a")), digest.Of([]byte("b"))
	spans := []ident.Span{{ChunkID: b, Start: 1, End: 2, Line: 3}}
	for size := range 1100 {
		text := strings.Repeat("x", size) + "\n"
		for got, formula := range map[digest.Digest][]any{
			ident.Object("c", text):              {"object", "c", text},
			ident.Chunk(a, b, 1, []string{text}): {"chunk", a, b, 1, text},
			ident.Layout(text, a, spans):         {"layout", text, a, b, 1, 2, 3},
		} {
			if got != canon.Digest(formula) {
				t.Fatalf("the %s formula is wrong at size %d", formula[0], size)
			}
		}
	}
}

func TestTreeForgetsAnEmptiedGroup(t *testing.T) {
	var tree ident.Tree
	empty := tree.Sum("head")
	tree.Set(255, canon.List{}.Int(2))
	tree.Set(0, canon.List{}.Int(1))
	if tree.Sum("head") != canon.Digest([]any{"head", canon.Digest([]int{1}), canon.Digest([]int{2})}) {
		t.Error("the sum is not that of the groups in order")
	}
	tree.Set(255, nil)
	tree.Set(0, nil)
	if tree.Sum("head") != empty {
		t.Error("the emptied groups left a trace")
	}
}
