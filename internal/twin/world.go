package twin

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

var (
	words = strings.Fields("leave budget merger salary travel laptop visa audit parental bonus 报销 café")

	// The principal may come to read the open paths. The hidden ones lie beyond
	// her grants, or inside them behind a deny that she always has.
	openPaths   = []string{"docs/a.md", "docs/b.md", "docs/c.md", "docs/deep/d.md", "team/e.md", "team/f.md", "g.md"}
	hiddenPaths = []string{"secret/p.md", "secret/q.md", "secret/deep/r.md", "docs/hidden-s.md", "team/hidden-t.md"}
	herPatterns = []string{"docs/**", "team/**", "docs/deep/**", "g.md", "team/e.md", "docs/*.md"}
	anyPatterns = slices.Concat(herPatterns, hiddenPaths, []string{"**", "secret/**", "docs/a.md", "**/*-s.md"})
	fields      = []string{"sources", "claims", "eligibility", "trace"}
)

// dice draws the parts of a workspace.
type dice struct{ *rand.Rand }

func (d dice) pick(from []string) string { return from[d.IntN(len(from))] }

func (d dice) some(from []string, most int) []string {
	picked := make([]string, d.IntN(most+1))
	for i := range picked {
		picked[i] = d.pick(from)
	}
	return picked
}

func list(items []string) string {
	if len(items) == 0 {
		return "[]"
	}
	return `["` + strings.Join(items, `", "`) + `"]`
}

func (d dice) text() string { return strings.Join(append(d.some(words, 6), d.pick(words)), " ") }

// page draws a page that may depend on sources. Whatever else it names may be hidden.
func (d dice) page(sources []string) string {
	if d.IntN(20) == 0 {
		return d.pick([]string{"---\nstatus: [\n---\n", "\xff\xfe", "", "---\nstatus: 7\n---\nbudget"})
	}
	anywhere := slices.Concat(openPaths, hiddenPaths, []string{"secret/p", "claim-1", "https://example.org/a"})
	var depends []string
	if d.IntN(5) == 0 {
		depends = d.some(sources, 2)
	}
	var page strings.Builder
	fmt.Fprintf(&page, "---\nstatus: %s\nuntil: %s\nsources: %s\nclaims: %s\nrelated: %s\n---\n",
		d.pick([]string{"approved", "approved", "approved", "approved", "approved", "draft", "retired"}),
		d.pick([]string{"2099-01-01", "2099-01-01", "2099-01-01", "2030-01-02"}),
		list(depends), list(d.some(anywhere, 2)), list(d.some(anywhere, 2)))
	for range 1 + d.IntN(3) {
		fmt.Fprintf(&page, "\n# %s\n\n%s\n", d.pick(words), d.text())
	}
	return page.String()
}

// changePage edits, adds, renames or deletes one of the pages at these paths.
func (d dice) changePage(pages map[string]string, paths, sources []string) {
	path := d.pick(paths)
	old, exists := pages[path]
	switch n := d.IntN(6); {
	case !exists || n < 2:
		pages[path] = d.page(sources)
	case n < 4:
		pages[path] += "\n" + d.text() + "\n"
	case n == 4:
		delete(pages, path)
		pages[d.pick(paths)] = old
	default:
		delete(pages, path)
	}
}

func (d dice) grant(subjects, patterns []string) string {
	return fmt.Sprintf("  - {to: %s, paths: %s, fields: %s, diagnostics: %s}\n", list([]string{d.pick(subjects)}),
		list(append(d.some(patterns, 1), d.pick(patterns))), list(d.some(fields, 5)), d.pick([]string{"none", "objects"}))
}

func (d dice) deny(subjects, patterns []string) string {
	return fmt.Sprintf("  - {to: %s, paths: %s}\n", list([]string{d.pick(subjects)}), list([]string{d.pick(patterns)}))
}

// toggle drops one of the rules, or adds another.
func (d dice) toggle(rules []string, another string) []string {
	if i := d.IntN(len(rules) + 2); i < len(rules) {
		return slices.Delete(rules, i, i+1)
	}
	return append(rules, another)
}

// shared is what both worlds have: the policy, the open pages and her grants.
type shared struct {
	dice
	pages                  map[string]string
	groups, grants, denies []string
	disclosed              []string
	admitted               string
	unknown                bool
}

var herSubjects = []string{"user:" + Principal, "group:staff", "group:team"}

func newShared(r *rand.Rand) *shared {
	s := &shared{dice: dice{r}, pages: map[string]string{}, groups: []string{"staff", "team"}, disclosed: fields, admitted: `"approved"`}
	for _, path := range openPaths[s.IntN(2):] {
		s.pages[path] = s.page(openPaths)
	}
	for range 3 {
		s.grants = append(s.grants, s.grant(herSubjects, herPatterns))
	}
	return s
}

func (s *shared) change() {
	s.unknown = false
	switch n := s.IntN(20); {
	case n < 7:
		s.changePage(s.pages, openPaths, openPaths)
	case n < 10:
		s.grants = s.toggle(s.grants, s.grant(herSubjects, herPatterns))
	case n == 10:
		s.denies = s.toggle(s.denies, s.deny(herSubjects, openPaths))
	case n == 11:
		s.groups = s.some([]string{"staff", "team"}, 3)
	case n == 12:
		s.disclosed, s.admitted = s.some(fields, 6), s.pick([]string{`"approved"`, `"approved", "draft"`})
	case n == 13:
		s.unknown = true
	}
}

func (s *shared) question() Question {
	return Question{Query: s.text(), K: 1 + s.IntN(6), Since: s.IntN(5), Path: s.pick(slices.Concat(openPaths, hiddenPaths))}
}

// A world holds what is its own: the hidden pages and other people's grants.
type world struct {
	dice
	dir                    string
	pages                  map[string]string
	groups, grants, denies []string // bob's groups, and rules that never bear on her
	written                map[string]string
}

func newWorld(dir string, r *rand.Rand) *world {
	w := &world{dice: dice{r}, dir: dir, pages: map[string]string{}}
	for range w.IntN(6) {
		w.change()
	}
	return w
}

func (w *world) change() {
	others := []string{"user:bob", "group:board"}
	for range w.IntN(3) {
		switch n := w.IntN(10); {
		case n < 6:
			w.changePage(w.pages, hiddenPaths, slices.Concat(openPaths, hiddenPaths))
		case n < 8:
			w.grants = w.toggle(w.grants, w.grant(others, anyPatterns))
		case n == 8:
			w.denies = w.toggle(w.denies, w.deny(others, anyPatterns))
		default:
			w.groups = w.some([]string{"staff", "team", "board"}, 2)
		}
	}
}

const policyFile = `schema: cambium-retrieval/v1
corpus: ` + Corpus + `
include: ["**/*.md"]
policy: rule.rego
facts:
  status: {from: frontmatter.status, type: string}
  until: {from: frontmatter.until, type: date}
  related: {from: frontmatter.related, type: list}
classes: {"*": data.twin.decision}
references:
  sources: {from: frontmatter.sources, depends: true}
  claims: {from: frontmatter.claims}
disclosure: {fields: %s, diagnostics: true, aggregates: [{group_by: outcome, min_bucket: 2}]}
`

const ruleFile = `package twin

decision := {"outcome": "eligible", "reason": "admitted"} if {
	input.facts.status in {%s}
	input.facts.until > input.as_of
	count(input.facts.related) < 9
} else := {"outcome": "ineligible", "reason": "refused"}
`

const grantsFile = `schema: cambium-grants/v1
tenant: ` + Tenant + `
principals:
  %s: %s
  bob: %s
grants:
%sdenies:
  - {to: ["user:` + Principal + `"], paths: ["*/hidden-*"]}
%s`

// write brings the world's folder into step, touching only what changed.
func (w *world) write(s *shared) error {
	her := Principal
	if s.unknown {
		her = "someone-else"
	}
	files := map[string]string{
		"retrieval.yaml": fmt.Sprintf(policyFile, list(s.disclosed)),
		"rule.rego":      fmt.Sprintf(ruleFile, s.admitted),
		"grants.yaml": fmt.Sprintf(grantsFile, her, list(s.groups), list(w.groups),
			strings.Join(slices.Concat(w.grants, s.grants), ""), strings.Join(slices.Concat(w.denies, s.denies), "")),
	}
	maps.Copy(files, s.pages)
	maps.Copy(files, w.pages)
	for path := range w.written {
		if _, kept := files[path]; !kept {
			if err := os.Remove(filepath.Join(w.dir, path)); err != nil {
				return err
			}
		}
	}
	for path, content := range files {
		if old, ok := w.written[path]; ok && old == content {
			continue
		}
		name := filepath.Join(w.dir, path)
		if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
			return err
		}
		// A server may be watching, so no file is ever seen half written.
		if err := os.WriteFile(w.dir+".new", []byte(content), 0o666); err != nil {
			return err
		}
		if err := os.Rename(w.dir+".new", name); err != nil {
			return err
		}
	}
	w.written = files
	return nil
}
