package oracle

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/cambium-retrieve/retrieve/host"
)

// A World is the state of a permission system. Its JSON form is the world file
// of SPEC.md, which is also a grants file.
type World struct {
	Schema     string              `json:"schema"`
	Tenant     string              `json:"tenant"`
	ExpiresAt  time.Time           `json:"expires_at,omitzero"`
	Principals map[string][]string `json:"principals,omitzero"`
	Grants     []Grant             `json:"grants,omitzero"`
	Denies     []Deny              `json:"denies,omitzero"`
	Boundary   *Boundary           `json:"boundary,omitzero"`
}

// Access is some rights over some pages and folders.
type Access struct {
	Paths       []string `json:"paths"`
	Fields      []string `json:"fields"`
	Diagnostics string   `json:"diagnostics"` // "none", "aggregates" or "objects"
}

// A Grant gives access to users and groups.
type Grant struct {
	To   []string `json:"to"`
	Read bool     `json:"read"`
	Access
}

// A Deny takes every right away.
type Deny struct {
	To    []string `json:"to"`
	Paths []string `json:"paths"`
}

// A Boundary gives access to every caller.
type Boundary struct {
	Name     string `json:"name"`
	Evidence string `json:"evidence"`
	Access
}

// NewWorld returns a world with principals and no grants.
func NewWorld() World {
	return World{
		Schema: "cambium-grants/v1", Tenant: "acme", Grants: []Grant{}, Denies: []Deny{},
		Principals: map[string][]string{"alice": {"staff"}, "bob": {"staff", "hr"}, "mallory": {}},
	}
}

// NewAccess reads rights as cases write them: field names, and a level of diagnostics.
func NewAccess(path string, rights ...string) Access {
	a := Access{Paths: []string{path}, Diagnostics: "none"}
	for _, right := range rights {
		switch right {
		case "read":
		case "aggregates", "objects":
			a.Diagnostics = right
		default:
			a.Fields = append(a.Fields, right)
		}
	}
	return a
}

// Clone returns a world that later changes to w leave alone.
func (w World) Clone() World {
	w.Principals, w.Grants, w.Denies = maps.Clone(w.Principals), slices.Clone(w.Grants), slices.Clone(w.Denies)
	return w
}

// Grant adds a grant to a subject such as "user:alice" or "group:staff".
func (w *World) Grant(subject, path string, rights ...string) {
	w.Grants = append(w.Grants, Grant{[]string{subject}, slices.Contains(rights, "read"), NewAccess(path, rights...)})
}

// Deny adds a deny.
func (w *World) Deny(subject, path string) {
	w.Denies = append(w.Denies, Deny{[]string{subject}, []string{path}})
}

// Withdraw removes the grants and denies of this subject and path.
func (w *World) Withdraw(subject, path string) {
	w.Grants = slices.DeleteFunc(w.Grants, func(g Grant) bool { return g.To[0] == subject && g.Paths[0] == path })
	w.Denies = slices.DeleteFunc(w.Denies, func(d Deny) bool { return d.To[0] == subject && d.Paths[0] == path })
}

// Bound makes the world a pre-bounded corpus.
func (w *World) Bound(name string, access Access) {
	w.Boundary = &Boundary{name, "approved for everyone by the corpus's owner", access}
}

// File returns the world file.
func (w World) File() []byte {
	if w.Boundary != nil {
		w.Principals, w.Grants, w.Denies = nil, nil, nil
	}
	data, _ := json.Marshal(w, json.Deterministic(true), jsontext.Multiline(true)) // cases hold only valid text
	return append(data, '\n')
}

// Knows reports whether the world has evidence about p.
func (w World) Knows(p host.Principal) bool {
	_, listed := w.Principals[p.Name]
	return w.Boundary != nil || listed
}

// Rights returns the names of p's rights on a page, sorted.
func (w World) Rights(p host.Principal, path string) []string {
	if w.Boundary != nil {
		return w.Boundary.rights(path, true)
	}
	subjects := []string{"user:" + p.Name}
	for _, group := range w.Principals[p.Name] {
		subjects = append(subjects, "group:"+group)
	}
	for _, group := range p.Groups {
		if p.External {
			subjects = append(subjects, "group:"+group)
		}
	}
	for _, d := range w.Denies {
		if slices.Contains(subjects, d.To[0]) && covers(d.Paths, path) {
			return nil
		}
	}
	var rights []string
	for _, g := range w.Grants {
		if slices.Contains(subjects, g.To[0]) {
			rights = append(rights, g.rights(path, g.Read)...)
		}
	}
	slices.Sort(rights)
	return slices.Compact(rights)
}

func (a Access) rights(path string, read bool) []string {
	if !covers(a.Paths, path) {
		return nil
	}
	rights := slices.Clone(a.Fields)
	if read {
		rights = append(rights, "read")
	}
	if a.Diagnostics != "none" {
		rights = append(rights, "aggregates")
	}
	if a.Diagnostics == "objects" {
		rights = append(rights, "objects")
	}
	slices.Sort(rights)
	return rights
}

func covers(paths []string, path string) bool {
	return slices.ContainsFunc(paths, func(p string) bool { return path == p || strings.HasPrefix(path, p+"/") })
}
