package host

import (
	"fmt"
	"iter"
	"strings"

	"github.com/cambium-retrieve/retrieve/internal/problem"
)

// IdleDenies describes each pattern of a deny that matches none of these pages,
// and each subject of one that is no listed principal or group. Either can be
// meant, for a later page or a caller with a token, so neither stops the file
// from loading. Show them only to a principal who [File.Oversees].
func (f *File) IdleDenies(e Evidence, pages iter.Seq[string]) (notices []string, err error) {
	g, err := f.grants(e)
	if err != nil || len(g.Denies) == 0 {
		return nil, err
	}
	matched, listed := map[string]bool{}, map[string]bool{}
	for page := range pages {
		for pattern := range g.denied.patterns().Matches(strings.ToLower(page)) {
			matched[pattern] = true
		}
	}
	for name, groups := range g.Members {
		listed["user:"+strings.ToLower(name)] = true
		for _, group := range groups {
			listed["group:"+strings.ToLower(group)] = true
		}
	}
	for _, deny := range g.Denies {
		note := func(what, remedy string) {
			notices = append(notices, (&problem.Input{File: f.path, Line: deny.line, Problem: what, Remedy: remedy}).Error())
		}
		for _, subject := range deny.To {
			if !listed[strings.ToLower(subject)] {
				note(fmt.Sprintf("the deny to %q names nobody under principals", subject), "check its spelling, unless it comes from a token")
			}
		}
		for _, pattern := range deny.Paths {
			if !matched[pattern] {
				note(fmt.Sprintf("the deny of %q matches no page", pattern), "write it from the workspace's root, with the file's extension")
			}
		}
	}
	return notices, nil
}
