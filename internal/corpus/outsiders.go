package corpus

import (
	"path"
	"slices"
	"strings"

	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/internal/canon"
	"github.com/cambium-retrieve/retrieve/internal/policy"
)

// outsiders are a Cambium repository's Markdown files that are out of scope.
// Cambium resolves a wiki link among all files, so one of these can be the page
// meant, or make the link ambiguous.
type outsiders struct {
	paths []string // sorted
	id    digest.Digest
}

func newOutsiders(paths []string) outsiders {
	slices.Sort(paths)
	list := canon.List(nil)
	for _, name := range paths {
		list = list.Text(name)
	}
	return outsiders{paths, list.Sum()}
}

func (s outsiders) has(name string) bool {
	_, found := slices.BinarySearch(s.paths, name)
	return found
}

// linkable reports whether Cambium's links could reach a file, or into a folder.
func (o *Observer) linkable(name string, folder bool) bool {
	if o.repository == nil || !folder && !isMarkdown(name) {
		return false
	}
	if !folder {
		name = path.Dir(name)
	}
	return name == "." || !slices.ContainsFunc(strings.Split(name, "/"), policy.Hidden)
}

func isMarkdown(name string) bool { return strings.EqualFold(path.Ext(name), ".md") }
