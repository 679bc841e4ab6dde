package corpus

import (
	"context"
	"slices"
	"strings"

	"github.com/cambium-retrieve/retrieve/internal/ident"
	"github.com/cambium-retrieve/retrieve/internal/parallel"
	"github.com/cambium-retrieve/retrieve/internal/tree"
)

// A dueFile is one that must be read, and the place that its page is to take.
type dueFile struct {
	file
	was       *Page // nil if it is new
	shard, at int
}

// refresh reads the listed files whose stamps do not vouch for them. Shards
// scatter a folder's files, so it reads them by path, which is far quicker.
func (d *draft) refresh(ctx context.Context, l *listing) error {
	var byShard [ident.Groups][]dueFile
	parallel.Do(ident.Groups, func(shard int) { byShard[shard] = d.lay(shard, l) })
	due := slices.Concat(byShard[:]...)
	slices.SortFunc(due, func(a, b dueFile) int { return strings.Compare(a.path, b.path) })

	const maxRuns = 1024
	runs := slices.Collect(slices.Chunk(due, 1+len(due)/maxRuns))
	err := parallel.Try(ctx, len(runs), func(i int) error {
		cursor, done := tree.Cursor(d.tree)
		defer done()
		for _, f := range runs[i] {
			p, err := d.read(ctx, cursor, f.file, f.was)
			if err != nil {
				return err
			}
			if d.carry(f.was, p); p != nil {
				p.unlabelled = true
				d.pages[f.shard][f.at] = *p
			}
		}
		return nil
	})
	for shard, pages := range d.pages {
		d.pages[shard] = slices.DeleteFunc(pages, func(p Page) bool { return p.Path == "" }) // gone since it was listed
	}
	return err
}

// lay merges one shard's pages with its listed files. It returns those that are
// due, each of which has a blank page meanwhile.
func (d *draft) lay(shard int, l *listing) (due []dueFile) {
	files, stamps := l.files[shard], l.stamps[shard]
	if l.complete && stamps.unknown == 0 && stamps == d.old.Shards[shard].stamps || !l.complete && len(files) == 0 {
		return nil
	}
	slices.SortFunc(files, func(a, b file) int { return strings.Compare(a.path, b.path) })
	old := d.view(shard)
	pages := make([]Page, 0, max(len(old), len(files)))
	unlisted := func(before string) {
		for ; len(old) > 0 && (before == "" || old[0].Path < before); old = old[1:] {
			if l.complete {
				d.carry(&old[0], nil)
			} else {
				pages = append(pages, old[0])
			}
		}
	}
	for i, f := range files {
		if i+1 < len(files) && files[i+1].path == f.path { // one is only the spelling of a bad name
			if f.refusal == nil {
				files[i+1] = f
			}
			continue
		}
		unlisted(f.path)
		var was *Page
		if len(old) > 0 && old[0].Path == f.path {
			was, old = &old[0], old[1:]
		}
		if was != nil && f.stamp.Same(was.stamp) {
			pages = append(pages, *was)
		} else {
			due, pages = append(due, dueFile{f, was, shard, len(pages)}), append(pages, Page{})
		}
	}
	unlisted("")
	d.pages[shard], d.edited[shard] = pages, true
	return due
}
