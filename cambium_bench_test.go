//go:build unix

package retrieve_test

import (
	"flag"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/internal/cambium/cambiumtest"
	"github.com/cambium-retrieve/retrieve/internal/synth"
	"github.com/cambium-retrieve/retrieve/reference/lexical"
)

var ledgerRows = flag.Int("ledger-rows", 10_000, "the size of BenchmarkCambium's workspaces")

// twins returns the same pages as a plain folder, and as a Cambium repository
// that reviewed all but the drafts in batches of 50.
func twins(b *testing.B) [2]*workspace {
	pages, plain := synth.Corpus{Pages: *ledgerRows}, newWorkspace(b, b.TempDir())
	plain.ok(pages.Write(plain.dir))
	r := cambiumtest.New(b, cambiumtest.Layouts[0])
	r.Files["grants.yaml"] = plain.read("grants.yaml")
	r.Files[cambiumtest.ProfileDir+"/retrieval.yaml"] = strings.NewReplacer(
		"frontmatter.status, type: string, values: [draft, approved, retired]}",
		"ledger.authoring_status, type: string}\n  review: {from: property.last_reviewed.state, type: string}",
		"policy:", "exclude: [profiles]\npolicy:",
	).Replace(plain.read("retrieval.yaml"))
	r.Files[cambiumtest.ProfileDir+"/eligibility.rego"] = strings.Replace(plain.read("eligibility.rego"), `status == "draft"`, `review != "current"`, 1)
	var approved []string
	for i := range pages.Pages {
		name, content := pages.Page(i)
		if r.Draft(name, string(content)); !strings.Contains(r.Files[name], "\nstatus: draft\n") {
			approved = append(approved, name)
		}
	}
	for batch := range slices.Chunk(approved, 50) {
		r.Review(batch...)
	}
	governed := newWorkspace(b, r.Write(b.TempDir()))
	time.Sleep(2100 * time.Millisecond) // until the files' stamps can be trusted
	return [2]*workspace{plain, governed}
}

// compareTwins runs a step on each twin in turn, and reports the median times
// and their ratios.
func compareTwins(b *testing.B, pair [2]*workspace, step func(*workspace)) {
	cpuTime := func() time.Duration {
		var usage syscall.Rusage
		pair[0].ok(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	var wall, cpu [2][]time.Duration
	for b.Loop() {
		for i, w := range pair {
			runtime.GC()
			start, used := time.Now(), cpuTime()
			step(w)
			wall[i], cpu[i] = append(wall[i], time.Since(start)), append(cpu[i], cpuTime()-used)
		}
	}
	median := func(times []time.Duration) float64 {
		slices.Sort(times)
		return times[len(times)/2].Seconds() * 1000
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(wall[0]), "plain-ms")
	b.ReportMetric(median(wall[1]), "cambium-ms")
	b.ReportMetric(median(wall[1])/median(wall[0]), "ratio")
	b.ReportMetric(median(cpu[1])/median(cpu[0]), "cpu-ratio")
}

// BenchmarkCambium measures what a ledger and its receipts add to a plain folder.
func BenchmarkCambium(b *testing.B) {
	pair := twins(b)
	once := func(w *workspace, state string, use func(*retrieve.Retriever)) { // as one command does
		r, err := retrieve.Open(b.Context(), w.dir, retrieve.Options{Index: lexical.Open, State: state, NoWatch: true, Now: w.opts.Now})
		w.ok(err)
		use(r)
		w.ok(r.Close())
	}
	sync := func(r *retrieve.Retriever) retrieve.SyncReport {
		report, err := r.Sync(b.Context())
		pair[0].ok(err)
		return report
	}
	unchanged := func(r *retrieve.Retriever) { pair[0].equal("chunks written", 0, sync(r).Put) }

	b.Run("FirstManifest", func(b *testing.B) {
		compareTwins(b, pair, func(w *workspace) {
			once(w, b.TempDir(), func(r *retrieve.Retriever) {
				m, err := r.As("all").Manifest(b.Context())
				w.ok(err)
				w.equal("objects", *ledgerRows-*ledgerRows/199, len(m.Objects))
			})
		})
	})
	b.Run("NoChangeSync", func(b *testing.B) {
		for _, w := range pair {
			once(w, w.opts.State, func(r *retrieve.Retriever) { sync(r) })
		}
		b.Run("NewProcess", func(b *testing.B) {
			compareTwins(b, pair, func(w *workspace) { once(w, w.opts.State, unchanged) })
		})
		b.Run("LongLived", func(b *testing.B) {
			for i, w := range pair {
				pair[i] = w.open()
				unchanged(pair[i].Retriever)
			}
			compareTwins(b, pair, func(w *workspace) { unchanged(w.Retriever) })
		})
	})
}
