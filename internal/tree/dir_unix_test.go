//go:build unix

package tree

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// sample holds one of everything. Only the files that say "inside" may be read.
func sample(t testing.TB) Dir {
	outer := t.TempDir()
	in := func(name string) string { return filepath.Join(outer, "root", name) }
	err := errors.Join(
		os.MkdirAll(in("folder"), 0o700),
		os.WriteFile(in("../secret"), []byte("outside"), 0o600),
		os.WriteFile(in("page"), []byte("inside"), 0o600),
		os.Link(in("page"), in("folder/twin")),
		os.Symlink("page", in("to-page")),
		os.Symlink("folder", in("to-folder")),
		os.Symlink("../secret", in("to-secret")),
		os.Symlink("..", in("up")),
		unix.Mkfifo(in("pipe"), 0o600),
	)
	if err != nil {
		t.Fatal(err)
	}
	return Dir(in("."))
}

func TestReadFile(t *testing.T) {
	d := sample(t)
	cursor, done := Cursor(d)
	defer done()
	wants := map[string]error{
		"page": nil, "folder/twin": nil, "missing": fs.ErrNotExist, "page/below": fs.ErrNotExist, "pipe/below": fs.ErrNotExist,
		"to-page": ErrIrregular, "to-secret": ErrIrregular, "pipe": ErrIrregular, "folder": ErrIrregular,
		"to-folder/twin": fs.ErrNotExist, "up/secret": fs.ErrNotExist,
		"../secret": fs.ErrInvalid, "folder/../page": fs.ErrInvalid, "/page": fs.ErrInvalid, "": fs.ErrInvalid,
	}
	for _, r := range []Reader{d, cursor} {
		for before := range wants { // wherever that leaves the cursor
			for name, want := range wants {
				_, _, _ = r.ReadFile(before, 6)
				if data, _, err := r.ReadFile(name, 6); !errors.Is(err, want) || (string(data) == "inside") != (want == nil) {
					t.Errorf("%T: %q after %q: got %q and %v, want %v", r, name, before, data, err, want)
				}
			}
		}
	}
	_, _, err := d.ReadFile("page", 5)
	if _, ok := errors.AsType[*TooLargeError](err); !ok {
		t.Errorf("past the limit: %v", err)
	}
}

func TestReadDirAgreesWithStat(t *testing.T) {
	d := sample(t)
	entries, err := d.ReadDir(".")
	kinds := map[string]Kind{}
	for _, listed := range entries {
		kinds[listed.Name] = listed.Kind
		if e, err := d.Stat(listed.Name); err != nil || e.Kind != listed.Kind || e.Linked != (e.Name == "page") {
			t.Errorf("listed as %+v, but %+v, %v", listed, e, err)
		}
	}
	want := map[string]Kind{"page": File, "folder": Folder, "to-page": Other, "to-folder": Other, "to-secret": Other, "up": Other, "pipe": Other}
	if err != nil || !maps.Equal(kinds, want) {
		t.Error(kinds, err)
	}
	for _, name := range []string{"to-folder", "up", "..", "pipe"} {
		if entries, err := d.ReadDir(name); err == nil {
			t.Errorf("%s lists %v", name, entries)
		}
	}
	if e, err := d.Stat(".."); err == nil {
		t.Errorf("the root's parent is %+v", e)
	}
}

func TestAFolderWhoseNameIsNotUTF8CanBeListed(t *testing.T) {
	d := sample(t)
	if err := os.Rename(filepath.Join(string(d), "folder"), filepath.Join(string(d), "caf\xe9")); err != nil {
		t.Skip("this filesystem refuses the name:", err)
	}
	if entries, err := d.ReadDir("caf\xe9"); len(entries) != 1 {
		t.Error(entries, err)
	}
}

func TestStampsTrustOnlySettledFiles(t *testing.T) {
	changed := time.Unix(1_800_000_000, 0)
	st := unix.Stat_t{Ino: 7, Size: 6, Ctim: unix.NsecToTimespec(changed.UnixNano())}
	later := changed.Add(time.Hour)
	settled := stamp(&st, later)
	if !settled.Same(stamp(&st, later.Add(time.Hour))) {
		t.Error("a settled file's stamp changes with the clock")
	}
	for _, now := range []time.Time{changed, changed.Add(time.Second), changed.Add(-time.Hour)} {
		if s := stamp(&st, now); s.Same(s) {
			t.Errorf("trusted %v after a change", now.Sub(changed))
		}
	}
	edited, replaced := st, st
	edited.Ctim.Nsec++
	replaced.Ino++
	if settled.Same(stamp(&edited, later)) || settled.Same(stamp(&replaced, later)) {
		t.Error("a change that keeps the size and modification time does not show")
	}
}

func FuzzPathsStayInside(f *testing.F) {
	d := sample(f)
	for _, seed := range []string{"page", "folder/twin", "up/secret", "../secret", "folder/.\xff./page", "page\x00"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		if data, _, err := d.ReadFile(name, 100); (err == nil) != (name == "page" || name == "folder/twin") {
			t.Errorf("%q: %q, %v", name, data, err)
		}
	})
}
