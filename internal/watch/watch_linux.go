package watch

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"path"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cambium-retrieve/retrieve/internal/tree"
)

const mask = unix.IN_MODIFY | unix.IN_CLOSE_WRITE | unix.IN_ATTRIB | unix.IN_CREATE | unix.IN_DELETE |
	unix.IN_MOVE | unix.IN_MOVE_SELF | unix.IN_DELETE_SELF | unix.IN_ONLYDIR

// trustFor bounds how long a change that raises no event here can go unseen: a
// write through a memory map or a new hard link, or a mount over a folder.
const trustFor = 5 * time.Minute

// A Watcher is safe for concurrent use. A nil Watcher knows nothing.
type Watcher struct {
	root string

	mu      sync.Mutex
	fd      int // -1 once it has given up
	folders map[int32]string
	seen    os.FileInfo // the root, which a deploy may swap for another folder
	listed  time.Time   // when the caller was last told to list every folder
	buf     []byte
}

// New returns a watcher of the folder at root. It watches nothing until told to.
func New(root string) *Watcher {
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		return nil
	}
	return &Watcher{root: root, fd: fd, folders: map[int32]string{}, buf: make([]byte, 64<<10)}
}

// Add watches one folder. Call it before listing the folder.
func (w *Watcher) Add(dir string) {
	if w == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.fd < 0 {
		return
	}
	name := filepath.Join(w.root, dir)
	var fs unix.Statfs_t
	wd, err := unix.InotifyAddWatch(w.fd, name, mask)
	if err == nil {
		err = unix.Statfs(name, &fs)
	}
	switch {
	case errors.Is(err, unix.ENOENT), errors.Is(err, unix.ENOTDIR), errors.Is(err, unix.EACCES):
		// Listing it will fail too, and its parent reports when that changes.
	case err != nil || !tree.Local(&fs):
		w.stop()
	default:
		w.folders[int32(wd)] = dir
	}
}

// Drain returns the events since the last call. If complete is false, some may be
// missing, and the caller must list and Add every folder again.
func (w *Watcher) Drain() (events []Event, complete bool) {
	if w == nil {
		return nil, false
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.fd < 0 {
		return nil, false
	}
	root, err := os.Stat(w.root)
	complete = err == nil && os.SameFile(root, w.seen) && time.Since(w.listed) < trustFor
	if w.seen = root; !complete {
		w.listed = time.Now()
	}
	for {
		n, err := unix.Read(w.fd, w.buf)
		if err != nil {
			return events, complete && errors.Is(err, unix.EAGAIN)
		}
		for rest := w.buf[:n]; len(rest) > 0; {
			wd, what := int32(binary.NativeEndian.Uint32(rest)), binary.NativeEndian.Uint32(rest[4:])
			end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(rest[12:])
			name := bytes.TrimRight(rest[unix.SizeofInotifyEvent:end], "\x00")
			rest = rest[end:]

			dir, known := w.folders[wd]
			if known && len(name) > 0 {
				events = append(events, Event{path.Join(dir, string(name)), what&unix.IN_ISDIR != 0})
				continue
			}
			complete = false // the queue overflowed, or a watched folder itself changed
			if what&unix.IN_IGNORED != 0 {
				delete(w.folders, wd)
			}
		}
	}
}

// Close releases the kernel's watches.
func (w *Watcher) Close() {
	if w != nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.stop()
	}
}

func (w *Watcher) stop() {
	if w.fd >= 0 {
		_ = unix.Close(w.fd)
		w.fd = -1
	}
}
