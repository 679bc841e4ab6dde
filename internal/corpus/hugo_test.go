package corpus

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/cambium-retrieve/retrieve/internal/tree"
	"github.com/cambium-retrieve/retrieve/internal/watch"
)

const hugoPolicy = `schema: cambium-retrieval/v1
corpus: site
include: ["content/**/*.md"]
policy: p.rego
facts: {draft: {from: Hugo.Draft, type: bool, default: false}}
classes: {"*": data.p.decision}
`

const hugoRule = `package p
decision := {"outcome": "ineligible", "reason": "draft"} if input.facts.draft
else := {"outcome": "eligible", "reason": "published"}
`

func TestASiteResolvesReferencesAsAPlainFolder(t *testing.T) {
	dir := t.TempDir()
	if err := os.MkdirAll(filepath.Join(dir, "content"), 0o700); err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"retrieval.yaml": hugoPolicy + "references: {sources: {from: frontmatter.sources, depends: true}}\n", "p.rego": hugoRule,
		"content/a.md": "---\nsources: [./b.md, ../content/b.md, /content/b.md]\n---\n", "content/b.md": "Text",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	c, err := NewObserver(tree.Dir(dir), nil).Observe(t.Context(), byFolder)
	if err != nil {
		t.Fatal(err)
	}
	if p := c.Page("content/a.md"); !p.Eligible() {
		t.Errorf("%+v", p.Block)
	}
}

// The page itself never changes. One observer watches, and the other resumes
// from its last corpus, as a command does.
func TestWhatPagesInheritHoldsAtOnce(t *testing.T) {
	const page, cascade = "content/plans/2028/merger.md", "---\ncascade: {draft: true}\n---\n"
	dir, elsewhere := t.TempDir(), filepath.Join(t.TempDir(), "index.html")
	write := func(name, text string) func() error {
		return func() error {
			name := filepath.Join(dir, name)
			return errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(text), 0o600))
		}
	}
	remove := func(name string) func() error { return func() error { return os.RemoveAll(filepath.Join(dir, name)) } }
	if err := errors.Join(write("retrieval.yaml", hugoPolicy)(), write("p.rego", hugoRule)(), os.WriteFile(elsewhere, nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	watcher := watch.New(dir)
	defer watcher.Close()
	watching := NewObserver(tree.Dir(dir), watcher)
	var last *Corpus
	for _, step := range []struct {
		name     string
		do       func() error
		eligible bool
	}{
		{"at first", write(page, "Text"), true},
		{"a new section", write("content/plans/_index.md", cascade), false},
		{"that section edited", write("content/plans/_index.md", ""), true},
		{"a section out of scope", write("content/_index.html", cascade), false},
		{"that section removed", remove("content/_index.html"), true},
		{"a configuration out of scope", write("config/_default/hugo.yaml", ""), true},
		{"that configuration edited", write("config/_default/hugo.yaml", "cascade: {draft: true}"), false},
		{"its folder removed", remove("config"), true},
		{"a bundle", write("content/plans/2028/index.md", "---\ndraft: true\n---\n"), false},
		{"the page gone from it", remove(page), false},
		{"another bundle", write("content/other/index.md", ""), false},
		{"the page back in it", write(page, "Text"), false},
		{"the bundle published", write("content/plans/2028/index.md", "---\ndraft: false\n---\n"), true},
		{"a hard link", func() error { return os.Link(elsewhere, filepath.Join(dir, "content/_index.html")) }, true},
		{"its other name edited", func() error { return os.WriteFile(elsewhere, []byte(cascade), 0o600) }, false},
	} {
		if err := step.do(); err != nil {
			t.Fatal(err)
		}
		resumed := NewObserver(tree.Dir(dir), nil)
		resumed.Resume(last)
		for kind, observer := range map[string]*Observer{"watching": watching, "resumed": resumed} {
			c, err := observer.Observe(t.Context(), byFolder)
			if err != nil {
				t.Fatal(err)
			}
			if p := c.Page(page); (p != nil && p.Eligible()) != step.eligible {
				t.Errorf("%s, %s: %+v", step.name, kind, p)
			}
			last = c
		}
	}
}
