package hugo

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/gobwas/glob"

	"github.com/cambium-retrieve/retrieve/internal/frontmatter"
)

// A cascade is one entry under a "cascade" key.
type cascade struct {
	file     string
	source   string // as it was written, for the site's ID
	settings settings
	// doubtful says that it may miss a page below it, as one with a target does.
	// patterns has the parts of a target that can be judged here.
	doubtful bool
	patterns map[string]*glob.Pattern
}

// targets gives, for each key of a target, all that Hugo might match it against.
var targets = map[string]func(page string, roots []string) []string{
	"path":        logicalPaths,
	"environment": func(string, []string) []string { return []string{"production"} },
	"kind": func(page string, _ []string) []string {
		if kindOf(page) == section {
			return []string{"home", "section", "taxonomy", "term"}
		}
		return []string{"page"}
	},
}

// cascadesIn returns those in a page's frontmatter. err is as for [settingsOf].
func cascadesIn(page string, own frontmatter.Fields, err error) []cascade {
	value, collision := own.Lookup("cascade")
	if err = errors.Join(err, collision); value == nil && err == nil {
		return nil
	}
	return cascadesOf(page, value, err)
}

// cascadesOf reads the value of a "cascade" key, which is one entry or a list,
// and drops the entries that withhold nothing. err is as for [settingsOf].
func cascadesOf(file string, value any, err error) (cascades []cascade) {
	entries, isList := value.([]any)
	if !isList {
		entries = []any{value}
	}
	for _, entry := range entries {
		members, _ := entry.(map[string]any)
		from := frontmatter.Of(members)
		c := cascade{file: file, source: fmt.Sprint(entry, err != nil), settings: settingsOf(from, err), patterns: map[string]*glob.Pattern{}}
		for _, name := range []string{"target", "_target"} {
			c.doubtful = c.doubtful || lookup(from, name) != nil
			for key := range targets {
				text, _ := lookup(from, name+"."+key).(string)
				if pattern, err := glob.Compile(strings.ToLower(text), '/'); text != "" && err == nil {
					c.patterns[key] = pattern
				}
			}
		}
		// Hugo takes these keys from params too, and first, though not in every release.
		members, _ = lookup(from, "params").(map[string]any)
		params := c
		params.settings, params.doubtful = settingsOf(frontmatter.Of(members), nil), true
		cascades = append(cascades, params, c)
	}
	return slices.DeleteFunc(cascades, func(c cascade) bool { return len(c.settings) == 0 })
}

// mayReach reports whether a page below the cascade could be among its targets.
func (c cascade) mayReach(page string, roots []string) bool {
	for key, pattern := range c.patterns {
		if !slices.ContainsFunc(targets[key](page, roots), pattern.Match) {
			return false
		}
	}
	return true
}

// surelyReaches reports whether the cascade overrides those above it for a page
// below it. The configuration's may be for one language, or be overridden in turn.
func (c cascade) surelyReaches(page string) bool {
	return !c.doubtful && kindOf(c.file) == section && language(c.file) == language(page)
}

// logicalPaths returns what Hugo might call a page. One outside the content
// folders may be mounted from any folder above it.
func logicalPaths(page string, roots []string) (paths []string) {
	dir, name := path.Split(page)
	stems := []string{""}
	if kindOf(page) == other { // the name, with and without what may be a language
		stem := strings.TrimSuffix(name, path.Ext(name))
		stems = []string{stem, strings.TrimSuffix(stem, path.Ext(stem))}
	}
	from := slices.DeleteFunc(slices.Clone(roots), func(root string) bool { return !strings.HasPrefix(dir, root) })
	if len(from) == 0 {
		for folder := range folders(page) {
			from = append(from, folder+"/")
		}
	}
	for _, root := range from {
		for _, stem := range stems {
			logical := strings.ToLower(path.Join("/", strings.TrimPrefix(dir, root), stem))
			paths = append(paths, logical, strings.ReplaceAll(logical, " ", "-"))
		}
	}
	return paths
}
