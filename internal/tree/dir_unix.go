//go:build unix

package tree

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/sys/unix"
)

// racy is how long after a change a file's times might fail to show another.
// Two seconds is the coarsest clock among common filesystems.
const racy = 2 * time.Second

const always = unix.O_RDONLY | unix.O_CLOEXEC | unix.O_NONBLOCK | unix.O_NOCTTY

// openFolder walks to dir one component at a time, so that no link is followed
// even if one is swapped in meanwhile. os.Root would follow links inside the root.
func (d Dir) openFolder(dir string) (int, error) {
	if !valid(dir) {
		return -1, fs.ErrInvalid
	}
	fd, err := retry(func() (int, error) { return unix.Open(string(d), always|unix.O_DIRECTORY, 0) })
	for more := dir != "."; more && err == nil; {
		var name string
		parent := fd
		name, dir, more = strings.Cut(dir, "/")
		fd, err = openAt(parent, name, unix.O_DIRECTORY)
		_ = unix.Close(parent)
	}
	return fd, err
}

func openAt(folder int, name string, flags int) (int, error) {
	fd, err := retry(func() (int, error) { return unix.Openat(folder, name, always|unix.O_NOFOLLOW|flags, 0) })
	switch {
	case errors.Is(err, unix.ENOTDIR):
		err = fs.ErrNotExist
	case errors.Is(err, unix.ELOOP), errors.Is(err, unix.ENXIO):
		err = ErrIrregular
	}
	return fd, err
}

// valid allows names that are not UTF-8, so that a folder with one can be listed.
func valid(name string) bool { return fs.ValidPath(strings.ToValidUTF8(name, "?")) }

func retry(call func() (int, error)) (int, error) {
	for {
		if n, err := call(); !errors.Is(err, unix.EINTR) {
			return n, err
		}
	}
}

// ReadDir implements [Tree].
func (d Dir) ReadDir(dir string) ([]Entry, error) {
	fd, err := d.openFolder(dir)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: dir, Err: err}
	}
	f := os.NewFile(uintptr(fd), dir)
	defer f.Close()
	names, err := f.Readdirnames(-1)
	if err != nil {
		return nil, err
	}
	now, entries := time.Now(), make([]Entry, 0, len(names))
	for _, name := range names {
		entry, err := statAt(fd, name, now)
		if errors.Is(err, fs.ErrNotExist) {
			continue // deleted since it was listed
		}
		if err != nil {
			return nil, &fs.PathError{Op: "list", Path: dir, Err: err}
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

// Stat implements [Tree].
func (d Dir) Stat(name string) (Entry, error) {
	if !valid(name) {
		return Entry{}, &fs.PathError{Op: "stat", Path: name, Err: fs.ErrInvalid}
	}
	var entry Entry
	fd, err := d.openFolder(path.Dir(name))
	if err == nil {
		entry, err = statAt(fd, path.Base(name), time.Now())
		_ = unix.Close(fd)
	}
	if err != nil {
		return Entry{}, &fs.PathError{Op: "stat", Path: name, Err: err}
	}
	return entry, nil
}

func statAt(dir int, name string, now time.Time) (Entry, error) {
	var st unix.Stat_t
	_, err := retry(func() (int, error) { return 0, unix.Fstatat(dir, name, &st, unix.AT_SYMLINK_NOFOLLOW) })
	entry := Entry{Name: name, Stamp: stamp(&st, now)}
	switch st.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		entry.Kind, entry.Linked = File, st.Nlink > 1
	case unix.S_IFDIR:
		entry.Kind = Folder
	}
	return entry, err
}

// stamp includes the inode and its change time, which an editor cannot set, so
// it catches an edit that keeps the size and modification time.
func stamp(st *unix.Stat_t, now time.Time) Stamp {
	if st.Ctim.Nano() > now.Add(-racy).UnixNano() {
		return 0
	}
	var buf [32]byte
	for i, n := range [...]uint64{st.Ino, uint64(st.Size), uint64(st.Mtim.Nano()), uint64(st.Ctim.Nano())} {
		binary.LittleEndian.PutUint64(buf[8*i:], n)
	}
	return Stamp(xxhash.Sum64(buf[:]))
}
