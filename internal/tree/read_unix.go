//go:build unix

package tree

import (
	"io/fs"
	"path"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// ReadFile implements [Tree].
func (d Dir) ReadFile(name string, limit int64) ([]byte, Stamp, error) {
	c := cursor{root: d}
	defer c.close()
	return c.ReadFile(name, limit)
}

// Cursor returns a reader for one goroutine, which is quicker than t at many
// files in order of their paths. The bytes of one read last only until the next.
func Cursor(t Tree) (r Reader, done func()) {
	if d, live := t.(Dir); live {
		c := &cursor{root: d}
		return c, c.close
	}
	return t, func() {}
}

// A cursor keeps its last folder open, and its last buffer.
type cursor struct {
	root   Dir
	dir    string // "" if none is open
	folder int
	buffer []byte
}

func (c *cursor) close() {
	if c.dir != "" {
		_ = unix.Close(c.folder)
		c.dir = ""
	}
}

func (c *cursor) open(name string) (fd int, err error) {
	if !valid(name) {
		return -1, fs.ErrInvalid
	}
	if dir := path.Dir(name); dir != c.dir {
		c.close()
		if c.folder, err = c.root.openFolder(dir); err != nil {
			return -1, err
		}
		c.dir = dir
	}
	return openAt(c.folder, path.Base(name), 0)
}

func (c *cursor) ReadFile(name string, limit int64) (data []byte, s Stamp, err error) {
	fd, err := c.open(name)
	if err == nil {
		data, s, err = c.readAll(fd, limit)
		_ = unix.Close(fd)
	}
	if err != nil {
		return nil, s, &fs.PathError{Op: "read", Path: name, Err: err}
	}
	return data, s, nil
}

func (c *cursor) readAll(fd int, limit int64) ([]byte, Stamp, error) {
	var st unix.Stat_t
	if err := unix.Fstat(fd, &st); err != nil {
		return nil, 0, err
	}
	s := stamp(&st, time.Now())
	if st.Mode&unix.S_IFMT != unix.S_IFREG {
		return nil, s, ErrIrregular
	}
	if st.Size > limit {
		return nil, s, &TooLargeError{limit}
	}
	// A file that grows meanwhile is cut at its old size, and gets a new stamp.
	c.buffer = slices.Grow(c.buffer[:0], int(st.Size))
	data := c.buffer[:st.Size]
	for at := 0; at < len(data); {
		n, err := retry(func() (int, error) { return unix.Read(fd, data[at:]) })
		if n <= 0 {
			return data[:at], 0, err
		}
		at += n
	}
	return data, s, nil
}
