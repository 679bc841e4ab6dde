package starter

import (
	"path"
	"slices"

	"github.com/cambium-retrieve/retrieve/internal/cambium"
	"github.com/cambium-retrieve/retrieve/internal/policy"
)

// forCambium returns a policy for the selected Profile, and grants: a page is
// eligible while its review is current, and user alone may read it.
func forCambium(state *cambium.State, folderName, user string) []File {
	layers := slices.DeleteFunc(slices.Clone(state.Layers()), func(dir string) bool { return dir == "" })
	slices.Sort(layers)
	data := map[string]any{"Corpus": identity(folderName), "Layers": slices.Compact(layers)}
	return []File{
		render(path.Join(state.PolicyDir(), policy.File), "cambium.yaml", data),
		render(path.Join(state.PolicyDir(), "eligibility.rego"), "cambium.rego", data),
		Grants(folderName, user),
	}
}
