package starter

import (
	"context"
	"path"
	"slices"

	"github.com/cambium-retrieve/retrieve/internal/cambium"
	"github.com/cambium-retrieve/retrieve/internal/policy"
	"github.com/cambium-retrieve/retrieve/internal/tree"
)

// For returns the files that fit a workspace, and what its user must be told of them.
func For(ctx context.Context, t tree.Tree, folderName, user string) (files []File, notice string, err error) {
	governed, err := cambium.Governs(t)
	if err != nil {
		return nil, "", err
	}
	if !governed {
		files, err = Plain(t, folderName, user)
		return files, "", err
	}
	state, err := cambium.Open(t, nil).Observe(ctx)
	if err != nil {
		return nil, "", err
	}
	notice = "The policy is part of the Profile in " + state.PolicyDir() + ": its owner must review it, and adopt the Profile again."
	if !state.HasLedger() {
		notice += "\nNo task is under way, so there is no ledger: every page is unsupported until one records its review."
	}
	return forCambium(state, folderName, user), notice, nil
}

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
