package retrieve_test

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/feed"
)

// A meddler changes a handbook at random, among so few names that pages often
// refer to each other, and often share a wiki link's name.
type meddler struct {
	*workspace
	*rand.Rand
}

func (m meddler) pick(from ...string) string { return from[m.IntN(len(from))] }

func (m meddler) folder() string { return m.pick("handbook/x", "handbook/y", "hr/x") }

func (m meddler) path() string { return m.folder() + "/" + m.pick("a", "b", "c") + ".md" }

func (m meddler) references() string {
	var names []string
	for range m.IntN(3) {
		name := strings.TrimSuffix(m.path(), ".md")
		names = append(names, `"`+m.pick(name, name+".md", "./"+path.Base(name), "[["+name+"]]", "[["+path.Base(name)+"]]", timeOff)+`"`)
	}
	return "[" + strings.Join(names, ", ") + "]"
}

func (m meddler) page() {
	m.write(m.path(), fmt.Sprintf("---\ntype: %s\nstatus: %s\nreview_by: 2027-01-0%d\nsources: %s\nclaims: %s\n---\n\nwalrus %d\n",
		m.pick("guide", "policy"), m.pick("approved", "approved", "approved", "approved", "draft", "typo"),
		3+m.IntN(4), m.pick("[]", m.references()), m.references(), m.IntN(3)))
}

// toggle makes an edit, or undoes it.
func (m meddler) toggle(file, one, other string) {
	if strings.Contains(m.read(file), other) {
		one, other = other, one
	}
	m.edit(file, one, other)
}

func (m meddler) step() {
	var err error
	switch m.IntN(14) {
	case 0:
		err = os.Remove(m.file(m.path()))
	case 1:
		err = os.Rename(m.file(m.path()), m.file(m.path()))
	case 2:
		if from, to := m.file(m.folder()), m.file(m.folder()); from != to {
			err = errors.Join(os.RemoveAll(to), os.Rename(from, to))
		}
	case 3:
		m.wait(time.Duration(m.IntN(4)-1) * 24 * time.Hour)
	case 4:
		m.toggle("retrieval.yaml", "depends: true", "depends: false")
	case 5:
		m.toggle("retrieval.yaml", `"README.md"`, `"handbook/y"`)
	case 6:
		m.toggle("grants.yaml", "alice: [staff]", "alice: [staff, hr]")
	case 7:
		m.toggle("grants.yaml", `"hr/salary-bands.md"`, `"**/x/a.md"`)
	case 8:
		m.toggle(timeOff, "approved", "retired")
	default:
		m.page()
	}
	if !errors.Is(err, fs.ErrNotExist) {
		m.ok(err)
	}
}

// Spec: ID-2, POL-7, FEED-2.
func TestNoHistoryShowsInAResult(t *testing.T) {
	t.Parallel()
	answers := func(w *workspace) (all []any) {
		for _, name := range []string{"alice", "carl", "olivia", "priya"} {
			s, err := w.As(name).At(t.Context(), retrieve.When{})
			w.ok(err)
			all = append(all, s.Manifest(), s.Diagnose(""))
		}
		return all
	}
	w := newHandbook(t).open()
	m := meddler{w, rand.New(rand.NewPCG(1, 2))}
	for range 9 {
		m.page()
	}
	seen := map[feed.Kind]bool{}
	for step := range 60 {
		var cached []any
		for kind := range w.events("carl", func() {
			for range 1 + m.IntN(2) {
				m.step()
			}
			next := *w
			next.opts.NoWatch = true
			cached = answers(next.open()) // before the watcher can refresh the cache
		}) {
			seen[kind] = true
		}
		fresh := *w
		fresh.opts.NoWatch, fresh.opts.State = true, t.TempDir()
		want := answers(fresh.open())
		w.equal("a new process on the cache", want, cached)
		w.equal("a process that watched", want, answers(w))
		if step%4 == 0 {
			w.sync()
			w.equal("the status after a sync", envelope.Current, w.search("carl", "walrus", 20).SnapshotStatus)
		}
		if t.Failed() {
			t.Fatalf("at step %d", step)
		}
	}
	w.equal("the kinds of event that the history had", 6, len(seen))
}
