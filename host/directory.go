package host

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
)

// Principals implements [Directory]. A pre-bounded corpus has one, with no name.
func (f *File) Principals(_ context.Context, e Evidence) ([]string, error) {
	g, err := f.grants(e)
	if err != nil {
		return nil, err
	}
	if g.Boundary != nil {
		return []string{""}, nil
	}
	return slices.Sorted(maps.Keys(g.Members)), nil
}

// Oversees implements [Directory]. It takes a grant on "**" and no deny. Which
// pages exist plays no part, so the answer says nothing about them.
func (f *File) Oversees(_ context.Context, e Evidence, p Principal) (bool, error) {
	g, err := f.grants(e)
	if err != nil {
		return false, err
	}
	// No page has this label: it is as if "**" and every deny matched at once.
	ids := []string{g.granted.id("**")}
	for _, pattern := range patternsOf(g.Denies) {
		ids = append(ids, g.denied.id(pattern))
	}
	rights, err := g.resolve(p, []string{strings.Join(ids, ".")})
	if errors.Is(err, ErrUnknownPrincipal) {
		return false, nil
	}
	return err == nil && rights[0].Has(Read|Objects), err
}
