//go:build linux

package faults

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/internal/cli"
)

// Every page that says "walrus yes" must be found, and no other.
var folders = map[string]map[string]string{
	"hugo": {
		"hugo.toml":                        "baseURL = '/'\ntitle = 'Walrus'\n",
		"archetypes/default.md":            "+++\ntitle = '{{ .Name }}'\n+++\nwalrus\n",
		"themes/ice/README.md":             "walrus",
		"public/index.md":                  "walrus",
		"content/_index.md":                "+++\ntitle = 'Home'\n+++\nwalrus yes\n",
		"content/posts/_index.md":          "---\ncascade:\n  banner: ice.jpg\n---\n",
		"content/posts/toml.md":            "+++\r\ndate = 2026-03-01T09:00:00+01:00\r\ndraft = false\r\n+++\r\n\r\nwalrus yes {{< figure src=\"a.png\" >}}\r\n",
		"content/posts/json.md":            "{\n  \"title\": \"A } brace\"\n}\n\nwalrus yes\n",
		"content/posts/bundle/index.de.md": "---\ntitle: Walroß\n---\nwalrus yes\n",
		"content/posts/draft.md":           "\ufeff\r\n+++ \r\nDraft = true\r\n+++\r\nwalrus\r\n",
		"content/posts/json-draft.md":      "{\n\"draft\": true\n}\nwalrus\n",
		"content/plans/_index.md":          "+++\n[cascade]\ndraft = true\n+++\nwalrus\n",
		"content/plans/2028/merger.md":     "+++\ntitle = 'Merger'\n+++\nwalrus\n",
	},
	"docusaurus": {
		"docusaurus.config.js":                    "export default {title: 'walrus'};\n",
		"docs/intro.mdx":                          "---\nsidebar_position: 1\n---\nimport Tabs from '@theme/Tabs';\n\n<Tabs>\n\nwalrus yes {1 + 1}\n\n</Tabs>\n",
		"docs/comment.mdx":                        "{/* a comment, not JSON */}\n\n:::tip\nwalrus yes\n:::\n",
		"docs/01-guides/_category_.json":          `{"label": "walrus"}`,
		"docs/01-guides/[slug].md":                "# Routes {#routes}\n\n```md\n---\ndraft: true\n---\n```\n\nwalrus yes\n",
		"docs/draft.mdx":                          "---\ndraft: true\n---\nwalrus\n",
		"versioned_docs/version-1.0/intro.md":     "walrus yes",
		"blog/2026-05-01-hello/index.md":          "---\nauthors: [a]\ndate: May 1, 2026\n---\nwalrus yes\n<!-- truncate -->\n",
		"build/intro.md":                          "walrus",
		".docusaurus/DONT-EDIT.md":                "walrus",
		"node_modules/@docusaurus/core/README.md": "walrus",
		"src/node_modules/left-pad/README.md":     "walrus",
	},
	"obsidian": {
		".obsidian/plugins/a/README.md": "walrus",
		".trash/Old.md":                 "walrus",
		"Untitled.md":                   "",
		"Only properties.md":            "---\ntags: [walrus]\n---",
		"Daily/2027-01-02.md":           "---\ntags:\n  - day\nstatus:\n---\n- [ ] walrus yes [[Ideas|see]] ![[ice.png]]\n",
		"Ideas (old) [v2] *new*?.md":    "> [!note]\n> walrus yes\n",
		"-rf #1 100%.MD":                "walrus yes",
		"日本語/セイウチ 🦭.md":                 "セイウチ walrus yes",
		"עברית/cafe\u0301.markdown":     "walrus yes",
		"line\nbreak.md":                "walrus yes",
		"Long.md":                       strings.Repeat("ice ", 50_000) + "walrus yes",
		"Essay.md":                      "---\nStatus: [idea, Draft]\n---\nwalrus\n",
		"Private.md":                    "---\npublish: false\n---\nwalrus\n",
		"Templates/Day.md":              "---\ndraft: {{draft}}\n---\nwalrus\n",
		"Board.canvas":                  `{"text": "walrus"}`,
		"Latin-1.md":                    "walrus caf\xe9",
		"caf\xe9/Menu.md":               "walrus",
	},
}

func TestRealFolders(t *testing.T) {
	t.Parallel()
	for name, files := range folders {
		t.Run(name, func(t *testing.T) {
			w, dir := newWorld(t), filepath.Join(t.TempDir(), "My "+name)
			w.ok(writeFiles(dir, files))
			run := func(stdin []byte, args ...string) []byte {
				var stdout, stderr bytes.Buffer
				env := cli.Env{Stdin: bytes.NewReader(stdin), Stdout: &stdout, Stderr: &stderr}
				if status := cli.Run(t.Context(), env, append(args, "-C", dir, "--state", w.state, "--as", "me")); status != 0 {
					t.Fatalf("%v: exit status %d\n%s%s", args, status, &stdout, &stderr)
				}
				return stdout.Bytes()
			}
			run(nil, "init")
			output := run(nil, "search", "--sync", "--json", "-k", "50", "walrus")
			run(output, "verify", "-")
			var results retrieve.Results
			w.ok(json.Unmarshal(output, &results))

			var got, want []string
			for _, e := range results.Passages {
				data, err := os.ReadFile(filepath.Join(dir, e.Path))
				if w.ok(err); string(data[e.Span.Start:e.Span.End]) != e.Passage {
					t.Errorf("%s does not hold its passage at its span", e.Path)
				}
				got = append(got, e.Path)
			}
			for path, content := range files {
				if strings.Contains(content, "walrus yes") {
					want = append(want, path)
				}
			}
			slices.Sort(got)
			if slices.Sort(want); !slices.Equal(got, want) || results.SnapshotStatus != envelope.Current {
				t.Errorf("%s, and found\n%q, want\n%q", results.SnapshotStatus, got, want)
			}
			if report := string(run(nil, "diagnose")); name == "obsidian" && !strings.Contains(report, "name-not-utf-8") {
				t.Errorf("the page in a folder with a Latin-1 name is not reported:\n%s", report)
			}
		})
	}
}
