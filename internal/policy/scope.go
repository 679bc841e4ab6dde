package policy

import (
	"path"
	"slices"
	"strings"

	"github.com/cambium-retrieve/retrieve/internal/glob"
	"github.com/cambium-retrieve/retrieve/internal/yamlfile"
)

const grantsFile = "grants.yaml"

type scope struct {
	include  glob.Set
	exclude  glob.Set // in lower case
	spelling []spelling
}

// A spelling is an include pattern that spells out some hidden names.
type spelling struct {
	names   []string
	pattern glob.Set
}

func parseScope(include, exclude yamlfile.Node) scope {
	var s scope
	patterns := include.Required(`["**/*.md"]`).Patterns()
	if len(patterns) == 0 {
		include.Fail("include is empty", `name some pages, as in ["**/*.md"]`)
	}
	for _, pattern := range patterns {
		sp := spelling{names: strings.FieldsFunc(pattern, func(r rune) bool { return strings.ContainsRune("/{,}", r) })}
		for _, form := range []string{pattern, lowerExtension(pattern)} {
			s.include.Add(form)
			sp.pattern.Add(form)
		}
		if slices.ContainsFunc(sp.names, Hidden) {
			s.spelling = append(s.spelling, sp)
		}
	}
	for _, pattern := range exclude.Patterns() {
		s.exclude.Add(strings.ToLower(pattern))
	}
	return s
}

// InScope reports whether the file at path is a page.
func (p *Policy) InScope(path string) bool {
	if strings.EqualFold(path, grantsFile) || slices.ContainsFunc(p.Files, func(own string) bool { return strings.EqualFold(own, path) }) {
		return false
	}
	lowered := lowerExtension(path)
	return p.scope.admits(path, func(s *glob.Set) bool { return s.Match(lowered) || lowered != path && s.Match(path) }) &&
		!p.scope.exclude.Match(strings.ToLower(path))
}

// Enters reports whether a page could lie under the folder dir.
func (p *Policy) Enters(dir string) bool {
	if dir == "." || dir == "" {
		return true
	}
	return p.scope.admits(dir, func(s *glob.Set) bool { return s.Reaches(dir) }) && !p.scope.exclude.Covers(strings.ToLower(dir))
}

// admits reports whether test holds for an include pattern that spells out
// every hidden name in path.
func (s *scope) admits(path string, test func(*glob.Set) bool) bool {
	var needed []string
	for name := range strings.SplitSeq(path, "/") {
		if strings.EqualFold(name, ".git") || strings.EqualFold(name, ".cambium") {
			return false
		}
		if Hidden(name) {
			needed = append(needed, name)
		}
	}
	if needed == nil {
		return test(&s.include)
	}
	for i := range s.spelling {
		sp := &s.spelling[i]
		if !slices.ContainsFunc(needed, func(name string) bool { return !slices.Contains(sp.names, name) }) && test(&sp.pattern) {
			return true
		}
	}
	return false
}

// Hidden reports whether a file or folder of this name is out of scope unless an
// include pattern spells it out.
func Hidden(name string) bool { return strings.HasPrefix(name, ".") || name == "node_modules" }

func lowerExtension(name string) string {
	ext := path.Ext(name)
	if lower := strings.ToLower(ext); lower != ext {
		return strings.TrimSuffix(name, ext) + lower
	}
	return name
}
