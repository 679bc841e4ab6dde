package hugo

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/internal/frontmatter"
	"github.com/cambium-retrieve/retrieve/internal/tree"
)

const maxFileBytes = 64 << 20

// Read returns the site that these files declare for these pages. The files
// are all of which [Declares] holds.
func Read(t tree.Reader, files []string, pages iter.Seq[string]) (*Site, error) {
	s := &Site{files: map[string]bool{}, cascades: map[string][]cascade{}, bundles: map[string][]index{}}
	var declared []byte // all that is kept of them
	for _, file := range inForce(files, pages) {
		s.files[file] = true
		data, _, err := t.ReadFile(file, maxFileBytes)
		_, tooLarge := errors.AsType[*tree.TooLargeError](err)
		switch irregular := errors.Is(err, tree.ErrIrregular); {
		case errors.Is(err, fs.ErrNotExist), irregular && kindOf(file) != config: // Hugo follows no link to a page
			continue
		case err != nil && !tooLarge && !irregular && !errors.Is(err, fs.ErrPermission):
			return nil, err
		}
		if kept := s.add(file, data, err); kept != "" {
			declared = fmt.Appendf(declared, "%q %s\n", file, kept)
		}
	}
	if len(s.roots) == 0 {
		s.roots = []string{"content/"}
	}
	s.ID = digest.Of(declared)
	return s, nil
}

// From reports whether the site was read from a file.
func (s *Site) From(file string) bool { return s.files[file] }

// inForce sorts the files, and drops two kinds. Most bundles have no page but
// their own, and need not be read. A hugo.toml displaces a config.toml beside it.
func inForce(files []string, pages iter.Seq[string]) []string {
	shared := map[string]bool{} // folders with a page that could belong to their bundle
	for page := range pages {
		for dir := range folders(page) {
			if shared[dir] {
				break
			}
			shared[dir] = dir != path.Dir(page) || kindOf(page) != bundle
		}
	}
	atRoot := func(file, name string) bool { return path.Dir(file) == "." && stem(file) == name }
	displaced := slices.ContainsFunc(files, func(file string) bool { return atRoot(file, "hugo") })
	return slices.DeleteFunc(slices.Sorted(slices.Values(files)), func(file string) bool {
		return kindOf(file) == bundle && !shared[path.Dir(file)] || displaced && atRoot(file, "config")
	})
}

// add takes in one file, or else why it cannot be read, and describes what it kept.
func (s *Site) add(file string, data []byte, unread error) (kept string) {
	dir := path.Dir(file)
	var cascades []cascade
	var roots []string
	if kindOf(file) == config {
		// A file in a configuration folder holds the key that it is named for.
		root, err := frontmatter.Document(configTypes[strings.ToLower(path.Ext(file))], data)
		dir, cascades = "", cascadesOf(file, nil, errors.Join(unread, err))
		walk(stem(file), root, func(key string, value any) {
			if folder, ok := value.(string); ok && strings.EqualFold(key, "contentDir") {
				roots = append(roots, path.Clean(folder)+"/")
			} else if strings.EqualFold(key, "cascade") {
				cascades = append(cascades, cascadesOf(file, value, nil)...)
			} else if strings.EqualFold(key, "mounts") {
				roots = append(roots, mounted(value)...)
			}
		})
	} else if own, err := frontmatter.Parse(file, data); kindOf(file) == section {
		cascades = cascadesIn(file, own, errors.Join(unread, err))
	} else {
		i := index{file, settingsOf(own, errors.Join(unread, err)), cascadesIn(file, own, nil)}
		s.bundles[dir] = append(s.bundles[dir], i)
		return fmt.Sprint(i.own, sources(i.cascades))
	}
	if len(cascades)+len(roots) == 0 {
		return ""
	}
	s.cascades[dir], s.roots = append(s.cascades[dir], cascades...), append(s.roots, roots...)
	return fmt.Sprint(sources(cascades), roots)
}

func sources(cascades []cascade) (written []string) {
	for _, c := range cascades {
		written = append(written, c.source)
	}
	return written
}

// mounted returns the folders that a list of mounts makes the content folder.
func mounted(value any) (roots []string) {
	mounts, _ := value.([]any)
	for _, mount := range mounts {
		members, _ := mount.(map[string]any)
		source, _ := lookup(frontmatter.Of(members), "source").(string)
		if target, _ := lookup(frontmatter.Of(members), "target").(string); path.Clean(target) == "content" {
			roots = append(roots, path.Clean(source)+"/")
		}
	}
	return roots
}

// walk visits a key and all that are nested under it, as each language's are.
func walk(key string, value any, visit func(key string, value any)) {
	visit(key, value)
	members, _ := value.(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(members)) {
		walk(key, members[key], visit)
	}
}
