//go:build linux

package faults

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/manifest"
)

// irreplaceable are the files whose damage is reported. All others are rebuilt.
var irreplaceable = []string{"journal.db", "key.pem", "state.json"}

// files lists the state folder's files.
func (w *world) files() (names []string) {
	w.ok(fs.WalkDir(os.DirFS(w.state), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	}))
	return names
}

// harms returns ways to damage a file of this size in place, by name.
func harms(file string, size int64) map[string]func(path string) error {
	all := map[string]func(string) error{"delete": os.Remove}
	change := func(at, n int64, with func(byte) byte) func(string) error {
		return func(path string) error {
			f, err := os.OpenFile(path, os.O_RDWR, 0)
			if err != nil {
				return err
			}
			data := make([]byte, min(n, size-at))
			_, readErr := f.ReadAt(data, at)
			for i := range data {
				data[i] = with(data[i])
			}
			_, err = f.WriteAt(data, at)
			return errors.Join(readErr, err, f.Close())
		}
	}
	if size == 0 {
		return all
	}
	flip := func(b byte) byte { return b ^ 1 }
	for _, at := range []int64{0, size / 4, size / 2, size * 3 / 4, size - 1} {
		all[fmt.Sprint("cut at ", at)] = func(path string) error { return os.Truncate(path, at) }
		all[fmt.Sprint("flip ", at)] = change(at, 1, flip)
		all[fmt.Sprint("zero from ", at)] = change(at, 4096, func(byte) byte { return 0 })
	}
	// Package store tries each field of each page. Here are the two meta pages, and the
	// overflow count of the pages after them, which hold the root and the freelist.
	for page := int64(0); filepath.Ext(file) == ".db" && page < min(size/4096, 12); page++ {
		at := page*4096 + 15
		if page < 2 {
			at = page*4096 + 32
		}
		all[fmt.Sprint("flip in page ", page)] = change(at, 1, flip)
	}
	return all
}

// endures checks the state after harm has been done to it, in a process that was
// open meanwhile or in none. Only harm to the file named reported may end in an error.
func (w *world) endures(open bool, reported string, harm func()) (failed bool) {
	w.Helper()
	var harmed []byte
	do := func() {
		harm()
		harmed, _ = os.ReadFile(filepath.Join(w.state, reported))
	}
	var errs []error
	if open {
		w.ok(w.with(after, func(r *retrieve.Retriever) error {
			_, err := w.question(r, after)
			do()
			_, asked := w.question(r, after)
			errs = append(errs, asked, w.resync(r, after))
			return err
		}))
	} else {
		do()
		for _, e := range []edition{after, before} {
			errs = append(errs, w.with(e, func(r *retrieve.Retriever) error {
				_, err := w.question(r, e)
				return err
			}))
		}
	}
	// The first of these has nothing to send, and must notice the harm all the same.
	errs = append(errs, w.with(after, func(r *retrieve.Retriever) error { return w.resync(r, after) }))
	last := w.with(before, func(r *retrieve.Retriever) error { return w.resync(r, before) })
	for _, err := range append(errs, last) {
		_, refused := errors.AsType[*retrieve.InputError](err) // state.json may now name another format or corpus
		if err != nil && (reported == "" || !errors.Is(err, retrieve.ErrDamaged) && !refused || !strings.Contains(err.Error(), w.state) || last == nil) {
			w.Errorf("%v (and then: %v)", err, last)
		}
	}
	if now, _ := os.ReadFile(filepath.Join(w.state, reported)); last != nil && !bytes.Equal(now, harmed) {
		w.Errorf("%s was written to", reported)
	}
	return last != nil
}

func TestDamageToEachFile(t *testing.T) {
	t.Parallel()
	start := syncedWorld(t, before, after)
	var key []byte
	start.ok(start.with(after, func(r *retrieve.Retriever) error { key = r.PublicKey(); return nil }))
	files := start.files()
	for _, name := range append(irreplaceable, "cache.db", "journal.db.tick") {
		if !slices.Contains(files, name) {
			t.Fatalf("%s is not among %v", name, files)
		}
	}
	for i, file := range files {
		info, err := os.Stat(filepath.Join(start.state, file))
		start.ok(err)
		reported := ""
		if slices.Contains(irreplaceable, file) {
			reported = file
		}
		for how, harm := range harms(file, info.Size()) {
			for _, open := range []bool{false, true} {
				if always := how == "delete" && !open && reported != ""; !always && !sampled(9, i, how, open) {
					continue
				}
				if open && isShard(file) {
					continue // it may be replaced meanwhile, so TestDamageToShardsInUse has these
				}
				t.Run(fmt.Sprintf("%s/%s/open=%v", filepath.Base(file), how, open), func(t *testing.T) {
					t.Parallel()
					w := start.clone(t)
					if w.endures(open, reported, func() { w.ok(harm(filepath.Join(w.state, file))) }) {
						return
					}
					if reported != "" && (how == "delete" || how == "cut at 0") {
						t.Error("it was not reported")
					}
					w.ok(w.with(before, func(r *retrieve.Retriever) error {
						if answers, err := w.question(r, before); err != nil || !bytes.Equal(r.PublicKey(), key) || start.issued[position{answers[0].Stream, "alice", 1}].IsZero() {
							t.Errorf("the key or the stream was replaced: %v", err)
						}
						return nil
					}))
				})
			}
		}
	}
}

func isShard(file string) bool { return filepath.Dir(file) == "cache" }

func TestDamageToShardsInUse(t *testing.T) {
	t.Parallel()
	start := syncedWorld(t, before, after)
	for _, how := range []string{"delete", "cut at 0", "flip 0"} {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			w, harmed := start.clone(t), 0
			w.endures(true, "", func() {
				for _, file := range w.files() {
					path := filepath.Join(w.state, file)
					if info, err := os.Stat(path); err == nil && isShard(file) && info.Size() > 0 {
						harmed++
						w.ok(harms(file, info.Size())[how](path))
					}
				}
			})
			if harmed == 0 {
				t.Error("there are no shards")
			}
		})
	}
}

func TestOldFilesRestored(t *testing.T) {
	t.Parallel()
	old := syncedWorld(t, before)
	start := old.clone(t)
	start.converges(after)
	restore := func(w *world, names string) {
		for name := range strings.SplitSeq(names, " ") {
			from, to := filepath.Join(old.state, name), filepath.Join(w.state, name)
			if data, err := os.ReadFile(from); err == nil {
				w.ok(os.WriteFile(to, data, 0o600))
			} else {
				w.ok(os.RemoveAll(to), os.CopyFS(to, os.DirFS(from)))
			}
		}
	}
	for _, names := range []string{"index", "cache.db", "cache", "cache cache.db cache.db.tick", "cache cache.db cache.db.tick index", "cache.db.tick journal.db.tick", "journal.db"} {
		for _, open := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s/open=%v", names, open), func(t *testing.T) {
				t.Parallel()
				w, reported := start.clone(t), ""
				if names == "journal.db" {
					reported = names
				}
				if failed := w.endures(open, reported, func() { restore(w, names) }); failed != (reported != "") {
					t.Errorf("reported: %v", failed)
				}
			})
		}
	}

	// Nothing in the folder can show this to a new process. A consumer's hash link does.
	t.Run("everything", func(t *testing.T) {
		w := start.clone(t)
		var held *manifest.Manifest
		w.ok(w.with(after, func(r *retrieve.Retriever) (err error) {
			held, err = r.As("alice").Manifest(t.Context())
			restore(w, "journal.db journal.db.tick cache cache.db cache.db.tick index")
			if _, err := r.Sync(t.Context()); !errors.Is(err, retrieve.ErrDamaged) {
				t.Errorf("a running process got %v", err)
			}
			return err
		}))
		later := edition{before.Dir, today.AddDate(0, 0, 1)}
		w.ok(w.with(later, func(r *retrieve.Retriever) error {
			f, err := r.As("alice").Feed(t.Context(), 2)
			w.ok(err)
			if _, err := f.Apply(held); err == nil || f.Watermark != 2 {
				t.Errorf("a feed from the other watermark %d applies", f.Watermark)
			}
			return nil
		}))
	})
}

func TestTheClockMovesBothWays(t *testing.T) {
	t.Parallel()
	w := syncedWorld(t, after)
	for _, days := range []int{2, 0, -400, 3650, 1} {
		e := edition{after.Dir, today.AddDate(0, 0, days)}
		for _, a := range w.holds(e) {
			if a.SnapshotStatus == envelope.Current || !slices.Contains(a.Reasons, envelope.ReadBackExpired) {
				t.Errorf("on day %d %s is %s %v", days, a.Principal, a.SnapshotStatus, a.Reasons)
			}
		}
		w.converges(e)
	}
}

// At each step of a sync in turn, the workspace goes back to the edition before.
func TestEditsDuringASync(t *testing.T) {
	t.Parallel()
	for _, s := range scenarios[:2] {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			start := s.prepare(t)
			for n, edited := 1, true; edited; n++ {
				if !sampled(2, s.name, n) {
					continue
				}
				w, live := start.clone(t), edition{t.TempDir(), today}
				w.ok(live.write(true))
				var mu sync.Mutex // the Host is called from many goroutines
				steps, syncing := 0, false
				edited = false
				r, err := retrieve.Open(t.Context(), live.Dir, stepping(live, w.state, func() {
					mu.Lock()
					defer mu.Unlock()
					if !syncing {
						return
					}
					if steps++; steps == n {
						edited = true
						err := errors.Join(os.Remove(filepath.Join(live.Dir, "hr/moved.md")), os.Remove(filepath.Join(live.Dir, "handbook/added.md")))
						if err = errors.Join(err, writeFiles(live.Dir, pages(false))); err != nil {
							t.Error(err)
						}
					}
				}))
				w.ok(err)
				syncing = true
				_, err = r.Sync(t.Context())
				if syncing = false; edited {
					_, asked := w.question(r, before)
					w.ok(err, asked, w.resync(r, before))
				}
				if w.ok(err, r.Close()); t.Failed() {
					t.Fatalf("after an edit at step %d", n)
				}
			}
		})
	}
}
