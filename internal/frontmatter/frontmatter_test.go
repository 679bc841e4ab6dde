package frontmatter

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cambium-retrieve/retrieve/internal/problem"
)

// drafts are blocks that all say draft: true.
var drafts = []string{
	"---\ndraft: true\n---\n",
	"\n \t\n---\n\nDraft: True\n\n---\n",
	"--- \t\ndraft: true\n---\u00a0\n",
	"  ---\n  draft: true\n  ---\n",
	"---\ndraft: true\n  ---\n",
	"---\ndraft: true\ntags:\n  - a\n ---\n",
	"---\ndraft: true\n...\n",
	"--- # fields\ndraft: true\n---\n",
	"---#fields\ndraft: true\n---\n",
	"---yaml\ndraft: true\n---\n",
	"--- YML\n\"draft \": true\n---\n",
	"---\nnote: |\n  ---\n  text\n  ---\n  ...\ndraft: true\n---\n",
	"---\nnote:\n  text\n  ---\n  more\ndraft: true\n---\n",
	"  ---\nnote: |\n  ---\ndraft: true\n  ---\n",
	"---\nbase: &b {draft: true}\n<<: *b\n---\n",
	"---\na: &a {draft: true}\nb: &b {draft: false}\n<<: [*a, *b]\n---\n",
	"---\ntitle: a\ntitle: b\ndraft: true\n---\n",
	"+++\ndraft = true\n+++\n",
	"\n+++ \nDRAFT = true\n[params]\n  a = 1\n+++ \n",
	"---toml\ndraft = true\n---\n",
	"---json\n{\"draft\": true}\n---\n",
	"{\n\"a\": {\n},\n\"draft\": true\n}\n",
	"{ \"draft\": true }\n",
}

func TestEveryFormOfADraft(t *testing.T) {
	for _, block := range drafts {
		for _, mark := range []string{"", bom, bom + bom} {
			for _, eol := range []string{"\n", "\r\n", "\r"} {
				head := mark + strings.ReplaceAll(block, "\n", eol)
				page := []byte(head + "# Title" + eol + "---" + eol)
				fields, err := Parse("a.MD", page)
				if got, _ := fields.Lookup("draft"); err != nil || got != true || Body("a.MD", page) != len(head) {
					t.Errorf("%q: draft is %v, body at %d, %v", head, got, Body("a.MD", page), err)
				}
			}
		}
	}
}

func TestNoFields(t *testing.T) {
	for _, c := range []struct {
		path, page string
		body       int
	}{
		{"a.md", "", 0}, {"a.md", bom + "\n# A", 3}, {"a.md", "# A\n---\ndraft: true\n---\n", 0}, {"a.md", "-----\ntext", 0},
		{"a.md", "--- a/file.go\n", 0}, {"a.md", "{{< note >}}", 0}, {"a.mdx", "{/* note */}", 0}, {"a.json", "{\n\"draft\": true\n}", 0},
		{"a.md", "---\n---", 7}, {"a.md", "---\n# note\n---\nA", 15}, {"a.md", "+++\n+++\nA", 8},
	} {
		fields, err := Parse(c.path, []byte(c.page))
		if got, _ := fields.Lookup("draft"); err != nil || got != nil || Body(c.path, []byte(c.page)) != c.body {
			t.Errorf("%q: draft is %v, body at %d, %v", c.page, got, Body(c.path, []byte(c.page)), err)
		}
	}
}

func TestStrayFieldsAreAmbiguous(t *testing.T) {
	for page, stray := range map[string]bool{
		"<!-- a\nlicence -->\n\n---\ntitle: A\n\n# note\ntags:\n- a\ndraft: true\n---\n": true,
		"{/* a */}\n+++\ndraft = true\n+++\n":                                            true,
		"// a\n{\n  \"draft\": true\n}\n":                                                true,
		"---\n---\ndraft: true\n---\n":                                                   true,
		"---\ntitle: A\n---\n\n---\r\nDraft: true\r\n---\r\n":                            true,
		"----\ndraft: true\n----\n":                                                      true,
		bom + "—\ndraft: true\n—\n":                                                      true,
		"Title: A\n    and more\nDraft: true\n\n# A":                                     true,
		"<!-- a -->\n+++\ntags = [\n\"a\",\n]\ndraft = true\n+++\n":                      true,
		"<!-- a -->\n---\n# note\ntitle: A\nlast edited: May\ndraft: true\n---\n":        true,
		"<!-- a -->\n---yaml\nog.title: A\ndraft: true\n---\n":                           true,
		"----\nNote: this\nand prose\n\ndraft: true":                                     false,
		"Title: A\n\nDraft: true":                                                        false,
		"Text\ndraft: true":                                                              false,
		"---\na: b\n---\n---\nNote: this\n---\ndraft: true":                              false,
		"----\n\n# A\ndraft: true":                                                       false,
		"<!-- draft: true":                                                               false,
	} {
		fields, err := Parse("a.md", []byte(page))
		if err != nil {
			t.Fatal(err)
		}
		_, unrelated := fields.Lookup("status")
		if got, err := fields.Lookup("draft"); got != nil || (err != nil) != stray || unrelated != nil {
			t.Errorf("%q: draft is %v, %v; another key gives %v", page, got, err, unrelated)
		}
	}
}

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

func TestRefusals(t *testing.T) {
	bomb := "---\na0: &a0 [x, x]\n"
	for i := range 40 {
		bomb += fmt.Sprintf("a%d: &a%d [*a%d, *a%d]\n", i+1, i+1, i, i)
	}
	for _, c := range []struct {
		page string
		line int
		want string
	}{
		{"\n---\ndraft: true\n# Title", 2, "never closed"},
		{"+++\ndraft = true\n---\n", 1, "end it with a +++"},
		{"---js\n{draft: true}\n---\n", 1, `"js"`},
		{"\r\n---\r\na: b\r\ntitle: a: b\r\n---\r\n", 4, "mapping values"},
		{"---\na: b\nc: [d\ne: f\n---\n", 3, "expected ',' or ']'"},
		{"---\ndraft:true\n---\n", 2, "keys and values"},
		{"---\na: b\n--- # more\ndraft: true\n---\n", 3, "second document"},
		{"---\n{a: b}\ndraft: true\n---\n", 3, "as yaml"},
		{"+++\na = 1\ndraft: true\n+++\n", 3, "as toml"},
		{"{\n\"a\": 1,\n\"a\": 2\n}\n", 3, "duplicate"},
		{"{\n\"draft\": true\n\n# Title", 4, "as json"},
		{"---json\n[]\n---\n", 2, "keys and values"},
		{"---\na: " + strings.Repeat("x", maxBytes) + "\n---\n", 1, "limit of 1024 KiB"},
		{"+++\n" + strings.Repeat("\n", maxTOMLBytes+1) + "+++\n", 1, "limit of 64 KiB"},
		{"---\na: " + nested(70) + "\n---\n", 2, "64 levels"},
		{"+++\na = " + nested(70) + "\n+++\n", 2, "64 levels"},
		{"{\"a\": " + nested(70) + "}\n", 1, "64 levels"},
		{"---\na: " + nested(100_000) + "\n---\n", 2, "depth"},
		{"---\na: &a [*a]\n---\n", 2, "64 levels"},
		{bomb + "---\n", 12, "10000 values"},
	} {
		_, err := Parse("a.md", []byte(c.page))
		if p, ok := errors.AsType[*problem.Input](err); !ok || p.File != "a.md" || p.Line != c.line || !strings.Contains(p.Error(), c.want) {
			t.Errorf("%.60q gives %v; want line %d and %q", c.page, err, c.line, c.want)
		}
	}
	if _, err := Parse("a.md", []byte("---\na: "+nested(60)+"\n---\n")); err != nil {
		t.Errorf("below the limit: %v", err)
	}
}

func TestLookup(t *testing.T) {
	for _, page := range []string{
		"---\nday: 2027-01-02\nat: 2027-01-02T23:30:00-05:00\ntags: [a, 1.5]\nMeta: {Owner: ann}\nog.title: b\nk: 1\nK: 2\n---\n",
		"+++\nday = 2027-01-02\nat = 2027-01-02T23:30:00-05:00\ntags = ['a', 1.5]\nMeta.Owner = 'ann'\nog.title = 'b'\nk = 1\nK = 2\n+++\n",
		`{"day": "2027-01-02", "at": "2027-01-02T23:30:00-05:00", "tags": ["a", 1.5], "Meta": {"Owner": "ann"}, "og.title": "b", "k": 1, "K": 2}`,
	} {
		fields, err := Parse("a.md", []byte(page))
		if err != nil {
			t.Fatal(err)
		}
		for name, want := range map[string]any{
			"day": "2027-01-02", "at": "2027-01-02T23:30:00-05:00", "tags": []any{"a", 1.5}, "meta.owner": "ann", "og.title": "b",
			"meta": map[string]any{"Owner": "ann"}, "absent": nil, "meta.absent": nil, "day.x": nil,
		} {
			if got, err := fields.Lookup(name); err != nil || !cmp.Equal(got, want) {
				t.Errorf("%.3s %s = %#v, %v; want %#v", page, name, got, err, want)
			}
		}
		for _, name := range []string{"k", "k.x"} {
			if got, err := fields.Lookup(name); got != nil || err == nil || !strings.Contains(err.Error(), `"K" and "k"`) {
				t.Errorf("%.3s %s = %v, %v", page, name, got, err)
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, block := range drafts {
		f.Add([]byte(block + "text"))
	}
	f.Fuzz(func(t *testing.T, page []byte) {
		body := Body("a.md", page)
		fields, err := Parse("a.md", page)
		if p, ok := errors.AsType[*problem.Input](err); err != nil && (!ok || p.Line < 1) {
			t.Fatalf("no line: %v", err)
		}
		if body < 0 || body > len(page) {
			t.Fatalf("body at %d of %d", body, len(page))
		}
		// The fields lie wholly before the body.
		if draft, _ := fields.Lookup("draft"); draft == true {
			head, err := Parse("a.md", page[:body])
			if again, _ := head.Lookup("draft"); err != nil || again != true {
				t.Errorf("without the body, draft is %v, %v", again, err)
			}
		}
	})
}

func BenchmarkParse(b *testing.B) {
	page := []byte("---\ntitle: Time off\ntype: policy\nstatus: approved\nowner: people\nreview_by: 2030-01-31\nversion: 3\ntags: [leave, hr]\nsources: [a.md]\n---\n# Time off\n")
	b.ReportAllocs()
	for b.Loop() {
		fields, _ := Parse("a.md", page)
		if status, _ := fields.Lookup("status"); status != "approved" {
			b.Fatal(status)
		}
	}
}
