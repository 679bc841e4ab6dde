// Package tree reads a workspace's files. It never writes, never follows a
// symbolic link, and never waits on a file that is not a regular one.
package tree

import (
	"errors"
	"fmt"
)

// A Tree is a workspace's files: a live folder, or a Git revision. Paths are
// relative and use slashes; the root is ".". What is missing gives an error that
// is [io/fs.ErrNotExist]. A Tree is safe for concurrent use.
type Tree interface {
	// ReadDir lists a folder, in any order.
	ReadDir(dir string) ([]Entry, error)
	// Stat describes one path.
	Stat(path string) (Entry, error)
	Reader
}

// A Reader reads files.
type Reader interface {
	// ReadFile returns a regular file's bytes, and its stamp from before the read.
	// A file of more than limit bytes gives a [*TooLargeError].
	ReadFile(path string, limit int64) ([]byte, Stamp, error)
}

// An Entry describes a file or folder.
type Entry struct {
	Name  string
	Kind  Kind
	Stamp Stamp
	// Linked says that the file has another name, through which it can change
	// without any event in this folder.
	Linked bool
}

// A Kind is a type of file.
type Kind uint8

// The kinds.
const (
	Other  Kind = iota // a symbolic link, pipe, socket, device or submodule
	File               // a regular file
	Folder             // a directory
)

// A Stamp stands for a file's bytes in a cache key, and never in an identity.
// The zero Stamp says nothing, as when a file changed so lately that a further
// change might not show.
type Stamp uint64

// Same reports whether two stamps show that a file has not changed.
func (s Stamp) Same(other Stamp) bool { return s != 0 && s == other }

// ErrIrregular refuses to read a path that is not a regular file.
var ErrIrregular = errors.New("not a regular file (symbolic links are not followed)")

// A TooLargeError refuses to read a file past a limit.
type TooLargeError struct{ Limit int64 }

func (e *TooLargeError) Error() string {
	return fmt.Sprintf("larger than the limit of %d MiB", e.Limit>>20)
}

// Dir is the live folder at this path. The path itself may pass through links.
type Dir string
