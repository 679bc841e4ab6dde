// Package glob matches paths against many patterns at a cost that follows the
// path's depth, so that a grant for every page is as cheap as one for each folder.
package glob

import (
	"errors"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"
)

const meta = `*?[{\`

var (
	gluedStars = regexp.MustCompile(`[^/{,]\*\*|\*\*[^/},]`)
	braces     = regexp.MustCompile(`\{[^{}]*\}`)
	padding    = regexp.MustCompile(` *([{,}]) *`)
	// Real names hold brackets and braces, and people paste them as they are.
	asTyped = []*strings.Replacer{
		strings.NewReplacer("[", `\[`, "]", `\]`),
		strings.NewReplacer("[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`),
	}
)

// Clean returns a pattern as a [Set] takes it: from the workspace's root, with
// no leading or trailing slash.
func Clean(pattern string) (string, error) {
	pattern = strings.Trim(strings.TrimPrefix(norm.NFC.String(pattern), "./"), "/")
	for i, c := range []byte(pattern) {
		// A Windows separator would silently match nothing, which in a deny is a leak.
		if c == '\\' && (i+1 == len(pattern) || strings.IndexByte("*?[]{}", pattern[i+1]) < 0 || strings.HasPrefix(pattern[i+1:], "**")) {
			return "", errors.New(`separate folders with /, and keep \ for escaping one of *?[]{}`)
		}
	}
	if slices.ContainsFunc(strings.Split(pattern, "/"), func(s string) bool { return s == "" || s == "." || s == ".." }) {
		return "", errors.New(`write it from the workspace's root, as in "docs/**", with no . or .. in it`)
	}
	// So would these, or they would match less than was meant.
	if strings.HasPrefix(pattern, "!") {
		return "", errors.New("a leading ! does not negate: list it under exclude or denies, or write {!} for the character")
	}
	if gluedStars.MatchString(pattern) {
		return "", errors.New(`put ** between slashes, as in "docs/**/*.md"`)
	}
	if !doublestar.ValidatePattern(pattern) {
		return "", errors.New(`close its brackets and braces, or escape them with \`)
	}
	return pattern, nil
}

// A Set is a set of clean patterns. A pattern matches a path as a glob, and also
// when it spells out that path or one of its folders. One that ends in a plain
// name, as **/drafts does, also matches all that is in a folder it matches.
// Brackets and braces also match themselves, and accents match however they are
// composed. The zero value is empty.
type Set struct {
	literal map[string]bool
	// By the folder before the first wildcard, with its slash, and then by a name
	// that a path must have after that, or "" if the pattern spells none out.
	globs map[string]map[string][]wildcard
}

type wildcard struct {
	pattern string
	rest    string // what to match after that folder
}

// Add puts a pattern from [Clean] into the set.
func (s *Set) Add(pattern string) {
	if s.literal[pattern] {
		return
	}
	if s.literal == nil {
		s.literal, s.globs = map[string]bool{}, map[string]map[string][]wildcard{}
	}
	s.literal[pattern] = true
	if i := strings.IndexAny(pattern, meta); i >= 0 {
		base := pattern[:strings.LastIndexByte(pattern[:i], '/')+1]
		w := wildcard{pattern, pattern[len(base):]}
		if endsInName(pattern) {
			w.rest += "/**" // which matches the name itself too
		}
		if s.globs[base] == nil {
			s.globs[base] = map[string][]wildcard{}
		}
		under := s.globs[base]
		name := rarestName(w.rest, under)
		under[name] = append(under[name], w)
		if rest := braces.ReplaceAllStringFunc(w.rest, func(s string) string { return padding.ReplaceAllString(s, "$1") }); rest != w.rest {
			under[name] = append(under[name], wildcard{pattern, rest}) // as {a, b} is meant
		}
		for _, escape := range asTyped {
			if rest := escape.Replace(w.rest); rest != w.rest && !strings.Contains(pattern, `\`) {
				under[name] = append(under[name], wildcard{pattern, rest})
			}
		}
	}
}

// rarestName returns, of a pattern's names that have no wildcard, the last that
// the fewest patterns are already under, or "".
func rarestName(pattern string, under map[string][]wildcard) (plain string) {
	if strings.ContainsAny(pattern, `[{`) { // which may hold a slash
		return ""
	}
	for name := range strings.SplitSeq(pattern, "/") {
		if !strings.ContainsAny(name, meta) && (plain == "" || len(under[name]) <= len(under[plain])) {
			plain = name
		}
	}
	return plain
}

func endsInName(pattern string) bool {
	last := pattern[strings.LastIndexByte(pattern, '/')+1:]
	return strings.Count(last, "*")+strings.Count(last, "?") == strings.Count(last, `\*`)+strings.Count(last, `\?`)
}

// Matches yields the patterns that match path. One may come more than once.
func (s *Set) Matches(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		if len(s.literal) == 0 {
			return
		}
		path := norm.NFC.String(path)
		for at := 0; at < len(path); {
			if under := s.globs[path[:at]]; under != nil && !matchUnder(under, path[at:], yield) {
				return
			}
			name, _, _ := strings.Cut(path[at:], "/")
			at += len(name)
			if s.literal[path[:at]] && !yield(path[:at]) {
				return
			}
			at++
		}
	}
}

func matchUnder(globs map[string][]wildcard, rest string, yield func(string) bool) bool {
	try := func(name string) bool {
		for _, w := range globs[name] {
			if doublestar.MatchUnvalidated(w.rest, rest) && !yield(w.pattern) {
				return false
			}
		}
		return true
	}
	for name := range strings.SplitSeq(rest, "/") {
		if !try(name) {
			return false
		}
	}
	return try("")
}

// Match reports whether any pattern matches path.
func (s *Set) Match(path string) bool {
	for range s.Matches(path) {
		return true
	}
	return false
}

// Covers reports whether one pattern matches everything inside the folder dir.
func (s *Set) Covers(dir string) bool {
	for pattern := range s.Matches(dir) {
		if endsInName(pattern) || pattern == "**" || strings.HasSuffix(pattern, "/**") {
			return true
		}
	}
	return s.literal[norm.NFC.String(dir)+"/**"]
}

// Reaches reports whether a pattern could match something inside the folder dir.
func (s *Set) Reaches(dir string) bool {
	dir = norm.NFC.String(dir) + "/"
	for pattern := range s.literal {
		if strings.HasPrefix(dir, pattern+"/") {
			return true
		}
		if !endsInName(pattern) && !strings.Contains(pattern, "**") && strings.Count(dir, "/") > strings.Count(pattern, "/") {
			continue // too deep
		}
		fixed := pattern + "/"
		if i := strings.IndexAny(pattern, meta); i >= 0 {
			fixed = pattern[:i]
		}
		if strings.HasPrefix(fixed, dir) || strings.HasPrefix(dir, fixed) {
			return true
		}
	}
	return false
}
