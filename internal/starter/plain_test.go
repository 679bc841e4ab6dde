package starter

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cambium-retrieve/retrieve/host"
	"github.com/cambium-retrieve/retrieve/internal/corpus"
	"github.com/cambium-retrieve/retrieve/internal/tree"
)

// initPlain writes pages into a new folder, then the starter for it.
func initPlain(t *testing.T, folder, user string, pages map[string]string) (dir string, c *corpus.Corpus) {
	t.Helper()
	dir = t.TempDir()
	write := func(name string, data []byte) {
		name = filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for name, page := range pages {
		write(name, []byte(page))
	}
	files, _, err := For(t.Context(), tree.Dir(dir), folder, user)
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range files {
		write(f.Path, f.Data)
	}
	unlabelled := func(_ context.Context, paths []string) ([][]string, error) { return make([][]string, len(paths)), nil }
	c, err = corpus.NewObserver(tree.Dir(dir), nil).Observe(t.Context(), corpus.Inputs{AsOf: "2027-01-01", Label: unlabelled})
	if err != nil {
		t.Fatal(err)
	}
	return dir, c
}

// Exactly the pages with "yes" in their names must come out eligible.
func TestPlainFitsTheFolder(t *testing.T) {
	for name, pages := range map[string]map[string]string{
		"markdown": {
			"yes.md": "# No frontmatter", "yes-empty.md": "", "YES.MD": "text", "a b/[x] yes*.markdown": "text", "日本/yes.mdx": "{/* note */}",
			"yes-final.md": "---\nstatus: Final\ndraft: no\npublished: true\n---\n", "yes-blank.md": "---\nstatus:\ndraft: \"\"\n---\n",
			"1.md": "---\ndraft: true\n---\n", "2.md": "\uFEFF\r\n--- \r\nStatus: DRAFT\r\n---\r\n", "3.md": "---\npublished: false\n---\n",
			"4.md": "---\nPublish: 'No'\n---\n", "5.md": "---\ndraft: maybe\n---\n", "6.md": "---\ndraft: true\n", "7.txt": "text",
			"8.md": "---\nstatus: draft, review\n---\n", "9.md": "---\nstatus: [[Draft]]\n---\n", "10.md": "---\npublish: off\n---\n",
			"yes-drafted.md": "---\nstatus: redrafted\n---\n", "11.md": "<!-- a -->\n---\ndraft: true\n---\n", "venv/lib/site-packages/a/LICENSE.md": "text",
			"_drafts/a.md": "text", "blog/_drafts/a.md": "text", "node_modules/a/README.md": "text", "themes/yes.md": "no site here",
		},
		"hugo": {
			"hugo.toml": "", "content/yes.md": "+++\ndraft = false\n+++\n", "content/a.md": "+++\ndraft = true\n+++\n",
			"content/b.md": "{\n\"draft\": true\n}\n", "content/yes-shortcode.md": "{{< note >}}",
			"archetypes/default.md": "text", "themes/a/README.md": "text",
		},
		"hugo's dates": {
			"hugo.yaml": "", "content/yes-today.md": "+++\ndate = 2027-01-01T09:00:00+01:00\n+++\n", "content/a.md": "+++\ndate = 2027-01-02\n+++\n",
			"content/yes-last-day.md": "---\nexpiryDate: 2 January 2027\npublished: true\n---\n", "content/b.md": "---\nexpirydate: 2027-01-01\n---\n",
		},
		"hugo's older configuration": {
			"config.toml": "baseurl = '/'", "content/yes.md": "text", "content/a.md": "+++\ndate = 2099-01-01\n+++\n", "themes/a/README.md": "text",
		},
		"hugo's configuration folder": {"config/_default/config.toml": "", "content/yes.md": "text", "themes/a/exampleSite/content/a.md": "text"},
		"jekyll by opting in": {
			"_config.yml": "defaults: [{scope: {path: ''}, values: {published: false}}]",
			"a.md":        "---\ntitle: A\n---\n", "yes.md": "---\npublished: true\n---\n",
		},
		"jekyll's pages by opting in": {
			"_config.yml": "defaults: [{scope: {path: ., type: pages}, values: {published: false}}]",
			"a.md":        "---\ntitle: A\n---\n", "yes.md": "---\npublished: true\n---\n",
		},
		"patterns that a policy cannot hold": {
			"mkdocs.yml":    "site_dir: /\nexclude_docs: |\n  **.tmp.md\n  my\\ notes.md\n  \\#a.md\n  ../../b.md\n",
			"docs/a.tmp.md": "text", "docs/my notes.md": "text", "docs/#a.md": "text", "docs/yes.md": "text",
		},
		"jekyll's too": {"_config.yml": "exclude: ['**.tmp.md', ../a, '!b.md', .]", "a.tmp.md": "text", "!b.md": "text", "yes.md": "text"},
		"no hugo": {
			"config.yaml": "cascade: {draft: true}", "a/index.md": "---\ndraft: true\n---\n", "a/yes.md": "---\ndate: 2099-01-01\n---\n",
		},
		"cascade": {
			"config/_default/hugo.yaml": "cascade: [{draft: true, target: {path: /later/**}}]", "content/later/a.md": "text", "content/yes.md": "text",
		},
		"all cascaded": {"_index.md": "---\ncascade: {draft: true}\n---\n", "a/b.md": "text"},
		"docusaurus": {
			"docusaurus.config.ts": "", "docs/yes.mdx": "---\nsidebar_position: 1\n---\nimport A from 'a'", "build/a.md": "text",
			"docs/a.md": "---\nunlisted: true\n---\n", "docs/_partial.mdx": "text", "docs/_wip/a.md": "text", "versioned_docs/v1/yes_a.md": "text",
		},
		"mkdocs": {
			"mkdocs.yml": "docs_dir: ./src/\nemoji: !!python/name:a.b\ndraft_docs: |\n  # Later\n  later/  # anywhere\n  /top.md\n  wip-*\n  !/b.md\n" +
				"exclude_docs: /a/secret/\n",
			"src/a/later/a.md": "text", "src/top.md": "text", "src/wip-1/a.md": "text", "src/a/wip-2.md": "text", "src/a/secret/a.md": "text", "site/a.md": "text",
			"src/yes/top.md": "text", "src/secret/yes.md": "text", "later/yes.md": "text",
		},
		"jekyll": {
			"_config.yml": "exclude: [notes/, '*.tmp.md', 5]\ndefaults:\n- {scope: {path: ./soon}, values: {published: false}}\n" +
				"- {scope: {path: '', type: ideas}, values: {published: false}}\n- {scope: {path: yes-open}, values: {layout: a}}\n",
			"notes/a.md": "text", "a.tmp.md": "text", "soon/a.md": "text", "_ideas/a.md": "text", "_site/a.md": "text", "vendor/bundle/a.md": "text",
			"_posts/yes.md": "text", "yes-open/a.md": "text",
		},
		"obsidian": {
			".obsidian/a.md": "text", ".trash/a.md": "text", "a.md": "---\nstatus:\n  - idea\n  - Draft\n---\n",
			"yes-1.md": "---\npublished: 2024-05-01\nstatus: [read]\n---\n", "yes-2.md": "---\npublished: 2024-05-02\n---\n",
			"yes-3.md": "---\npublished: May 2024\nstatus: [[Done]]\n---\n",
			"b.md":     "---\npublished: false\n---\n", "c.md": "---\npublished: \"False\"\n---\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, c := initPlain(t, name, "me", pages)
			for path := range pages {
				p := c.Page(path)
				if want := strings.Contains(strings.ToLower(path), "yes"); (p != nil && p.Eligible()) != want {
					t.Errorf("%s: %+v", path, p)
				}
			}
		})
	}
}

func TestNamesStayText(t *testing.T) {
	for _, name := range []string{"me", "null", "007", `CORP\ann`, "a, b", "x\"]\n  eve: [a] # {{.}}", "*a: [b", "Zoë\u2028\x7f李", "<<"} {
		dir, c := initPlain(t, name, name, nil)
		h := host.NewFile(filepath.Join(dir, "grants.yaml"))
		e, err := h.Observe(t.Context())
		if err != nil || c.Name != name || e.Tenant != name {
			t.Fatalf("%q: corpus %q, tenant %q, %v", name, c.Name, e.Tenant, err)
		}
		labels, _ := h.Label(t.Context(), e, []string{"a/b.md"})
		rights, err := h.Resolve(t.Context(), e, host.Principal{Name: name}, labels[0])
		if !slices.Equal(rights, []host.Rights{host.Read | host.Fields | host.Objects | host.Aggregates}) {
			t.Errorf("%q has %v, %v", name, rights, err)
		}
		if _, err := h.Resolve(t.Context(), e, host.Principal{Name: "eve"}, labels[0]); err == nil {
			t.Errorf("%q lets another user in", name)
		}
	}
}
