package starter

import (
	"path"
	"slices"
	"strings"

	"github.com/cambium-retrieve/retrieve/internal/frontmatter"
	"github.com/cambium-retrieve/retrieve/internal/policy"
	"github.com/cambium-retrieve/retrieve/internal/text"
)

// Hugo's cascade lets a section's _index.md, or the site's configuration, mark
// the pages below it as drafts. A rule sees only a page's own frontmatter, so the
// starter excludes the folders that are marked now. Of a later cascade it can only
// warn, by leaving out the page that declares it.

const (
	hugoContent = "content"
	hugoNotice  = "Hugo's cascade is read only now. If you later cascade draft: true, add those folders to exclude in " +
		policy.File + ", or their pages can be retrieved."
)

var (
	// configFences make a configuration file read as frontmatter.
	configFences = map[string]string{".toml": "+++\n", ".yaml": "---\n", ".yml": "---\n", ".json": ""}
	literal      = strings.NewReplacer("*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`, `\`, "?", "!", "{!}")
)

// noteCascade looks for cascaded drafts in a file that can have them.
func (s *survey) noteCascade(file string) {
	section, ext := path.Dir(file), strings.ToLower(path.Ext(file))
	name, _, _ := strings.Cut(strings.ToLower(path.Base(file)), ".")
	fence, isConfig := configFences[ext]
	if isConfig && (name == "hugo" || name == "config") && (section == "." || section == "config/_default") {
		section = hugoContent
	} else if name != "_index" || !slices.Contains(extensions, ext) && ext != ".html" {
		return
	}
	s.Hugo = s.Hugo || name != "config" // a name that many programs use
	data, _, _ := s.tree.ReadFile(file, surveyBytes)
	if isConfig {
		data = []byte(fence + strings.Replace(string(text.Clean(data)), "---\n", "\n", 1) + "\n" + fence)
	}
	fields, _ := frontmatter.Parse("_index.md", data)
	cascade, _ := fields.Lookup("cascade")
	entries, many := cascade.([]any)
	if !many {
		entries = []any{cascade}
	}
	for _, entry := range entries {
		members, _ := entry.(map[string]any)
		if fields := frontmatter.Of(members); marksDraft(fields) {
			if pattern := cascadePattern(s.narrow(section, fields)); !slices.Contains(s.Cascaded, pattern) {
				s.Cascaded = append(s.Cascaded, pattern)
			}
		}
	}
}

func marksDraft(cascade frontmatter.Fields) bool {
	value, err := cascade.Lookup("draft")
	word, _ := value.(string)
	return err != nil || value != nil && value != false && !strings.EqualFold(word, "false")
}

// narrow returns the folder within section that a cascade's target names, or else
// section. Any other kind of target leaves out more than Hugo would.
func (s *survey) narrow(section string, cascade frontmatter.Fields) string {
	for _, key := range []string{"target.path", "_target.path"} {
		value, _ := cascade.Lookup(key)
		target, _ := value.(string)
		dir := path.Join(hugoContent, strings.TrimSuffix(target, "/**"))
		if _, err := s.tree.ReadDir(dir); err == nil && strings.HasPrefix(dir, section+"/") {
			return dir
		}
	}
	return section
}

// cascadePattern matches all that is in dir. What cannot be spelt becomes a wildcard.
func cascadePattern(dir string) string {
	return path.Join(literal.Replace(strings.ToValidUTF8(dir, `\`)), "**")
}
