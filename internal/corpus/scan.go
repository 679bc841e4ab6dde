package corpus

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/internal/hugo"
	"github.com/cambium-retrieve/retrieve/internal/ident"
	"github.com/cambium-retrieve/retrieve/internal/parallel"
	"github.com/cambium-retrieve/retrieve/internal/policy"
	"github.com/cambium-retrieve/retrieve/internal/problem"
	"github.com/cambium-retrieve/retrieve/internal/tree"
	"github.com/cambium-retrieve/retrieve/internal/watch"
)

// A file is a path in scope that is to be looked at.
type file struct {
	path    string
	stamp   tree.Stamp
	refusal *policy.Verdict // set if it must not be opened
}

// A listing holds files by shard: all of them, or only those that may have changed.
type listing struct {
	complete bool
	files    [ident.Groups][]file
	stamps   [ident.Groups]stampSum
}

func (l *listing) add(group int, f file) {
	l.files[group] = append(l.files[group], f)
	l.stamps[group].add(f.path, f.stamp)
}

// unreadable fails a whole observation. The cause may name a hidden path, so it
// stays outside the part that callers are shown.
func unreadable(cause error) error {
	return fmt.Errorf("%w: %w", problem.Unsupportedf(envelope.WorkspaceUnreadable, "part of the workspace cannot be read"), cause)
}

func (o *Observer) file(name string, entry tree.Entry) (group int, f file) {
	f = file{path: name, stamp: entry.Stamp}
	if entry.Kind != tree.File {
		f.refusal = refusalFor(tree.ErrIrregular)
	}
	if !utf8.ValidString(name) {
		f.path = spell(name)
		f.refusal = refusal("name-not-utf-8", "the file's name is not UTF-8; rename it")
	}
	return ident.Group(ident.Object(o.policy.Corpus, f.path)), f
}

// spell writes each byte that is not UTF-8 as \xNN. The rest stays as it is, so
// that a deny of its folder or extension matches the spelling too.
func spell(name string) string {
	var b strings.Builder
	for i, r := range name {
		if r == utf8.RuneError && !strings.HasPrefix(name[i:], "\ufffd") {
			fmt.Fprintf(&b, `\x%02x`, name[i])
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// scan lists every file in scope, one level of folders at a time.
func (o *Observer) scan(ctx context.Context, suspects map[string]bool) (*listing, error) {
	var mu sync.Mutex
	var outside, declaring []string
	isSite := o.readsHugo()
	l := &listing{complete: true}
	if o.corpus != nil {
		for i, s := range o.corpus.Shards {
			l.files[i] = make([]file, 0, s.Count.Pages)
		}
	}
	clear(o.linked)
	for level := []string{"."}; len(level) > 0; {
		var next []string
		err := parallel.Try(ctx, len(level), func(i int) error {
			o.watcher.Add(level[i])
			entries, err := o.tree.ReadDir(level[i])
			if errors.Is(err, fs.ErrNotExist) && level[i] != "." {
				return nil // deleted since its parent was listed
			}
			if err != nil && (o.enters(level[i]) || !errors.Is(err, fs.ErrPermission)) {
				return unreadable(err)
			}
			prefix := strings.TrimPrefix(level[i]+"/", "./")
			for _, entry := range entries {
				name := prefix + entry.Name
				if err := o.checkStaging(name); err != nil {
					return err
				}
				folder := entry.Kind == tree.Folder
				if isSite && !folder && hugo.Declares(name) {
					mu.Lock()
					declaring = append(declaring, name)
					o.noteLinks(name, entry)
					mu.Unlock()
				}
				switch {
				case folder && (o.enters(name) || o.linkable(name, true)):
					mu.Lock()
					next = append(next, name)
					mu.Unlock()
				case !folder && o.policy.InScope(name):
					if suspects[name] {
						entry.Stamp = 0
					}
					group, f := o.file(name, entry)
					mu.Lock()
					l.add(group, f)
					o.noteLinks(name, entry)
					mu.Unlock()
				case !folder && o.linkable(name, false):
					mu.Lock()
					outside = append(outside, name)
					mu.Unlock()
				}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		level = next
	}
	o.outsiders = newOutsiders(outside)
	return l, o.readSite(declaring, l)
}

func (o *Observer) noteLinks(name string, entry tree.Entry) {
	if entry.Linked {
		o.linked[name] = entry.Stamp
	} else {
		delete(o.linked, name)
	}
}

// changes lists the files that may have changed since the last observation. It
// returns nil if only a full scan can tell.
func (o *Observer) changes(events []watch.Event, suspects map[string]bool) *listing {
	// A page may have been suspected under an earlier policy.
	maps.DeleteFunc(suspects, func(name string, _ bool) bool { return !o.policy.InScope(name) })
	for _, event := range events {
		if event.Folder && o.enters(event.Path) || !utf8.ValidString(event.Path) || o.checkStaging(event.Path) != nil {
			return nil
		}
		if !event.Folder && (o.policy.InScope(event.Path) || o.site != nil && hugo.Declares(event.Path)) {
			suspects[event.Path] = true
		} else if o.linkable(event.Path, event.Folder) {
			return nil // an outsider may have come or gone
		}
	}
	for name, stamp := range o.linked {
		if entry, err := o.tree.Stat(name); err != nil || !entry.Stamp.Same(stamp) {
			suspects[name] = true
		}
	}
	if len(suspects) == 0 {
		return &noChanges
	}
	l := new(listing)
	for name := range suspects {
		if o.altersSite(name) {
			return nil
		}
		entry, err := o.tree.Stat(name)
		if errors.Is(err, fs.ErrNotExist) {
			entry = tree.Entry{Kind: tree.File} // reading it will find it gone
		} else if err != nil || entry.Kind == tree.Folder {
			return nil
		}
		if _, known := o.linked[name]; entry.Linked && !known {
			return nil // its other name may be a page, which got no event
		}
		o.noteLinks(name, entry)
		entry.Stamp = 0 // trust the event over the file's times
		l.add(o.file(name, entry))
	}
	return l
}

var noChanges listing
