package starter

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cambium-retrieve/retrieve/host"
	"github.com/cambium-retrieve/retrieve/internal/frontmatter"
	"github.com/cambium-retrieve/retrieve/internal/policy"
	"github.com/cambium-retrieve/retrieve/internal/tree"
)

// initPlain writes pages into a new folder, then the starter for it.
func initPlain(t *testing.T, folder, user string, pages map[string]string) (dir, notice string, p *policy.Policy) {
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
	files, notice, err := For(t.Context(), tree.Dir(dir), folder, user)
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range files {
		write(f.Path, f.Data)
	}
	p, err = policy.Load(t.Context(), tree.Dir(dir), ".", nil)
	if err != nil {
		t.Fatal(err)
	}
	return dir, notice, p
}

func judge(t *testing.T, p *policy.Policy, path, page string) policy.Verdict {
	t.Helper()
	fields, err := frontmatter.Parse(path, []byte(page))
	if err != nil || !p.InScope(path) {
		return policy.Verdict{}
	}
	r := p.Read(func(from string) (any, error) { return fields.Lookup(strings.TrimPrefix(from, "frontmatter.")) })
	if r.Refusal != nil {
		return *r.Refusal
	}
	v, err := p.Decide(t.Context(), r.Rule, r.Facts, "2027-01-01")
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestCascadeAddedAfterInit(t *testing.T) {
	for file, hugo := range map[string]bool{"hugo.toml": true, "docs/_index.md": true, "config.yaml": false} {
		_, notice, p := initPlain(t, "site", "me", map[string]string{file: ""})
		v := judge(t, p, "content/plans/_index.md", "+++\n[cascade]\ndraft = true\n+++\n")
		if strings.Contains(notice, "cascade") != hugo || strings.Contains(v.Reason, "unless exclude lists them") != hugo {
			t.Errorf("with %s, init says %q, and the section's page is %+v", file, notice, v)
		}
		if v := judge(t, p, "content/news/_index.md", "---\ncascade:\n- type: news\n---\n"); v.Outcome != policy.Eligible {
			t.Errorf("with %s, a section that cascades no draft is %+v", file, v)
		}
	}
}

// Exactly the pages with "yes" in their names must come out eligible.
func TestPlainFitsTheFolder(t *testing.T) {
	for name, pages := range map[string]map[string]string{
		"markdown": {
			"yes.md": "# No frontmatter", "yes-empty.md": "", "YES.MD": "text", "a b/[x] yes*.markdown": "text", "日本/yes.mdx": "{/* note */}",
			"yes-final.md": "---\nstatus: Final\ndraft: no\npublished: true\n---\n", "yes-blank.md": "---\nstatus:\ndraft: \"\"\n---\n",
			"1.md": "---\ndraft: true\n---\n", "2.md": "\uFEFF\r\n--- \r\nStatus: DRAFT\r\n---\r\n", "3.md": "---\npublished: false\n---\n",
			"4.md": "---\nPublish: 'No'\n---\n", "5.md": "---\ndraft: maybe\n---\n", "6.md": "---\ndraft: true\n", "7.txt": "text",
			"_drafts/a.md": "text", "blog/_drafts/a.md": "text", "node_modules/a/README.md": "text", "themes/yes.md": "no site here",
		},
		"hugo": {
			"hugo.toml": "", "content/yes.md": "+++\ndraft = false\n+++\n", "content/a.md": "+++\ndraft = true\n+++\n",
			"content/b.md": "{\n\"draft\": true\n}\n", "content/yes-shortcode.md": "{{< note >}}",
			"archetypes/default.md": "text", "themes/a/README.md": "text",
		},
		"cascade": {
			"hugo.toml": "title = 'A'\n[[cascade]]\ndraft = true\n[cascade.target]\npath = '/later/**'\n", "content/later/a.md": "text",
			"content/_index.html": "---\ncascade:\n- {banner: a.png}\n- {Draft: true, _target: {path: /soon/**}}\n---\n", "content/soon/a.md": "text",
			"content/[new] *plans/_index.de.md": "+++\n[cascade]\ndraft = true\n+++\n", "content/[new] *plans/deep/a.md": "text",
			"content/[new] old plans/yes.md": "text", "content/yes.md": "text",
			"content/yes/_index.md": "---\ncascade: {draft: false, type: docs}\n---\n", "content/yes/a.md": "text",
		},
		"cascade in YAML": {
			"config/_default/hugo.yaml": "\uFEFF# A site\r\n---\r\ncascade:\r\n- draft: true\r\n  target: {path: /later}\r\n",
			"content/later/a.md":        "text", "content/yes.md": "text",
		},
		"all cascaded": {"_index.md": "---\ncascade: {draft: true}\n---\n", "a/b.md": "text"},
		"docusaurus":   {"docusaurus.config.ts": "", "docs/yes.mdx": "---\nsidebar_position: 1\n---\nimport A from 'a'", "build/a.md": "text"},
		"obsidian": {
			".obsidian/a.md": "text", ".trash/a.md": "text", "a.md": "---\nstatus:\n  - idea\n  - Draft\n---\n",
			"yes-1.md": "---\npublished: 2024-05-01\nstatus: [read]\n---\n", "yes-2.md": "---\npublished: 2024-05-02\n---\n",
			"yes-3.md": "---\npublished: May 2024\nstatus: [[Done]]\n---\n",
			"b.md":     "---\npublished: false\n---\n", "c.md": "---\npublished: \"False\"\n---\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, _, p := initPlain(t, name, "me", pages)
			for path, page := range pages {
				v := judge(t, p, path, page)
				if want := strings.Contains(strings.ToLower(path), "yes"); (v.Outcome == policy.Eligible) != want {
					t.Errorf("%s: %+v", path, v)
				}
			}
		})
	}
}

func TestNamesStayText(t *testing.T) {
	for _, name := range []string{"me", "null", "007", `CORP\ann`, "a, b", "x\"]\n  eve: [a] # {{.}}", "*a: [b", "Zoë\u2028\x7f李", "<<"} {
		dir, _, p := initPlain(t, name, name, nil)
		h := host.NewFile(filepath.Join(dir, "grants.yaml"))
		e, err := h.Observe(t.Context())
		if err != nil || p.Corpus != name || e.Tenant != name {
			t.Fatalf("%q: corpus %q, tenant %q, %v", name, p.Corpus, e.Tenant, err)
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
