package starter

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/cambium-retrieve/retrieve/internal/frontmatter"
	"github.com/cambium-retrieve/retrieve/internal/hugo"
	"github.com/cambium-retrieve/retrieve/internal/policy"
	"github.com/cambium-retrieve/retrieve/internal/tree"
)

// A survey counts markers in this many pages at most, and reads no file larger than this.
const (
	surveyPages = 2000
	surveyBytes = 1 << 20
)

var extensions = []string{".md", ".markdown", ".mdx"}

// A marker is a frontmatter key that marks a draft by being false. Some folders
// keep a date under the same key.
type marker struct {
	Key           string
	OptIn         bool // a page without the key is a draft
	bools, others int
}

// HoldsText reports whether most pages give the key something other than true or false.
func (m *marker) HoldsText() bool { return !m.OptIn && m.others > m.bools }

// forPlain returns a policy and grants that fit a folder of Markdown: every page
// but the drafts is eligible, and user alone may read them.
func forPlain(t tree.Tree, folderName, user string) ([]File, error) {
	root, err := t.ReadDir(".")
	if err != nil {
		return nil, err
	}
	s := survey{tree: t, Corpus: identity(folderName), Flags: []*marker{{Key: "published"}, {Key: "publish"}}}
	s.noteSite(root)
	s.walk(".", root)
	return []File{
		render(policy.File, "plain.yaml", s),
		render("eligibility.rego", "plain.rego", s),
		Grants(folderName, user),
	}, nil
}

type survey struct {
	Corpus     string
	Exclude    []string
	Hugo       bool // the folder has a Hugo configuration or an _index page
	Docusaurus bool
	Flags      []*marker

	tree  tree.Tree
	pages int
}

// walk passes over what it cannot read, which the first sync then reports.
func (s *survey) walk(dir string, entries []tree.Entry) {
	slices.SortFunc(entries, func(a, b tree.Entry) int { return cmp.Compare(a.Name, b.Name) })
	for _, entry := range entries {
		switch at := path.Join(dir, entry.Name); {
		case policy.Hidden(entry.Name) || slices.Contains(s.Exclude, at):
		case entry.Kind == tree.Folder:
			inside, _ := s.tree.ReadDir(at)
			s.walk(at, inside)
		default:
			s.Hugo = s.Hugo || hugo.Marks(at)
			if s.pages < surveyPages && slices.Contains(extensions, strings.ToLower(path.Ext(at))) {
				s.pages++
				s.count(at)
			}
		}
	}
}

func (s *survey) count(page string) {
	data, _, _ := s.tree.ReadFile(page, surveyBytes)
	fields, _ := frontmatter.Parse(page, data)
	for _, m := range s.Flags {
		value, _ := fields.Lookup(m.Key)
		switch _, isBool := policy.Bool(value); {
		case value == nil || value == "":
		case isBool:
			m.bools++
		default:
			m.others++
		}
	}
}
