package hugo

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/cambium-retrieve/retrieve/internal/frontmatter"
	"github.com/cambium-retrieve/retrieve/internal/tree"
)

// files holds each file's text, or the error that reading it gives.
type files map[string]any

func (f files) ReadFile(name string, _ int64) ([]byte, tree.Stamp, error) {
	text, _ := f[name].(string)
	err, _ := f[name].(error)
	return []byte(text), 0, err
}

func (f files) site() (*Site, error) {
	declaring := slices.DeleteFunc(slices.Collect(maps.Keys(f)), func(name string) bool { return !Declares(name) })
	return Read(f, declaring, maps.Keys(f))
}

func page(fields string) string { return "---\n" + fields + "\n---\nText" }

const unknown = "unknown"

var cases = []struct {
	name  string
	fact  string
	files files
	want  map[string]any // by page; one that is not among the files has no frontmatter
}{
	{"the nearest stands", "draft", files{
		"content/a/_index.md":     "+++\n[cascade]\nDraft = true\n+++\n",
		"content/a/own.md":        page("draft: false"),
		"content/a/b/_index.html": page("cascade: [{type: docs}, {draft: false}]"),
		"content/a/c/_index.md":   page("cascade: {type: docs, params: {draft: false}}"),
	}, map[string]any{
		"content/a/_index.md": true, "content/a/p.md": true, "content/a/c/p.md": true,
		"content/a/own.md": false, "content/a/b/p.md": false, "content/ab/p.md": nil,
	}},
	{"a draft section hides only itself", "draft", files{"content/a/_index.md": page("draft: true")},
		map[string]any{"content/a/_index.md": true, "content/a/p.md": nil}},
	{"targets", "draft", files{
		"content/_index.md": page(`cascade:
- {draft: true, target: {path: "{/later,/later/**}"}}
- {draft: true, _target: {path: /next-year/*, kind: page}}
- {draft: true, target: {environment: development}}`),
		"content/later/open/_index.md": page("cascade: {draft: false, target: {lang: en}}"),
	}, map[string]any{
		"content/later/_index.md": true, "content/later/a/b.md": true, "content/later.de.md": true, "content/later/open/p.md": true,
		"content/Next Year/p.md": true, "content/Next Year/b/index.md": true,
		"content/Next Year/a/_index.md": nil, "content/Next Year/a/p.md": nil, "content/blog/later/p.md": nil,
	}},
	{"languages", "draft", files{
		"content/_index.md": page("cascade: {draft: true}"), "content/a/_index.de.md": page("cascade: {draft: false}"),
	}, map[string]any{"content/a/p.de.md": false, "content/a/p.md": true}},
	{"configuration", "draft", files{
		"hugo.toml":                      "\uFEFF[languages.de]\r\ncontentDir = 'content/de/'\r\n[[languages.de.cascade]]\r\ndraft = true\r\ntarget.path = '/a/**'\r\n",
		"config.json":                    "another program's",
		"config/_default/cascade.yaml":   "# A list\n---\n- {draft: true, target: {path: /b/**}}",
		"config/production/hugo.json":    `{"cascade": {"draft": true, "target": {"path": "/c/**"}}}`,
		"config/development/config.yaml": "cascade: {draft: true}",
	}, map[string]any{"content/de/a/p.md": true, "content/de/b/p.md": true, "mounted/here/c/p.md": true, "content/de/d/a/p.md": nil}},
	{"bundles", "draft", files{
		"a/index.md": page("draft: true"), "a/parts/p.md": page("draft: false"), "a/index.de.md": page("title: A"),
		"b/index.md": page("draft: false"), "b/p.md": page("draft: true"), "b/q.md": "",
	}, map[string]any{"a/parts/p.md": true, "a/index.de.md": nil, "b/p.md": true, "b/q.md": false}},
	{"what cannot be read", "draft", files{
		"a/_index.md": page("cascade: ["), "a/own.md": page("draft: false"), "b/_index.md": page("cascade: {draft: secret}"),
		"c/index.md": fs.ErrPermission, "c/p.md": "", "d/_index.md": tree.ErrIrregular, "e/_index.md": fs.ErrNotExist,
	}, map[string]any{"a/p.md": unknown, "a/own.md": false, "b/p.md": unknown, "c/p.md": unknown, "d/p.md": nil, "e/p.md": nil}},
	{"a cascade's params", "draft", files{
		"content/a/_index.md": "+++\n[cascade.params]\ndraft = true\n+++\n", "content/a/own.md": page("draft: false"),
		"content/b/_index.md": page("cascade: {draft: false, params: {draft: true}}"),
		"hugo.yaml":           "cascade: {params: {draft: true}, target: {path: /c/**}}",
	}, map[string]any{"content/a/p.md": true, "content/a/own.md": false, "content/b/p.md": true, "content/c/p.md": true, "content/d/p.md": nil}},
	{"a cascade outside a section", "draft", files{
		"content/p.md": page("cascade: {draft: true}"), "content/own.md": page("draft: false\ncascade: {draft: true}"),
		"content/a/index.md": page("cascade: {draft: true}"), "content/a/p.md": "",
		"content/b/_index.md": page("cascade: {draft: true}"), "content/b/p.md": page("cascade: {draft: false}"),
	}, map[string]any{
		"content/p.md": true, "content/own.md": false, "content/q.md": nil,
		"content/a/index.md": true, "content/a/p.md": true, "content/b/p.md": true,
	}},
	{"a file that only a flag has Hugo read", "draft", files{
		"config.toml": "cascade = {draft = true, target = {path = '/a/**'}}", "hugo.dev.toml": "cascade.draft = true",
	}, map[string]any{"content/a/p.md": true, "content/p.md": nil}},
	{"a mounted content folder", "draft", files{
		"hugo.yaml": "module: {mounts: [{source: content/en, target: content}, {source: content/en/a, target: static}]}\n" +
			"cascade: {draft: true, target: {path: /later/**}}",
	}, map[string]any{"content/en/later/p.md": true, "content/en/a/later/p.md": nil}},
	{"merge keys", "draft", files{
		"content/a/_index.md": page("x: &d {draft: true}\ncascade: {<<: *d}"),
		"hugo.yaml":           "x: &d {draft: true, target: {path: /c/**}}\ncascade: [{<<: [*d], target: {path: /b/**}}]",
	}, map[string]any{"content/a/p.md": true, "content/b/p.md": true, "content/c/p.md": nil}},
	{"a linked configuration", "draft", files{"hugo.toml": tree.ErrIrregular}, map[string]any{"p.md": unknown}},
	{"publishing", "publishDate", files{
		"a/_index.md": page("cascade: {publishDate: 2030-01-01}"), "a/p.md": page("date: 2020-01-01"),
		"b/index.md": page("date: 2030-01-01"), "b/p.md": page("date: 2020-01-01"),
		"p.md": page("published: true\npubdate: ''\ndate: 2020-01-01"), "q.md": page("date: soon"),
		"r.md": page("lastmod: 2030-01-01"), "s.md": page("modified: 2030-01-01\ndate: 2020-01-01"),
	}, map[string]any{"r.md": "2030-01-01", "s.md": "2020-01-01", "a/p.md": "2030-01-01", "b/p.md": "2030-01-01", "p.md": "2020-01-01", "q.md": "soon"}},
	{"expiry", "expiryDate", files{"b/index.md": page("unpublishdate: 2020-01-01"), "b/p.md": page("expiryDate: 2030-01-01")},
		map[string]any{"b/p.md": "2020-01-01", "p.md": nil}},
	{"the zero time", "expiryDate", files{"p.md": page("expiryDate: 0001-01-01T00:00:00Z")}, map[string]any{"p.md": nil}},
}

func (f files) fact(s *Site, fact, name string) (any, error) {
	data, _, _ := f.ReadFile(name, 0)
	own, _ := frontmatter.Parse(name, data)
	return s.Fact(Prefix+fact, name, own)
}

func TestFacts(t *testing.T) {
	for _, c := range cases {
		s, err := c.files.site()
		if err != nil {
			t.Fatal(err)
		}
		for name, want := range c.want {
			got, err := c.files.fact(s, c.fact, name)
			if errors.Is(err, errUnknown) {
				got = unknown
			}
			if got != want {
				t.Errorf("%s: %s has %v, %v; want %v", c.name, name, got, err, want)
			}
		}
	}
}

func TestAFailingDiskIsAnError(t *testing.T) {
	if _, err := (files{"_index.md": syscall.EIO}).site(); !errors.Is(err, syscall.EIO) {
		t.Errorf("got %v", err)
	}
}

// A new ID has every page read again, so everyday edits must leave it alone.
func TestTheIDFollowsOnlyWhatIsInherited(t *testing.T) {
	before := files{"_index.md": page("cascade: {draft: true}"), "a/index.md": page("draft: true"), "b/index.md": page("draft: true"), "b/p.md": ""}
	was, _ := before.site()
	for _, c := range []struct {
		file, text string
		changes    bool
	}{
		{"_index.md", page("title: Home\ncascade: {draft: true}") + " and more", false},
		{"a/index.md", page("draft: false"), false},
		{"c/_index.md", page("cascade: {type: docs}"), false},
		{"hugo.toml", "title = 'A'", false},
		{"_index.md", page("cascade: {draft: true, target: {kind: page}}"), true},
		{"b/index.md", page("draft: false"), true},
		{"b/index.md", page("draft: true\ncascade: {expiryDate: 2020-01-01}"), true},
		{"a/p.md", "", true},
		{"hugo.toml", "contentDir = 'docs'", true},
	} {
		after := maps.Clone(before)
		after[c.file] = c.text
		if now, _ := after.site(); (now.ID != was.ID) != c.changes {
			t.Errorf("%s as %q: want a new ID to be %v", c.file, c.text, c.changes)
		}
	}
}

// Whatever a file says, the same ID means the same facts, and a page's own draft stands.
func FuzzRead(f *testing.F) {
	for _, c := range cases {
		for name, text := range c.files {
			f.Add(name, fmt.Sprint(text))
		}
	}
	f.Fuzz(func(t *testing.T, name, text string) {
		const plain, draft = "content/a/p.md", "content/a/draft.md"
		if !fs.ValidPath(name) || strings.HasSuffix(name, "draft.md") {
			return
		}
		site := files{plain: "", draft: page("draft: true"), name: text}
		first, _ := site.site()
		second, _ := site.site()
		a, _ := site.fact(first, "publishDate", plain)
		b, _ := site.fact(second, "publishDate", plain)
		if first.ID != second.ID || fmt.Sprint(a) != fmt.Sprint(b) {
			t.Errorf("it is read as %v, %v and then as %v, %v", first.ID, a, second.ID, b)
		}
		if got, err := site.fact(first, "draft", draft); got != true && err == nil {
			t.Errorf("the draft is %v", got)
		}
	})
}
