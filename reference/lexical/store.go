package lexical

import (
	"bytes"
	"crypto/rand"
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
	"strings"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/digest"
)

// A store is the folder of one index:
//
//	head        its stamp, its segments, and the chunks deleted from each
//	NAME.zap    a Bleve segment, which never changes
//
// A write adds segments, and counts from the moment that the head is replaced.
// Bleve's own index over such segments would lock readers out while it writes,
// open every segment for each write, and pass damage off as an older state.
type store string

const (
	headName      = "head"
	headFormat    = "cambium-lexical/v1"
	segmentSuffix = ".zap"
)

// A head is stored as the digest of its JSON, a newline, and that JSON.
type head struct {
	Format   string        `json:"format"`
	Stamp    adapter.Stamp `json:"stamp"`
	Segments []listed      `json:"segments"`
}

// listed is a segment in a head.
type listed struct {
	file
	Deleted []byte `json:"deleted,omitempty"` // a Roaring bitmap
}

// A file is a segment as its writer left it.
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

func (s store) path(name string) string { return filepath.Join(string(s), name) }

// readHead returns the head as stored, or nil if there is no store.
func (s store) readHead() ([]byte, error) {
	data, err := os.ReadFile(s.path(headName))
	if errors.Is(err, fs.ErrNotExist) && len(s.segments()) == 0 {
		return nil, nil
	}
	return data, missing(err)
}

// segments lists the segments' files, whether or not the head names them.
func (s store) segments() []string {
	entries, _ := os.ReadDir(string(s)) // no folder, no segments
	var names []string
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), segmentSuffix) {
			names = append(names, entry.Name())
		}
	}
	return names
}

// create makes an empty store. A segment without a head would look like damage.
func (s store) create() error {
	if err := os.MkdirAll(string(s), 0o700); err != nil {
		return err
	}
	return errors.Join(s.publish(head{}), syncDir(filepath.Dir(string(s))))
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

// sweep deletes every segment that the head does not name. What it cannot delete
// is left for the next sweep.
func (s store) sweep() {
	data, _ := s.readHead()
	h, err := decodeHead(data)
	if err != nil {
		return
	}
	named := map[string]bool{}
	for _, l := range h.Segments {
		named[l.Name] = true
	}
	for _, name := range s.segments() {
		if !named[name] {
			_ = os.Remove(s.path(name))
		}
	}
}

// write has save make a durable segment under a new name, and seals it. It
// backdates the file, so that any later write shows in its modification time,
// however coarse the clock.
func (s store) write(save func(path string) error) (file, error) {
	path := s.path(rand.Text() + segmentSuffix)
	if err := save(path); err != nil {
		return file{}, err
	}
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

func (f file) verifyAt(path string) error {
	content, err := os.Open(path)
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
