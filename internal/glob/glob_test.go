package glob

import (
	"fmt"
	"io/fs"
	"path"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
)

func TestClean(t *testing.T) {
	for typed, want := range map[string]string{
		"./docs/**": "docs/**", "/docs/": "docs", `a\[1\].md`: `a\[1\].md`, `\*\*`: `\*\*`, "{a/**,b}": "{a/**,b}", "cafe\u0301": "café",
		"": "", "/": "", "../a": "", "a/./b": "", "a//b": "", `hr\pay.md`: "", `hr\**`: "", "a[": "", "{a": "", "!drafts": "", "hr/**.md": "", "hr**": "",
	} {
		if got, err := Clean(typed); got != want || (err != nil) != (want == "") {
			t.Errorf("Clean(%q) = %q, %v; want %q", typed, got, err, want)
		}
	}
}

var cases = []struct{ pattern, matches, misses string }{
	{"**", "a|a/b/.c", ""},
	{"*.md", "a.md", "a/b.md|a.txt"},
	{"hr", "hr|hr/a/b.md", "hrx/a.md|x/hr|HR/a.md"},
	{"hr/*", "hr/a.md", "hr/a/b.md"},
	{"hr/**/*.md", "hr/a.md|hr/a/b/c.md", "hr.md|x/hr/a.md"},
	{"**/drafts", "drafts|drafts/a.md|a/drafts/b/c.md", "a/drafts.md"},
	{"teams/*/{pay,hr}", "teams/a/pay/b.md|teams/a/hr", "teams/pay/b.md"},
	{"notes [old]/*.{md,txt}", "notes [old]/a.md|notes o/a.txt", "notes [new]/a.md"},
	{"hr/{ hiring, pay bands }.md", "hr/hiring.md|hr/pay bands.md|hr/{ hiring, pay bands }.md", "hr/paybands.md"},
	{"{{name}}/**", "{{name}}/a.md", "other/a.md"},
	{"a[1].md", "a[1].md|a1.md", "a2.md"},
	{`a\*.md`, "a*.md", "ab.md"},
	{"{!}a", "!a", "a"},
	{"café/*", "café/a|cafe\u0301/a", "cafe/a"},
}

func setOf(patterns ...string) *Set {
	var s Set
	for _, pattern := range patterns {
		s.Add(pattern)
	}
	return &s
}

func TestMatch(t *testing.T) {
	for _, c := range cases {
		for name := range strings.SplitSeq(c.matches, "|") {
			if !setOf(c.pattern).Match(name) {
				t.Errorf("%q misses %q", c.pattern, name)
			}
		}
		for name := range strings.SplitSeq(c.misses, "|") {
			if setOf(c.pattern).Match(name) {
				t.Errorf("%q matches %q", c.pattern, name)
			}
		}
	}
}

func TestFolders(t *testing.T) {
	s := setOf("*.md", "docs/*.md", "wiki/**", "notes")
	for dir, want := range map[string][2]bool{
		"docs": {true, false}, "docs/old": {}, "src": {}, "wiki": {true, true}, "wiki/a": {true, true}, "notes/a": {true, true}, "a.md": {},
	} {
		if got := [2]bool{s.Reaches(dir), s.Covers(dir)}; got != want {
			t.Errorf("%s: reaches and covers = %v, want %v", dir, got, want)
		}
	}
}

// A Set matches whatever the library does, and its answers about folders agree
// with those about the paths in them.
func FuzzSet(f *testing.F) {
	for _, c := range cases {
		for name := range strings.SplitSeq(c.matches+"|"+c.misses, "|") {
			f.Add(c.pattern, name)
		}
	}
	f.Fuzz(func(t *testing.T, typed, name string) {
		pattern, err := Clean(typed)
		if err != nil || !fs.ValidPath(name) || len(pattern) > 40 || strings.ContainsFunc(pattern+name, func(r rune) bool { return r > '~' }) {
			return
		}
		s := setOf(pattern)
		matched := s.Match(name)
		if !matched && !strings.Contains(pattern, "{") && doublestar.MatchUnvalidated(pattern, name) && strings.Count(name, "/") >= strings.Count(pattern, "/") {
			t.Errorf("%q misses %q", pattern, name)
		}
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			if matched && !s.Reaches(dir) || !matched && s.Covers(dir) {
				t.Errorf("%q on %q: matched is %v, which folder %q contradicts", pattern, name, matched, dir)
			}
		}
	})
}

func TestAFolderWithAnEscapedWildcardCoversItsPages(t *testing.T) {
	var s Set
	s.Add(`hr/\*why\?`)
	if !s.Match("hr/*why?/a.md") || s.Match("hr/a why?/a.md") {
		t.Error("it must match that folder's pages, and no others")
	}
}

func TestPatternsThatShareANameAreNotAllTried(t *testing.T) {
	for _, shape := range []string{"**/team%d/docs/**", "**/docs/team%d/**", "*/team%d/docs"} {
		s := new(Set)
		for i := range 100 {
			s.Add(fmt.Sprintf(shape, i))
		}
		for name, patterns := range s.globs[""] {
			if len(patterns) > 1 {
				t.Errorf("%s: a path with the name %q is tried against %d patterns", shape, name, len(patterns))
			}
		}
		for i := range 100 {
			if path := fmt.Sprintf("docs/team%d/docs/page.md", i); !s.Match(path) {
				t.Errorf("%s misses %s", shape, path)
			}
		}
	}
}

// The time for a path should not grow with the number of patterns.
func BenchmarkMatch(b *testing.B) {
	for _, n := range []int{10, 10_000} {
		s := new(Set)
		for i := range n {
			s.Add(fmt.Sprintf("**/team%d/docs/*.md", i))
		}
		b.Run(fmt.Sprint(n, " patterns"), func(b *testing.B) {
			for b.Loop() {
				if !s.Match("org/team7/docs/page.md") || s.Match("org/other/docs/page.md") {
					b.Fatal("wrong match")
				}
			}
		})
	}
}
