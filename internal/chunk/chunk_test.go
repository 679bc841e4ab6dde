package chunk

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line can still choose another
	os.Exit(m.Run())
}

func TestSplit(t *testing.T) {
	a := func(n int) string { return strings.Repeat("a", n) }
	for name, c := range map[string]struct {
		page string
		want []string // line, path and text
	}{
		"blank": {" \n\t\r\n", nil},
		"sections": {"intro\n# A #\n\n## B\ntext\n\nmore\n#### C#\nx\n## ##\n\n", []string{
			`1 [] intro`, "2 [A B] # A #\n\n## B\ntext\n\nmore", "8 [A B C#] #### C#\nx", "10 [A ] ## ##"}},
		"line endings": {"a\r# B\r\nb\r\r\n# C\n", []string{"1 [] a", "2 [B] # B\r\nb", "5 [C] # C"}},
		"not headings": {"x\n#a\n####### a\n    # a\nA\n===", []string{"1 [] x\n#a\n####### a\n    # a\nA\n==="}},
		"fences": {"````\n# a\n```\n~~~~\n```` \n# B\n```a`\n# C\n~~~\n# d\n\n", []string{
			"1 [] ````\n# a\n```\n~~~~\n```` ", "6 [B] # B\n```a`", "8 [C] # C\n~~~\n# d"}},
		"exactly Max":       {a(Max-3) + "\n\nb\n\nc", []string{"1 [] " + a(Max-3) + "\n\nb", "5 [] c"}},
		"fence stays whole": {a(Max-9) + "\n```\nb\n\nc\n```", []string{"1 [] " + a(Max-9), "2 [] ```\nb\n\nc\n```"}},
		"long block":        {"# A\n" + a(900) + "\n" + a(900), []string{"1 [A] # A\n" + a(900), "3 [A] " + a(900)}},
		"long line":         {a(Max-5) + " " + a(9), []string{"1 [] " + a(Max-5) + " ", "1 [] " + a(9)}},
		"no space":          {a(Max-1) + "語", []string{"1 [] " + a(Max-1), "1 [] 語"}},
		"long title":        {"# " + a(199) + "é", []string{"1 [" + a(199) + "] # " + a(199) + "é"}},
	} {
		var got []string
		for _, chunk := range Split([]byte(c.page), 0) {
			got = append(got, fmt.Sprintf("%d %v %s", chunk.Line, chunk.Headings, c.page[chunk.Start:chunk.End]))
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

var terminator = regexp.MustCompile(`\r\n|\r|\n`)

// checkChunks holds Split to its promises about bytes.
func checkChunks(t rapid.TB, page []byte, body int) {
	const unseen = " \t\r\n"
	at, line, counted := body, 1, 0
	for _, c := range Split(page, body) {
		passage := page[c.Start:c.End]
		line, counted = line+len(terminator.FindAllIndex(page[counted:c.Start], -1)), c.Start
		switch {
		case c.Start < at || len(bytes.Trim(page[at:c.Start], unseen)) > 0:
			t.Fatalf("%+v overlaps, or leaves out text after %d", c, at)
		case len(passage) > Max || !utf8.Valid(passage) || len(bytes.Trim(passage, unseen)) == 0:
			t.Fatalf("%+v is too long, blank, or cuts a character", c)
		case len(bytes.Trim(passage, "\r\n")) != len(passage) || c.Line != line:
			t.Fatalf("%+v has a terminator at one end, or is not on line %d", c, line)
		case len(c.Headings) > 6 || !utf8.ValidString(strings.Join(c.Headings, "\n")):
			t.Fatalf("%+v has a bad path", c)
		}
		at = c.End
	}
	if len(bytes.Trim(page[at:], unseen)) > 0 {
		t.Fatalf("text after %d is left out", at)
	}
}

func TestEveryByteOnce(t *testing.T) {
	token := rapid.SampledFrom([]string{
		"\n", "\n", "\n\n", "\r\n", "\r", " ", "\t", "# ", "### ", "```", "~~~", "word", "é",
		strings.Repeat("語", 333), strings.Repeat("🙂", 400), strings.Repeat("ab ", 300), strings.Repeat(" ", 1600),
	})
	rapid.Check(t, func(t *rapid.T) {
		head := rapid.SampledFrom([]string{"", "\uFEFF", "---\r\na: b\r\n---\r\n"}).Draw(t, "head")
		checkChunks(t, []byte(head+strings.Join(rapid.SliceOfN(token, 20, 60).Draw(t, "body"), "")), len(head))
	})
}

func FuzzSplit(f *testing.F) {
	for _, seed := range []string{"", "# A\r\n\r\ntext", "```\n# a", "# " + strings.Repeat("語", 600), strings.Repeat("# a\r", 500)} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, page []byte) { checkChunks(t, bytes.ToValidUTF8(page, nil), 0) })
}

func BenchmarkSplit(b *testing.B) {
	for name, page := range map[string]string{
		"page":     strings.Repeat("## A heading\n\n"+strings.Repeat(strings.Repeat("word ", 52)+"\n\n", 3), 5),
		"one-line": strings.Repeat("語", 1<<20),
		"lone-CR":  strings.Repeat("ab\r", 1<<20),
	} {
		b.Run(name, func(b *testing.B) {
			data := []byte(page)
			b.SetBytes(int64(len(data)))
			b.ReportAllocs()
			for b.Loop() {
				Split(data, 0)
			}
		})
	}
}
