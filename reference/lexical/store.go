package lexical

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/gofrs/flock"

	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/digest"
)

// A store is the folder of one index:
//
//	head           names the present generation and lists its files
//	GENERATION/    a Bleve index: root.bolt and its segments
//
// Bleve locks readers out while it writes, and cannot tell a damaged index from
// an older one. So a generation never changes once the head names it. A write
// goes to a new one, made of hard links to the segments of the last, and counts
// from the moment that the head is replaced.
type store string

const (
	headName   = "head"
	rootName   = "root.bolt"
	headFormat = "cambium-lexical/v1"
)

// A head is stored as the digest of its JSON, a newline, and that JSON.
type head struct {
	Format     string `json:"format"`
	Generation string `json:"generation"` // empty before the first write
	Root       file   `json:"root"`
	Segments   []file `json:"segments"`
}

// A file is a member of a generation, as its writer left it.
type file struct {
	Name     string `json:"name"`
	Size     int64  `json:"size"`
	Modified int64  `json:"modified,string"` // in Unix nanoseconds
	CRC      uint32 `json:"crc"`
}

func (h head) encode() ([]byte, error) {
	h.Format = headFormat
	body, err := json.Marshal(h)
	return slices.Concat([]byte(digest.Of(body).String()+"\n"), body), err
}

func decodeHead(data []byte) (head, error) {
	var h head
	sum, body, _ := bytes.Cut(data, []byte("\n"))
	if string(sum) != digest.Of(body).String() {
		return head{}, damaged("its head fails its checksum")
	}
	err := json.Unmarshal(body, &h)
	if h.Format != headFormat && h.Format != "" {
		return head{}, fmt.Errorf("the lexical index has the format %q, and this release reads %q: upgrade, or delete the index", h.Format, headFormat)
	}
	if err != nil || h.Format == "" {
		return head{}, damaged("its head is malformed")
	}
	return h, nil
}

func (s store) path(names ...string) string {
	return filepath.Join(string(s), filepath.Join(names...))
}

// readHead returns the head as stored, or nil if there is no store.
func (s store) readHead() ([]byte, error) {
	data, err := os.ReadFile(s.path(headName))
	if errors.Is(err, fs.ErrNotExist) && len(s.generations()) == 0 {
		return nil, nil
	}
	return data, missing(err)
}

func (s store) generations() []string {
	entries, _ := os.ReadDir(string(s)) // no folder, no generations
	var names []string
	for _, entry := range entries {
		if entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names
}

// publish replaces the head, atomically and durably.
func (s store) publish(h head) error {
	data, err := h.encode()
	if err != nil {
		return err
	}
	next := s.path(headName + ".next")
	f, err := os.OpenFile(next, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := os.Rename(next, s.path(headName)); err != nil {
		return err
	}
	return syncDir(string(s))
}

// fork makes a new generation with the content of h's, and returns its name.
func (s store) fork(h head) (string, error) {
	dir, err := os.MkdirTemp(string(s), "")
	if err != nil || h.Generation == "" {
		return filepath.Base(dir), err
	}
	root, err := s.readRoot(h)
	if err != nil {
		return "", err
	}
	for _, f := range h.Segments {
		if err := os.Link(s.path(h.Generation, f.Name), filepath.Join(dir, f.Name)); err != nil {
			return "", missing(err)
		}
	}
	return filepath.Base(dir), os.WriteFile(filepath.Join(dir, rootName), root, 0o600)
}

// readRoot returns the verified content of h's root.bolt.
func (s store) readRoot(h head) ([]byte, error) {
	root, err := os.ReadFile(s.path(h.Generation, rootName))
	if err != nil {
		return nil, missing(err)
	}
	return root, h.Root.verify(bytes.NewReader(root))
}

// sweep deletes every generation that the head does not name. What it cannot
// delete, or a reader is just opening, is left for the next sweep.
func (s store) sweep() {
	data, _ := s.readHead()
	h, err := decodeHead(data)
	if err != nil {
		return
	}
	for _, name := range s.generations() {
		if name == h.Generation {
			continue
		}
		lock := flock.New(s.path(name, rootName))
		if free, err := lock.TryLock(); free || err != nil {
			_ = os.Remove(lock.Path()) // first, so that no reader starts on the rest
			_ = lock.Close()
			_ = os.RemoveAll(s.path(name))
		}
	}
}

// seal describes a newly written file. It backdates the file, so that any later
// write shows in its modification time, however coarse the clock.
func seal(path string) (file, error) {
	if err := os.Chtimes(path, time.Time{}, time.Now().Add(-time.Minute)); err != nil {
		return file{}, err
	}
	f, err := os.Open(path)
	if err != nil {
		return file{}, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return file{}, err
	}
	crc, err := checksum(f)
	return file{Name: info.Name(), Size: info.Size(), Modified: info.ModTime().UnixNano(), CRC: crc}, err
}

// looksSealed reports whether nothing has written to f since it was sealed.
func (f file) looksSealed(info fs.FileInfo) bool {
	return info.Size() == f.Size && info.ModTime().UnixNano() == f.Modified
}

func (f file) verify(content io.Reader) error {
	crc, err := checksum(content)
	if err == nil && crc != f.CRC {
		return damaged("%s fails its checksum", f.Name)
	}
	return missing(err)
}

func (f file) verifyIn(dir string) error {
	content, err := os.Open(filepath.Join(dir, f.Name))
	if err != nil {
		return missing(err)
	}
	defer content.Close()
	return f.verify(content)
}

func checksum(r io.Reader) (uint32, error) {
	h := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	_, err := io.Copy(h, r)
	return h.Sum32(), err
}

func syncDir(path string) error {
	if runtime.GOOS == "windows" { // which cannot
		return nil
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s", adapter.ErrDamaged, fmt.Sprintf(format, args...))
}

// missing reports the loss of a file as damage. Other errors, such as a denied
// permission, say nothing about the store.
func missing(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.EISDIR) || errors.Is(err, syscall.ENOTDIR) {
		return damaged("%v", err)
	}
	return err
}

// guard runs f, which reads mapped files. Bleve trusts their bytes, and one cut
// short raises SIGBUS, so a panic or fault is reported as damage.
func guard(f func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = damaged("%v", cause)
		}
	}()
	return f()
}
