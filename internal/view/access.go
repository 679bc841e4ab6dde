package view

import (
	"slices"

	"github.com/cambium-retrieve/retrieve/host"
	"github.com/cambium-retrieve/retrieve/internal/corpus"
)

// Access is one principal's rights under each of a corpus's labels.
type Access struct {
	Labels *corpus.Labels
	rights []host.Rights
}

// NewAccess pairs labels with the rights that the Host gives under each.
func NewAccess(labels *corpus.Labels, rights []host.Rights) *Access { return &Access{labels, rights} }

// AccessFrom is the inverse of [Access.Map].
func AccessFrom(labels *corpus.Labels, held map[string]host.Rights) *Access {
	rights := make([]host.Rights, len(labels.List))
	for i, label := range labels.List {
		rights[i] = held[label]
	}
	return NewAccess(labels, rights)
}

// Map returns the rights by label, leaving out the labels with none.
func (a *Access) Map() map[string]host.Rights {
	held := map[string]host.Rights{}
	for i, r := range a.rights {
		if r != 0 {
			held[a.Labels.List[i]] = r
		}
	}
	return held
}

// Readable returns the labels that a search carries, sorted. They are not kept:
// with a label on every page, that would cost a megabyte for each principal.
func (a *Access) Readable() []string {
	readable := make([]string, 0, len(a.rights))
	for i, r := range a.rights {
		if r.Has(host.Read) {
			readable = append(readable, a.Labels.List[i])
		}
	}
	return readable
}

// ReadsAny reports whether the principal may read a page with these labels.
func (a *Access) ReadsAny(labels []string) bool { return a.on(labels).Has(host.Read) }

func (a *Access) on(labels []string) host.Rights {
	var rights host.Rights
	for _, label := range labels {
		if i, ok := a.Labels.Index[label]; ok {
			rights |= a.rights[i]
		}
	}
	return rights
}

func (a *Access) equal(other *Access) bool {
	return a == other || slices.Equal(a.rights, other.rights) && slices.Equal(a.Labels.List, other.Labels.List)
}
