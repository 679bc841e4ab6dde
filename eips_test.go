package retrieve_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/feed"
	"github.com/cambium-retrieve/retrieve/internal/realdata"
)

func newEIPs(t *testing.T, date string) *workspace {
	w := newWorkspace(t, realdata.Copy(t, "eips/"+date))
	w.ok(os.CopyFS(w.dir, os.DirFS("testdata/eips")))
	return w
}

func (w *workspace) swapEIPs(date string) {
	w.ok(os.RemoveAll(w.file("EIPS")))
	w.ok(os.CopyFS(w.dir, os.DirFS(realdata.Dir(w, "eips/"+date))))
}

func ranking(results retrieve.Results) []string {
	var hits []string
	for _, e := range results.Passages {
		hits = append(hits, fmt.Sprint(e.Path, e.Span, e.Score))
	}
	return hits
}

func TestSixMonthsOfEIPs(t *testing.T) {
	t.Parallel()
	const query = "gas cost of a transaction"
	w := newEIPs(t, "2026-02").open()
	w.sync()
	w.equal("objects", []int{151, 29}, []int{len(w.paths("editor")), len(w.paths("reader"))})
	w.equal("after the first sync", envelope.Current, w.search("editor", query, 50).SnapshotStatus)

	var reader kinds
	editor := w.events("editor", func() { reader = w.events("reader", func() { w.swapEIPs("2026-08") }) })
	w.equal("the editor's feed", kinds{feed.Add: 29, feed.Replace: 10}, editor)
	w.equal("the reader's feed", kinds{feed.Replace: 1}, reader)
	w.equal("objects", []int{180, 29}, []int{len(w.paths("editor")), len(w.paths("reader"))})
	stale := w.search("editor", query, 50)
	w.equal("after the swap", []any{envelope.Stale, 50}, []any{stale.SnapshotStatus, len(stale.Passages)})

	if report := w.sync(); report.Rebuilt || report.Put == 0 || report.Put > report.Chunks/3 {
		t.Errorf("the second sync did %+v; want only the changes", report)
	}
	synced := w.search("editor", query, 50)
	w.equal("after the second sync", envelope.Current, synced.SnapshotStatus)

	w.ok(os.RemoveAll(filepath.Join(w.opts.State, "index")))
	w.finds("editor", query, envelope.Unverified)
	w.equal("rebuilt", true, w.sync().Rebuilt)
	rebuilt := w.search("editor", query, 50)
	w.equal("after the rebuild", envelope.Current, rebuilt.SnapshotStatus)
	w.equal("hits and scores", ranking(synced), ranking(rebuilt))

	report, err := w.As("editor").Diagnose(t.Context(), "")
	w.ok(err)
	w.equal("pages with no type", 365, strings.Count(fmt.Sprint(report.Objects), "unsupported fact-missing"))
}

// Spec: ISO-1.
func TestASharedIndexScoresAsAPrivateOne(t *testing.T) {
	t.Parallel()
	shared := newEIPs(t, "2026-02").open()
	shared.sync()
	shared.swapEIPs("2026-08") // so that it has a history as well as hidden pages
	shared.sync()
	words := strings.Fields(shared.read("EIPS/eip-1.md") + shared.read("EIPS/eip-1559.md") + shared.read("EIPS/eip-4844.md"))
	for _, name := range []string{"editor", "reader"} {
		private := newWorkspace(t, shared.dir)
		private.opts.ScopedTo = name
		private = private.open()
		private.sync()
		random, hits := rand.New(rand.NewPCG(1, 2)), 0
		for range 200 {
			at := random.IntN(len(words) - 4)
			query := strings.Join(words[at:at+2+random.IntN(3)], " ")
			want := ranking(private.search(name, query, 10))
			shared.equal(name+"'s ranking for "+query, want, ranking(shared.search(name, query, 10)))
			hits += len(want)
		}
		if hits < 1500 {
			t.Errorf("200 queries gave %s only %d hits", name, hits)
		}
	}
}

// Spec: ID-2.
func TestManifestsDependOnNeitherPlaceNorCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for principal, fresh := range map[string]func(*testing.T) *workspace{
		"olivia": func(t *testing.T) *workspace { return newHandbook(t) },
		"editor": func(t *testing.T) *workspace { return newEIPs(t, "2026-08") },
	} {
		t.Run(principal, func(t *testing.T) {
			var first string
			for _, cores := range []int{1, 2, 16} {
				runtime.GOMAXPROCS(cores)
				w := fresh(t)
				for range 2 { // without a cache, and from it
					data, err := w.open().manifest(principal).Encode()
					w.ok(err)
					if first == "" {
						first = string(data)
					} else if string(data) != first {
						t.Errorf("%s's manifest differs with %d cores", principal, cores)
					}
				}
			}
		})
	}
}
