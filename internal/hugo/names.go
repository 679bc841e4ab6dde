package hugo

import (
	"iter"
	"path"
	"slices"
	"strings"
)

// A kind is what a file's name makes it to Hugo.
type kind int

const (
	other   kind = iota
	config       // hugo.toml and the like
	section      // _index.md
	bundle       // index.md
)

var (
	contentTypes  = []string{".md", ".markdown", ".mdown", ".html", ".htm", ".adoc", ".asciidoc", ".ad", ".org", ".pandoc", ".pdc", ".rst"}
	configTypes   = map[string]string{".toml": "toml", ".yaml": "yaml", ".yml": "yaml", ".json": "json"}
	configFolders = []string{"config/_default/", "config/production/"}
)

func kindOf(file string) kind {
	dir, ext := file[:strings.LastIndexByte(file, '/')+1], strings.ToLower(path.Ext(file))
	switch stem(file) {
	case "_index":
		if slices.Contains(contentTypes, ext) {
			return section
		}
	case "index":
		if slices.Contains(contentTypes, ext) {
			return bundle
		}
	case "hugo", "config":
		if configTypes[ext] != "" && (dir == "" && language(file) == "" || slices.Contains(configFolders, dir)) {
			return config
		}
	case "cascade", "languages", "module":
		if configTypes[ext] != "" && slices.Contains(configFolders, dir) {
			return config
		}
	}
	return other
}

// Declares reports whether pages could inherit from a file of this name.
func Declares(file string) bool { return kindOf(file) != other }

// Configures reports whether a folder holds the site's configuration, or leads to it.
func Configures(dir string) bool { return dir == "config" || slices.Contains(configFolders, dir+"/") }

// Marks reports whether a file of this name shows that its workspace is a Hugo site.
func Marks(file string) bool {
	return kindOf(file) == section || kindOf(file) == config && file != "config"+path.Ext(file) // a name that many programs use
}

// stem returns a file's name up to its first dot, in lower case.
func stem(file string) string {
	name, _, _ := strings.Cut(path.Base(file), ".")
	return strings.ToLower(name)
}

// language returns what stands before a file's extension, as ".de" does in a.de.md.
func language(file string) string { return path.Ext(strings.TrimSuffix(file, path.Ext(file))) }

// folders yields those above a file, nearest first: the last two are "." and "".
func folders(file string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for file != "." {
			if file = path.Dir(file); !yield(file) {
				return
			}
		}
		yield("")
	}
}
