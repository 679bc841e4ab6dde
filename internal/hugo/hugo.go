// Package hugo gives the fields by which Hugo withholds a page, as Hugo resolves
// them: from the page itself, its bundle, the cascades of the sections above it,
// and the site's configuration.
//
// Where only a build could tell which value Hugo takes, the one that withholds
// the page most stands.
package hugo

import (
	"cmp"
	"errors"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/internal/frontmatter"
	"github.com/cambium-retrieve/retrieve/internal/policy"
	"github.com/cambium-retrieve/retrieve/internal/problem"
)

// Prefix starts the "from:" of each fact that a [Site] owns.
const Prefix = "hugo."

// A field is one of those facts.
type field struct {
	keys []string // Hugo takes the first that is set
	// rank grows as a value withholds more. It fails for one of the wrong type.
	rank func(value any) (int64, bool)
}

var fields = map[string]field{
	"hugo.draft": {[]string{"draft"}, func(value any) (int64, bool) {
		if draft, ok := policy.Bool(value); !draft {
			return 0, ok
		}
		return 1, true
	}},
	"hugo.publishdate": {[]string{"publishdate", "pubdate", "published", "date", "lastmod", "modified"}, func(value any) (int64, bool) {
		day, ok := policy.Date(value)
		return day.Unix(), ok
	}},
	"hugo.expirydate": {[]string{"expirydate", "unpublishdate"}, func(value any) (int64, bool) {
		day, ok := policy.Date(value)
		return -day.Unix(), ok
	}},
}

// errUnknown stands for an inherited value that cannot be read. It names no file
// and quotes none, since whoever diagnoses the page may not be allowed to read that.
var errUnknown = &problem.Input{
	Problem: "a file that it inherits from cannot be read, or gives a value of the wrong type",
	Remedy:  "mend its bundle's index, the _index pages above it, or Hugo's configuration",
}

// CheckSource vets a "from:" that starts with [Prefix].
func CheckSource(from string) error {
	if _, ok := fields[strings.ToLower(from)]; !ok {
		return errors.New("the facts from Hugo are hugo.draft, hugo.publishDate and hugo.expiryDate")
	}
	return nil
}

// A Site is what a workspace's pages can inherit. It is immutable.
type Site struct {
	// ID changes whenever an inherited value could.
	ID digest.Digest

	files    map[string]bool      // all that it was read from
	roots    []string             // the content folders, each with its slash
	cascades map[string][]cascade // by folder; the configuration's are under ""
	bundles  map[string][]index   // by folder
}

// An index is the page that makes a folder a bundle.
type index struct {
	path     string
	own      settings
	cascades []cascade
}

// Fact returns one fact of a page with this frontmatter, or nil if nothing sets it.
func (s *Site) Fact(from, page string, own frontmatter.Fields) (any, error) {
	f := fields[strings.ToLower(from)]
	values := s.candidates(f, page, func(key string) any { return lookup(own, key) }, cascadesIn(page, own, nil))
	// Any other page in a bundle appears only as part of the bundle's own.
	for dir := range folders(page) {
		for _, i := range s.bundles[dir] {
			if dir != path.Dir(page) || kindOf(page) != bundle {
				values = append(values, s.candidates(f, i.path, i.own.get, i.cascades)...)
			}
		}
	}
	if len(values) == 0 {
		return nil, nil
	}
	value := slices.MaxFunc(values, func(a, b any) int { return cmp.Compare(f.severity(a), f.severity(b)) })
	if err, ok := value.(error); ok {
		return nil, err
	}
	return value, nil
}

// candidates returns each value that Hugo might give a page's field. Any page
// is reached by the cascades that it declares itself.
func (s *Site) candidates(f field, page string, own func(key string) any, declared []cascade) (values []any) {
	cascades := slices.DeleteFunc(slices.Clone(declared), func(c cascade) bool { return !c.mayReach(page, s.roots) })
	for dir := range folders(page) {
		for _, c := range s.cascades[dir] {
			if c.mayReach(page, s.roots) {
				cascades = append(cascades, c)
			}
		}
	}
	for _, key := range f.keys {
		if value := own(key); value != nil {
			return append(values, value)
		}
		for _, c := range cascades {
			if value := c.settings[key]; value != nil {
				if values = append(values, value); c.surelyReaches(page) {
					return values
				}
			}
		}
	}
	return values
}

// severity puts a bad value above all others, so that the policy refuses the page.
func (f field) severity(value any) int64 {
	if rank, ok := f.rank(value); ok {
		return rank
	}
	return math.MaxInt64
}

// lookup returns a key's value, nil if Hugo would pass over it, or an error.
func lookup(from frontmatter.Fields, key string) any {
	value, err := from.Lookup(key)
	if err != nil {
		return err
	}
	if text, isText := value.(string); isText && strings.TrimSpace(text) == "" {
		return nil
	}
	if key == "published" && value != nil { // a flag to other generators, and a date to Hugo
		if _, isBool := policy.Bool(value); isBool {
			return nil
		}
	}
	if key == "expirydate" && value != nil {
		if day, isDate := policy.Date(value); isDate && day.IsZero() { // how Go writes no date
			return nil
		}
	}
	return value
}

// settings are the values that a file hands down, by key.
type settings map[string]any

func (s settings) get(key string) any { return s[key] }

// settingsOf takes err for why the file cannot be read, and so could set anything.
func settingsOf(from frontmatter.Fields, err error) settings {
	s := settings{}
	for _, f := range fields {
		for _, key := range f.keys {
			if value := lookup(from, key); err != nil || value != nil && f.severity(value) == math.MaxInt64 {
				s[key] = errUnknown
			} else if value != nil {
				s[key] = value
			}
		}
	}
	return s
}
