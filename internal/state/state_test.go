package state

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cambium-retrieve/retrieve/internal/pemkey"
	"github.com/cambium-retrieve/retrieve/internal/problem"
	"github.com/cambium-retrieve/retrieve/internal/store"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newFolder(t testing.TB) *Folder {
	f, err := Open(t.Context(), filepath.Join(t.TempDir(), "state"), "acme", "handbook")
	must(t, err)
	return f
}

func (f *Folder) file(t testing.TB, name string) (path string, data []byte) {
	path = filepath.Join(f.Dir, name)
	data, err := os.ReadFile(path)
	must(t, err)
	return path, data
}

func refusedWith(t *testing.T, err error, words string) {
	t.Helper()
	if _, ok := errors.AsType[*problem.Input](err); !ok || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want an input error with %q", err, words)
	}
}

func TestRacingSetUpsAgree(t *testing.T) {
	for range 10 {
		dir, folders := filepath.Join(t.TempDir(), "state"), make([]*Folder, 8)
		errs := make([]error, len(folders))
		var wg sync.WaitGroup
		for i := range folders {
			wg.Go(func() { folders[i], errs[i] = Open(t.Context(), dir, "acme", "handbook") })
		}
		wg.Wait()
		must(t, errors.Join(errs...))
		for _, f := range folders {
			if _, err := f.Journal.NextIndex(); err != nil || f.Stream != folders[0].Stream {
				t.Fatal(f.Stream, err)
			}
		}
	}
}

func TestTheFolderIsPrivate(t *testing.T) {
	f := newFolder(t)
	for _, name := range []string{".", identityFile, keyFile, journalFile} {
		info, err := os.Stat(filepath.Join(f.Dir, name))
		if must(t, err); info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s is %v", name, info.Mode())
		}
	}
}

func TestOtherPeoplesFilesAreLeftAlone(t *testing.T) {
	for _, names := range [][]string{{"notes.txt"}, {keyFile}, {creating, keyFile}} {
		dir := t.TempDir()
		for _, name := range names {
			must(t, os.WriteFile(filepath.Join(dir, name), []byte("mine"), 0o600))
		}
		_, err := Open(t.Context(), dir, "acme", "handbook")
		refusedWith(t, err, "holds other files")
		if entries, _ := os.ReadDir(dir); len(entries) != len(names) {
			t.Errorf("%v became %v", names, entries)
		}
	}
}

func TestAKeyThatOutlivesItsFolderIsKept(t *testing.T) {
	for _, lost := range [][]string{{identityFile}, {identityFile, createLock}, {identityFile, journalFile}} {
		f := newFolder(t)
		_, before := f.file(t, keyFile)
		for _, name := range lost {
			must(t, os.Remove(filepath.Join(f.Dir, name)))
		}
		_, err := Open(t.Context(), f.Dir, "acme", "handbook")
		if _, after := f.file(t, keyFile); !errors.Is(err, store.ErrDamaged) || !bytes.Equal(before, after) {
			t.Errorf("without %v: %v", lost, err)
		}
	}
}

func TestAnotherCorpusIsRefused(t *testing.T) {
	_, err := Open(t.Context(), newFolder(t).Dir, "acme", "wiki")
	refusedWith(t, err, "another tenant or corpus")
}

func TestANewerFormatIsRefusedByName(t *testing.T) {
	f := newFolder(t)
	for _, newer := range []string{`{"format":"cambium-state/v2"}`, `{"stream":{"of":"another shape"},"format":"cambium-state/v2"}`} {
		must(t, os.WriteFile(filepath.Join(f.Dir, identityFile), []byte(newer), 0o600))
		_, err := Open(t.Context(), f.Dir, "acme", "handbook")
		refusedWith(t, err, `"cambium-state/v2", and this release reads "cambium-state/v1"`)
	}
}

func TestACorruptKeyIsNeverAnotherKey(t *testing.T) {
	f := newFolder(t)
	for range 2 {
		want, err := f.Key()
		must(t, err)
		path, sound := f.file(t, keyFile)
		reported := 0
		for at := range sound {
			data := slices.Clone(sound)
			data[at] ^= 1
			must(t, os.WriteFile(path, data, 0o600))
			if got, err := f.Key(); errors.Is(err, store.ErrDamaged) {
				reported++
			} else if !want.Equal(got) {
				t.Errorf("a flip in byte %d gives another key, or %v", at, err)
			}
		}
		must(t, os.WriteFile(path, pemkey.Private(want), 0o600)) // as OpenSSL would write it
		if got, err := f.Key(); !want.Equal(got) || reported < len(sound)/2 {
			t.Errorf("%v; %d flips were reported", err, reported)
		}
		must(t, f.Rotate())
	}
}

func TestAnIndexHasOneWriter(t *testing.T) {
	f := newFolder(t)
	unlock, err := f.LockIndex(t.Context(), "a")
	must(t, err)
	waiting, giveUp := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer giveUp()
	if _, err := f.LockIndex(waiting, "a"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a second writer got %v", err)
	}
	unlock()
	unlock, err = f.LockIndex(t.Context(), "a")
	must(t, err)
	unlock()
}

func TestPlace(t *testing.T) {
	home, workspace, link := t.TempDir(), t.TempDir(), filepath.Join(t.TempDir(), "link")
	t.Setenv("XDG_STATE_HOME", home)
	must(t, os.Symlink(workspace, link))
	place := func(workspace, tenant string) string {
		dir, err := Place("", workspace, tenant, "../handbook")
		must(t, err)
		return dir
	}
	if dir := place(workspace, "a"); filepath.Dir(filepath.Dir(dir)) != filepath.Join(home, "cambium-retrieve") || dir != place(link, "a") || dir == place(workspace, "b") {
		t.Error(dir, place(link, "a"), place(workspace, "b"))
	}
	_, err := Place(filepath.Join(link, "new", "state"), workspace, "a", "handbook")
	refusedWith(t, err, "inside the workspace")
}

func FuzzName(f *testing.F) {
	safe := regexp.MustCompile(`^[a-z0-9][a-z0-9-]{15,48}$`)
	for _, seed := range []string{"", "../..", "Zoë's Handbook", strings.Repeat("long ", 40)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, corpus string) {
		if name := Name(corpus, "a"); !safe.MatchString(name) || name == Name(corpus, "b") {
			t.Error(name)
		}
	})
}

func FuzzIdentity(f *testing.F) {
	folder := newFolder(f)
	path, sound := folder.file(f, identityFile)
	for _, seed := range []string{string(sound), "", "null", `{"format":"cambium-state/v9"}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		must(t, os.WriteFile(path, data, 0o600))
		opened, err := Existing(folder.Dir)
		if err == nil && (opened.Format != Format || opened.Stream.IsZero()) || err != nil && !strings.Contains(err.Error(), path) {
			t.Error(opened, err)
		}
	})
}
