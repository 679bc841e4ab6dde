package retrieve_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	codeBlock  = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	codeSpan   = regexp.MustCompile("`[^`\n]*`")
	linkTarget = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading    = regexp.MustCompile(`(?m)^#+ (.+)$`)
	// GitHub drops these from a heading to make its anchor.
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
)

func TestDocLinksResolve(t *testing.T) {
	repo := os.DirFS(".")
	checked := 0
	for _, pattern := range []string{"*.md", "docs/*.md", "*/README.md", "*/*/README.md"} {
		pages, err := fs.Glob(repo, pattern)
		if err != nil {
			t.Fatal(err)
		}
		for _, page := range pages {
			if strings.HasPrefix(page, ".") {
				continue // installed tools
			}
			for _, link := range relativeLinks(readDoc(t, page)) {
				checked++
				file, anchor, _ := strings.Cut(link, "#")
				target := page
				if file != "" {
					target = path.Join(path.Dir(page), file)
				}
				if _, err := fs.Stat(repo, target); err != nil {
					t.Errorf("%s links to %s: %v", page, link, err)
				} else if anchor != "" && !slices.Contains(anchors(readDoc(t, target)), anchor) {
					t.Errorf("%s links to %s: no such heading", page, link)
				}
			}
		}
	}
	if checked == 0 {
		t.Error("found no link to check")
	}
}

func TestReadmeProgramCompiles(t *testing.T) {
	blocks := codeBlock.FindAllStringSubmatch(readDoc(t, "README.md"), -1)
	i := slices.IndexFunc(blocks, func(block []string) bool { return block[1] == "go" })
	if i < 0 {
		t.Fatal("the README has no Go program")
	}
	program := filepath.Join(t.TempDir(), "main.go")
	if err := os.WriteFile(program, []byte(blocks[i][2]), 0o600); err != nil {
		t.Fatal(err)
	}
	// Unlike go build, this compiles the program without linking it.
	compile := exec.CommandContext(t.Context(), "go", "list", "-export", program)
	compile.Env = append(os.Environ(), "CGO_ENABLED=0") // the README asks for Go and nothing else
	if out, err := compile.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

func readDoc(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func relativeLinks(markdown string) []string {
	prose := codeSpan.ReplaceAllString(codeBlock.ReplaceAllString(markdown, ""), "")
	var links []string
	for _, m := range linkTarget.FindAllStringSubmatch(prose, -1) {
		if !strings.Contains(m[1], "://") {
			links = append(links, m[1])
		}
	}
	return links
}

func anchors(markdown string) []string {
	var names []string
	for _, m := range heading.FindAllStringSubmatch(codeBlock.ReplaceAllString(markdown, ""), -1) {
		names = append(names, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(m[1]), ""), " ", "-"))
	}
	return names
}
