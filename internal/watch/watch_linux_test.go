package watch

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// A rig watches a folder that holds docs/page.md, and has drained it.
type rig struct {
	*testing.T
	*Watcher
}

func newRig(t *testing.T) rig {
	r := rig{t, New(filepath.Join(t.TempDir(), "root"))}
	t.Cleanup(r.Close)
	r.ok(os.MkdirAll(r.at("docs"), 0o700), r.write("docs/page.md"))
	if _, complete := r.Drain(); complete {
		t.Fatal("it knows everything before it watches anything")
	}
	r.Add(".")
	r.Add("docs")
	r.Add("gone")
	if r.fd < 0 {
		t.Skip("the temporary folder is not on a local filesystem")
	}
	r.drains()
	return r
}

func (r rig) at(name string) string   { return filepath.Join(r.root, name) }
func (r rig) write(name string) error { return os.WriteFile(r.at(name), []byte("text"), 0o600) }

func (r rig) ok(errs ...error) {
	r.Helper()
	if err := errors.Join(errs...); err != nil {
		r.Fatal(err)
	}
}

func (r rig) drains(want ...Event) {
	r.Helper()
	if got, complete := r.Drain(); !complete || !slices.Equal(slices.Compact(got), want) {
		r.Errorf("got %v, complete %v; want %v", got, complete, want)
	}
}

func TestAFinishedChangeIsInTheNextDrain(t *testing.T) {
	r, page := newRig(t), Event{Path: "docs/page.md"}
	for range 100 {
		r.ok(r.write(page.Path))
		r.drains(page)
	}
	r.ok(os.Chmod(r.at(page.Path), 0o400))
	r.drains(page)
	long := Event{Path: strings.Repeat("é", 127)}
	r.ok(os.Rename(r.at(page.Path), r.at(long.Path)))
	r.drains(page, long)
	r.ok(os.Remove(r.at(long.Path)), os.Mkdir(r.at("docs/new"), 0o700))
	r.drains(long, Event{"docs/new", true})
	r.drains()
}

func TestItSaysWhenItCannotTell(t *testing.T) {
	for name, change := range map[string]func(r rig){
		"a folder moves":       func(r rig) { r.ok(os.Rename(r.at("docs"), r.at("moved"))) },
		"a folder is removed":  func(r rig) { r.ok(os.RemoveAll(r.at("docs"))) },
		"the root is replaced": func(r rig) { r.ok(os.Rename(r.root, r.root+".old"), os.Mkdir(r.root, 0o700)) },
		"time passes":          func(r rig) { r.listed = r.listed.Add(-trustFor) },
		"the queue overflows": func(r rig) {
			setting, err := os.ReadFile("/proc/sys/fs/inotify/max_queued_events")
			room, _ := strconv.Atoi(strings.TrimSpace(string(setting)))
			if err != nil || room > 1<<17 {
				r.Skip("the queue is too long to fill:", room, err)
			}
			r.ok(r.write("other.md"))
			for range room/2 + 1 { // in turn, since the kernel merges equal events
				r.ok(os.Chmod(r.at("other.md"), 0o600), os.Chmod(r.at("docs/page.md"), 0o600))
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			change(r)
			if _, complete := r.Drain(); complete {
				t.Error("it claims to have seen everything")
			}
			r.Add(".")
			r.ok(r.write("next.md"))
			r.drains(Event{Path: "next.md"})
		})
	}
}

func TestAMovedFolderReportsUnderItsNewName(t *testing.T) {
	r := newRig(t)
	r.ok(os.Rename(r.at("docs"), r.at("moved")))
	r.Drain()
	r.Add("moved")
	r.ok(r.write("moved/page.md"))
	r.drains(Event{Path: "moved/page.md"})
}

func TestAWatcherThatCannotWatchKnowsNothing(t *testing.T) {
	closed := newRig(t)
	closed.Close()
	for _, w := range []*Watcher{nil, closed.Watcher, New("/proc")} {
		w.Drain()
		w.Add(".")
		if _, complete := w.Drain(); complete {
			t.Errorf("%+v claims to have seen everything", w)
		}
		w.Close()
	}
}
