package starter

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/cambium-retrieve/retrieve/internal/frontmatter"
	"github.com/cambium-retrieve/retrieve/internal/tree"
)

var (
	needlessEscape = regexp.MustCompile(`\\([ #!])`)
	stars          = regexp.MustCompile(`\*+`)
)

// noteSite recognises a site generator by the files at the root, and excludes
// its templates, its output and what its configuration keeps from the site.
func (s *survey) noteSite(root []tree.Entry) {
	has := func(prefix string) bool {
		return slices.ContainsFunc(root, func(e tree.Entry) bool { return strings.HasPrefix(e.Name, prefix) })
	}
	switch {
	case has("hugo.toml") || has("hugo.y") || has("hugo.json") || has("config") && has("content") && has("archetypes") || s.configuresHugo():
		s.Exclude, s.Hugo = []string{"archetypes", "public", "resources", "themes"}, true
	case has("docusaurus.config."):
		s.Exclude, s.Docusaurus = []string{"build", "**/_*", "**/_*/**"}, true
	case has("mkdocs.y"):
		s.Exclude = notInMkDocs(s.config("mkdocs"))
	case has("_config.y"):
		s.Exclude, s.Flags[0].OptIn = notInJekyll(s.config("_config"))
	}
}

// configuresHugo recognises Hugo's configuration where it is not named for Hugo.
func (s *survey) configuresHugo() bool {
	if entry, err := s.tree.Stat("config/_default"); err == nil && entry.Kind == tree.Folder {
		return true
	}
	for ext, language := range map[string]string{"toml": "toml", "yaml": "yaml", "yml": "yaml", "json": "json"} {
		data, _, _ := s.tree.ReadFile("config."+ext, surveyBytes)
		if root, _ := frontmatter.Document(language, data); setting[string](fieldsOf(root), "baseURL") != "" {
			entry, err := s.tree.Stat("content")
			return err == nil && entry.Kind == tree.Folder
		}
	}
	return false
}

// config returns what a YAML file at the root says, or nothing if it is unreadable.
func (s *survey) config(name string) frontmatter.Fields {
	data, _, err := s.tree.ReadFile(name+".yml", surveyBytes)
	if err != nil {
		data, _, _ = s.tree.ReadFile(name+".yaml", surveyBytes)
	}
	root, _ := frontmatter.Document("yaml", data)
	return fieldsOf(root)
}

func fieldsOf(mapping any) frontmatter.Fields {
	members, _ := mapping.(map[string]any)
	return frontmatter.Of(members)
}

// setting returns the value of a key, or the zero value if it has another type.
func setting[T any](from frontmatter.Fields, key string) T {
	value, _ := from.Lookup(key)
	typed, _ := value.(T)
	return typed
}

// notInMkDocs translates two lists that are written as for .gitignore. It passes
// over their exceptions, and so may leave out more.
func notInMkDocs(config frontmatter.Fields) []string {
	patterns := appendTree(nil, path.Clean(cmp.Or(setting[string](config, "site_dir"), "site")))
	for line := range strings.Lines(setting[string](config, "exclude_docs") + "\n" + setting[string](config, "draft_docs")) {
		line, _, _ = strings.Cut(" "+line, " #")
		if line = strings.TrimRight(strings.TrimSpace(line), "/"); line == "" || line[0] == '!' {
			continue
		}
		if !strings.Contains(line, "/") {
			line = "**/" + line
		}
		patterns = appendTree(patterns, path.Join(cmp.Or(setting[string](config, "docs_dir"), "docs"), line))
	}
	return patterns
}

// notInJekyll also reports whether pages anywhere are unpublished by default.
func notInJekyll(config frontmatter.Fields) (patterns []string, optIn bool) {
	patterns = []string{"_site", "_includes", "_layouts", "vendor"}
	for _, item := range setting[[]any](config, "exclude") {
		if name, _ := item.(string); name != "" {
			patterns = appendTree(patterns, path.Clean(name))
		}
	}
	for _, item := range setting[[]any](config, "defaults") {
		dir, kind := path.Join(".", setting[string](fieldsOf(item), "scope.path")), setting[string](fieldsOf(item), "scope.type")
		switch published, _ := fieldsOf(item).Lookup("values.published"); {
		case published != false:
		case dir != ".":
			patterns = appendTree(patterns, dir)
		case kind == "" || kind == "pages":
			optIn = true
		default:
			patterns = appendTree(patterns, "**/_"+kind) // a collection's folder
		}
	}
	return patterns, optIn
}

// appendTree adds patterns for what another program's pattern names, and for all inside that.
func appendTree(patterns []string, pattern string) []string {
	names := strings.Split(needlessEscape.ReplaceAllString(strings.Trim(pattern, "/"), "$1"), "/")
	if names[0] == "" || names[0] == "." || names[0] == ".." { // nothing inside the workspace
		return patterns
	}
	for i, name := range names {
		if name != "**" {
			names[i] = stars.ReplaceAllString(name, "*")
		}
	}
	if pattern = strings.Join(names, "/"); pattern[0] == '!' {
		pattern = "{!}" + pattern[1:]
	}
	if strings.Contains(path.Base(pattern), "*") && path.Base(pattern) != "**" {
		return append(patterns, pattern, pattern+"/**")
	}
	return append(patterns, pattern)
}
