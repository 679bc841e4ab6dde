package lexical

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/digest"
)

// filesIn lists the segments in dir's store, oldest first, and then its head.
func filesIn(t *testing.T, dir string) (paths []string) {
	t.Helper()
	st := open(t, dir).store
	data, err := st.readHead()
	check(t, err)
	h, err := decodeHead(data)
	check(t, err)
	for _, l := range h.Segments {
		paths = append(paths, st.path(l.Name))
	}
	return append(paths, st.path(headName))
}

// orchard fills a store with two segments, and returns an adapter that has read it.
func orchard(t *testing.T, dir string) *lexical {
	t.Helper()
	l := open(t, dir)
	put(t, l, 1, "apple pie", "apple tart", "pear")
	check(t, l.Apply(t.Context(), adapter.Batch{
		Stamp: stamp(2), More: true,
		Delete: []digest.Digest{id("apple pie")},
		Put:    []adapter.Chunk{passage("apple juice", "staff")},
	}))
	expect(t, l, stamp(2), "apple", 2)
	return l
}

// flip inverts, in place, the byte at a fraction of a file's length.
func flip(path string, fraction float64) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	data[int(fraction*float64(len(data)-1))] ^= 0xff
	return os.WriteFile(path, data, 0o600)
}

// unnoticed makes a change that leaves the modification time as it was.
func unnoticed(path string, change func() error) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	return errors.Join(change(), os.Chtimes(path, time.Time{}, info.ModTime()))
}

func TestDamageIsReportedAndDropped(t *testing.T) {
	for name, damage := range map[string]func(path string) error{
		"deleted":   os.Remove,
		"emptied":   func(path string) error { return os.Truncate(path, 0) },
		"truncated": func(path string) error { return os.Truncate(path, 100) },
		"extended":  func(path string) error { return os.Truncate(path, 1<<20) },
		"corrupted": func(path string) error { return flip(path, 0.5) },
		"a folder":  func(path string) error { return errors.Join(os.Remove(path), os.Mkdir(path, 0o700)) },
	} {
		for i, file := range []string{"first segment", "second segment", headName} {
			t.Run(name+"/"+file, func(t *testing.T) {
				dir := t.TempDir()
				warm := orchard(t, dir)
				check(t, damage(filesIn(t, dir)[i]))
				for _, l := range []*lexical{warm, open(t, dir)} {
					_, searching := l.Search(t.Context(), asStaff("apple"))
					_, _, counting := inventory(l, adapter.Selection{})
					for _, err := range []error{searching, counting, l.Apply(t.Context(), batchOf(3, "plum"))} {
						if !errors.Is(err, adapter.ErrDamaged) {
							t.Errorf("err = %v, want damage", err)
						}
					}
				}
				check(t, warm.Drop(t.Context()))
				expect(t, warm, adapter.Stamp{}, "apple", 0)
				put(t, warm, 1, "apple")
				expect(t, warm, stamp(1), "apple", 1)
			})
		}
	}
}

func TestRotAnywhereInSegmentIsFound(t *testing.T) {
	dir := t.TempDir()
	warm := orchard(t, dir)
	path := filesIn(t, dir)[0]
	info, err := os.Stat(path)
	check(t, err)
	for offset := int64(0); offset < info.Size(); offset++ {
		rot := func() error { return flip(path, (float64(offset)+0.5)/float64(info.Size()-1)) }
		check(t, unnoticed(path, rot))
		cold := open(t, dir)
		_, searching := cold.Search(t.Context(), asStaff("apple"))
		_, _, listing := inventory(warm, everything)
		if !errors.Is(searching, adapter.ErrDamaged) || !errors.Is(listing, adapter.ErrDamaged) {
			t.Fatalf("byte %d: search gave %v, and inventory %v", offset, searching, listing)
		}
		check(t, errors.Join(cold.Close(), unnoticed(path, rot)))
	}
	expect(t, open(t, dir), stamp(2), "apple", 2)
}

func TestMergeDoesNotHideRot(t *testing.T) {
	dir := t.TempDir()
	l := orchard(t, dir)
	path := filesIn(t, dir)[0]
	data, err := os.ReadFile(path)
	check(t, err)
	pear, plum := id("pear"), id("plum")
	check(t, unnoticed(path, func() error { return os.WriteFile(path, bytes.Replace(data, pear[:], plum[:], 1), 0o600) }))
	for i := 3; i < 50 && err == nil; i++ {
		err = l.Apply(t.Context(), batchOf(i, fmt.Sprint("fig ", i)))
	}
	if !errors.Is(err, adapter.ErrDamaged) {
		t.Errorf("err = %v, want damage", err)
	}
}

func TestSegmentCutShortWhileMapped(t *testing.T) {
	dir := t.TempDir()
	l := orchard(t, dir)
	_, err := l.Inventory(t.Context(), everything, func(adapter.Entry) error { return os.Truncate(filesIn(t, dir)[1], 0) })
	if !errors.Is(err, adapter.ErrDamaged) {
		t.Errorf("err = %v, want damage", err)
	}
}

func TestStoreDeletedOrRestored(t *testing.T) {
	dir, backup := filepath.Join(t.TempDir(), "home"), t.TempDir()
	l := orchard(t, dir)
	check(t, os.CopyFS(backup, os.DirFS(dir)))
	check(t, l.Apply(t.Context(), adapter.Batch{Stamp: stamp(3), Delete: []digest.Digest{id("apple tart")}}))
	expect(t, l, stamp(3), "apple", 1)

	check(t, errors.Join(os.RemoveAll(dir), os.CopyFS(dir, os.DirFS(backup))))
	expect(t, l, stamp(2), "apple", 2)
	put(t, l, 3, "apple core")
	expect(t, l, stamp(3), "apple", 3)

	check(t, os.RemoveAll(dir))
	expect(t, l, adapter.Stamp{}, "apple", 0)
}

func signedHead(body string) []byte { return []byte(digest.Of([]byte(body)).String() + "\n" + body) }

func TestNewerFormatIsRefusedByName(t *testing.T) {
	l := orchard(t, t.TempDir())
	check(t, os.WriteFile(l.store.path(headName), signedHead(`{"format":"cambium-lexical/v2","segments":7}`), 0o600))
	_, err := l.Search(t.Context(), asStaff("apple"))
	if err == nil || errors.Is(err, adapter.ErrDamaged) || !strings.Contains(err.Error(), "cambium-lexical/v2") {
		t.Errorf("err = %v", err)
	}
}

func FuzzDecodeHead(f *testing.F) {
	f.Add(`{"format":"cambium-lexical/v1","segments":[{"name":"a.zap","size":1,"modified":"2","crc":3,"deleted":"AA=="},{}]}`)
	f.Add(`{"format":"cambium-lexical/v1","segments":3}`)
	f.Add(`null`)
	f.Fuzz(func(t *testing.T, body string) {
		h, err := decodeHead(signedHead(body))
		if err != nil {
			return
		}
		data, err := h.encode()
		check(t, err)
		again, err := decodeHead(data)
		check(t, err)
		same := func(a, b listed) bool { return a.file == b.file && bytes.Equal(a.Deleted, b.Deleted) }
		if h.Stamp != again.Stamp || !slices.EqualFunc(h.Segments, again.Segments, same) {
			t.Errorf("%+v came back as %+v", h, again)
		}
	})
}
