// Package starter drafts the files that "cambium-retrieve init" writes. It
// writes nothing itself.
package starter

import (
	"bytes"
	"cmp"
	"embed"
	"strconv"
	"strings"
	"text/template"
)

//go:embed templates
var templateFiles embed.FS

// A File is a file to create, at a path from the workspace's root.
type File struct {
	Path string
	Data []byte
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
