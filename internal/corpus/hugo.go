package corpus

import (
	"slices"
	"strings"

	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/internal/hugo"
)

func fromHugo(source string) bool { return strings.HasPrefix(source, hugo.Prefix) }

func (o *Observer) readsHugo() bool { return slices.ContainsFunc(o.sources, fromHugo) }

// enters reports whether a folder could hold a page, or what pages inherit.
func (o *Observer) enters(dir string) bool {
	return o.policy.Enters(dir) || hugo.Configures(dir) && o.readsHugo()
}

// readSite brings o.site up to date with what a scan found.
func (o *Observer) readSite(declaring []string, l *listing) (err error) {
	if o.site = nil; !o.readsHugo() {
		return nil
	}
	o.site, err = hugo.Read(o.tree, declaring, func(yield func(string) bool) {
		for _, files := range l.files {
			for _, f := range files {
				if !yield(f.path) {
					return
				}
			}
		}
	})
	if err != nil {
		return unreadable(err)
	}
	return nil
}

func (o *Observer) siteID() digest.Digest {
	if o.site == nil {
		return digest.Digest{}
	}
	return o.site.ID
}

// altersSite reports whether a change to a file could alter what other pages
// inherit. A new one could: it may declare something, or join a bundle.
func (o *Observer) altersSite(name string) bool {
	return o.site != nil && (o.site.From(name) || o.corpus.Page(name) == nil)
}
