//go:build !unix

package tree

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
)

// These systems show no inode change time, so every stamp is zero and every
// observation hashes every page.

func entryOf(name string, mode fs.FileMode) Entry {
	switch mode.Type() {
	case 0:
		return Entry{Name: name, Kind: File}
	case fs.ModeDir:
		return Entry{Name: name, Kind: Folder}
	}
	return Entry{Name: name}
}

// lstat refuses a path that passes through anything but real folders.
func (d Dir) lstat(name string) (string, fs.FileInfo, error) {
	local, err := filepath.Localize(name)
	if err != nil {
		return "", nil, err
	}
	local = filepath.Join(string(d), local)
	if name == "." {
		info, err := os.Stat(local)
		return local, info, err
	}
	if _, parent, err := d.lstat(path.Dir(name)); err != nil {
		return "", nil, err
	} else if parent.Mode().Type() != fs.ModeDir {
		return "", nil, fs.ErrNotExist
	}
	info, err := os.Lstat(local)
	return local, info, err
}

// Stat implements [Tree].
func (d Dir) Stat(name string) (Entry, error) {
	_, info, err := d.lstat(name)
	if err != nil {
		return Entry{}, err
	}
	return entryOf(path.Base(name), info.Mode()), nil
}

// ReadDir implements [Tree].
func (d Dir) ReadDir(dir string) ([]Entry, error) {
	local, info, err := d.lstat(dir)
	if err != nil {
		return nil, err
	}
	if info.Mode().Type() != fs.ModeDir {
		return nil, fs.ErrNotExist
	}
	listed, err := os.ReadDir(local)
	entries := make([]Entry, len(listed))
	for i, e := range listed {
		entries[i] = entryOf(e.Name(), e.Type())
	}
	return entries, err
}

// ReadFile implements [Tree].
func (d Dir) ReadFile(name string, limit int64) ([]byte, Stamp, error) {
	local, info, err := d.lstat(name)
	switch {
	case err != nil:
		return nil, 0, err
	case !info.Mode().IsRegular():
		return nil, 0, &fs.PathError{Op: "read", Path: name, Err: ErrIrregular}
	case info.Size() > limit:
		return nil, 0, &fs.PathError{Op: "read", Path: name, Err: &TooLargeError{limit}}
	}
	data, err := os.ReadFile(local)
	return data, 0, err
}

// Cursor returns a reader for one goroutine. Here that is t itself.
func Cursor(t Tree) (r Reader, done func()) { return t, func() {} }
