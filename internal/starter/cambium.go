package starter

import (
	"path"
	"slices"

	"github.com/cambium-retrieve/retrieve/internal/cambium"
	"github.com/cambium-retrieve/retrieve/internal/policy"
)

// Cambium returns a policy for the selected Profile of a Cambium repository, and
// grants: a page is eligible while its review is current, and user alone may read it.
func Cambium(state *cambium.State, folderName, user string) []File {
	layers := slices.DeleteFunc(slices.Clone(state.Layers()), func(dir string) bool { return dir == "" })
	slices.Sort(layers)
	data := map[string]any{"Corpus": identity(folderName), "Layers": slices.Compact(layers)}
	return []File{
		render(path.Join(state.PolicyDir(), policy.File), "cambium.yaml", data),
		render(path.Join(state.PolicyDir(), "eligibility.rego"), "cambium.rego", data),
		Grants(folderName, user),
	}
}
