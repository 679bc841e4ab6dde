// Package starter drafts the files that "cambium-retrieve init" writes. It
// writes nothing itself.
package starter

import (
	"bytes"
	"cmp"
	"context"
	"embed"
	"strconv"
	"strings"
	"text/template"

	"github.com/cambium-retrieve/retrieve/internal/cambium"
	"github.com/cambium-retrieve/retrieve/internal/tree"
)

//go:embed templates
var templateFiles embed.FS

// A File is a file to create, at a path from the workspace's root.
type File struct {
	Path string
	Data []byte
}

// For returns the files that fit a workspace, and what its user must be told of them.
func For(ctx context.Context, t tree.Tree, folderName, user string) (files []File, notice string, err error) {
	governed, err := cambium.Governs(t)
	if err != nil {
		return nil, "", err
	}
	if !governed {
		files, err = forPlain(t, folderName, user)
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

// Grants returns a grants file that gives one user everything.
func Grants(tenant, user string) File {
	return render("grants.yaml", "grants.yaml", map[string]any{"Tenant": identity(tenant), "User": user})
}

// identity makes a folder's name fit to be a corpus's or a tenant's.
func identity(folder string) string { return cmp.Or(strings.TrimSpace(folder), "workspace") }

// render fills in one of the embedded templates. Its quote function keeps any
// name text, since every escape in a Go string means the same in YAML.
func render(path, templateName string, data any) File {
	t := template.New(templateName).Funcs(template.FuncMap{"quote": strconv.Quote})
	var out bytes.Buffer
	if err := template.Must(t.ParseFS(templateFiles, "templates/"+templateName)).Execute(&out, data); err != nil {
		panic(err) // the templates are fixed, and tested
	}
	return File{path, out.Bytes()}
}
