package corpus

import (
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/cambium-retrieve/retrieve/host"
	"github.com/cambium-retrieve/retrieve/internal/policy"
)

// A Name is a source, a claim, or a fact's value that could name another page.
// It may be disclosed only to those who may read what it names.
type Name struct {
	Field host.Rights // Sources, Claims or Eligibility
	Text  string      // as written
	Kind  NameKind
	// Path is the page named, or where it would be. It is empty for an opaque
	// name and for a wiki link that leads nowhere.
	Path   string
	Labels []string // of Path
}

// A NameKind says what a [Name] refers to.
type NameKind uint8

// The kinds. Whether a name is opaque follows from its text alone, and never
// from which pages exist, so that it says nothing about hidden ones.
const (
	Missing NameKind = iota // a page that is not in the corpus
	Found                   // a page that is
	Opaque                  // no page: a URL, or a claim's ID
)

var urlScheme = regexp.MustCompile(`^(?i)(?:[a-z][a-z0-9+.-]*://|(?:doi|urn|isbn|mailto):)`)

func (r *reader) names(from string, reading policy.Reading) []Name {
	var names []Name
	add := func(field host.Rights, text string, page bool) {
		name := Name{Field: field, Text: text}
		if !page || urlScheme.MatchString(text) {
			name.Kind = Opaque
		}
		if name.Kind != Opaque || field != host.Eligibility {
			names = append(names, name)
		}
	}
	for _, text := range reading.Sources {
		add(host.Sources, text, true)
	}
	for _, text := range reading.Claims {
		add(host.Claims, text, r.policy.ClaimsDepend || r.looksLikePage(from, text))
	}
	if strings.ContainsAny(reading.Facts, "./") || strings.Contains(reading.Facts, "[[") {
		for _, text := range factTexts(reading.Facts) {
			add(host.Eligibility, text, r.looksLikePage(from, text))
		}
	}
	return names
}

func factTexts(encoded string) []string {
	facts := policy.DecodeFacts(encoded)
	var texts []string
	for _, key := range slices.Sorted(maps.Keys(facts)) {
		values, isList := facts[key].([]any)
		if !isList {
			values = []any{facts[key]}
		}
		for _, value := range values {
			if text, ok := value.(string); ok {
				texts = append(texts, text)
			}
		}
	}
	return texts
}

func (r *reader) looksLikePage(from, text string) bool {
	name, wiki := r.target(from, text)
	return wiki || r.policy.InScope(name) || strings.Contains(text, "/") && r.policy.InScope(name+".md")
}

// target returns the path that text spells on the page at from. A path starts at
// the workspace's root, unless it starts with ./ or ../ in a plain folder.
func (r *reader) target(from, text string) (name string, wiki bool) {
	if inner, ok := strings.CutPrefix(text, "[["); ok && strings.HasSuffix(inner, "]]") {
		text, _, _ = strings.Cut(strings.TrimSuffix(inner, "]]"), "|")
		text, wiki = strings.TrimSuffix(text, `\`), true
	}
	if at := strings.Index(text, ".md#"); at >= 0 {
		text = text[:at+len(".md")]
	} else if wiki {
		text, _, _ = strings.Cut(text, "#")
	}
	_, isPlain := r.owner.(plain)
	switch text = strings.TrimSpace(text); {
	case text == "":
		return from, wiki
	case !isPlain && wiki:
		return text, wiki // Cambium tidies no link
	case !isPlain:
		return path.Clean(text), wiki
	case strings.HasPrefix(text, "./"), strings.HasPrefix(text, "../"):
		return path.Join(path.Dir(from), text), wiki
	}
	return strings.TrimPrefix(path.Clean(text), "/"), wiki
}

// A directory finds the pages that names refer to.
type directory struct {
	paths  map[string]int
	byStem map[string]string // by file name less .md; "" if several have it

	outsiders outsiders
	target    func(from, text string) (name string, wiki bool)
}

func (d *directory) add(name string, node int) {
	d.paths[name] = node
	d.addStem(name)
}

func (d *directory) addStem(name string) {
	if isMarkdown(name) {
		stem := path.Base(name[:len(name)-len(".md")])
		if _, taken := d.byStem[stem]; taken {
			name = ""
		}
		d.byStem[stem] = name
	}
}

func (d *directory) has(name string) bool {
	_, ok := d.paths[name]
	return ok
}

// resolve tries a path as written and then with .md. A wiki link is tried as a
// path, and then as the name of exactly one file.
func (d *directory) resolve(from, text string) (string, NameKind) {
	name, wiki := d.target(from, text)
	if wiki {
		stem := strings.TrimSuffix(name, ".md")
		if (name == from || strings.Contains(stem, "/")) && d.has(stem+".md") {
			return stem + ".md", Found
		}
		if d.outsiders.has(stem + ".md") {
			return "", Missing
		}
		if only := d.byStem[path.Base(stem)]; d.has(only) {
			return only, Found
		}
		return "", Missing
	}
	switch {
	case d.has(name):
		return name, Found
	case d.has(name + ".md"):
		return name + ".md", Found
	case !fs.ValidPath(name):
		return "", Missing
	case path.Ext(name) == "":
		return name + ".md", Missing
	}
	return name, Missing
}
