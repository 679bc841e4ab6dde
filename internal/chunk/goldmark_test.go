package chunk

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	mdtext "github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
	"pgregory.net/rapid"

	"github.com/cambium-retrieve/retrieve/internal/frontmatter"
	"github.com/cambium-retrieve/retrieve/internal/realdata"
	"github.com/cambium-retrieve/retrieve/internal/text"
)

// oracle is goldmark with the block syntax that the package comment names.
var oracle = parser.NewParser(parser.WithBlockParsers(
	util.Prioritized(parser.NewCodeBlockParser(), 1),
	util.Prioritized(parser.NewATXHeadingParser(), 2),
	util.Prioritized(parser.NewFencedCodeBlockParser(), 3),
	util.Prioritized(parser.NewParagraphParser(), 4),
))

// A landmark is a heading or a fence. Where a fence ends shows in what follows it.
type landmark struct {
	Line, Level int // level 0 is a fence
	Title       string
}

func agree(t rapid.TB, name string, body []byte) (landmarks int) {
	var got, want []landmark
	for b := range blocks(body, 0) {
		switch b.kind {
		case heading:
			var p packer
			p.enter(body[b.start:b.end])
			got = append(got, landmark{b.line, p.levels[0], p.path[0]})
		case fence:
			got = append(got, landmark{Line: b.line})
		}
	}
	for n := oracle.Parse(mdtext.NewReader(body)).FirstChild(); n != nil; n = n.NextSibling() {
		switch n := n.(type) {
		case *ast.Heading:
			want = append(want, landmark{text.LineNumber(body, n.Pos()), n.Level, string(fit(n.Lines().Value(body), maxTitle))})
		case *ast.FencedCodeBlock:
			want = append(want, landmark{Line: text.LineNumber(body, n.Pos())})
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%q (-goldmark +ours):\n%s", name, diff)
	}
	return len(got)
}

func TestAgreesWithGoldmark(t *testing.T) {
	line := rapid.Custom(func(t *rapid.T) string {
		pick := func(from ...string) string { return rapid.SampledFrom(from).Draw(t, "part") }
		return pick("", "", "", " ", "   ", "    ", "\t") +
			pick("", "#", "##", "######", "#######", "``", "```", "````", "~~", "~~~", "~~~~") +
			pick("", "", "", " ", "\t", "go", " a b", " é ##", " a#", " # ", " a`b", " ~") + pick("\n", "\n", "\r\n")
	})
	landmarks := 0
	rapid.Check(t, func(t *rapid.T) {
		body := strings.Join(rapid.SliceOfN(line, 30, 80).Draw(t, "lines"), "")
		landmarks += agree(t, body, []byte(body))
	})
	if landmarks < 100 {
		t.Errorf("only %d headings and fences were compared", landmarks)
	}
}

func TestRealPages(t *testing.T) {
	names, _ := filepath.Glob(filepath.Join(realdata.Dir(t, "eips/2026-08"), "EIPS", "*.md"))
	landmarks := 0
	for _, name := range names {
		page, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		body := frontmatter.Body(name, page)
		checkChunks(t, page, body)
		landmarks += agree(t, name, page[body:])
	}
	if t.Logf("%d headings and fences in %d pages", landmarks, len(names)); landmarks < 1000 {
		t.Error("too few were compared")
	}
}
