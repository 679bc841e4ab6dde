package cli_test

import (
	"crypto/ed25519"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/internal/cli"
	"github.com/cambium-retrieve/retrieve/internal/synth"
)

// BenchmarkVerify runs the whole command on one core, over a log of 100,000
// envelopes that cite 1,000 pages. It reports its time over that of as many bare
// Ed25519 checks, and the live heap after a tenth of the log and after all of it.
func BenchmarkVerify(b *testing.B) {
	const envelopes, perLine = 100_000, 5
	o := newOffice(b)
	corpus := synth.Corpus{Pages: 1000}
	o.ok(corpus.Write("corpus"))
	const flags = "-C corpus --as all"
	o.run(0, "sync "+flags)
	log := &meteredLog{lines: envelopes / perLine}
	log.public, log.private, _ = ed25519.GenerateKey(nil)
	for _, query := range corpus.Queries(400) {
		line := o.run(0, fmt.Sprint("search --json -k ", perLine, " ", flags, " ", query))
		var results retrieve.Results
		o.ok(json.Unmarshal([]byte(line), &results))
		if len(results.Passages) == perLine {
			log.answers = append(log.answers, `{"level":"info","retrieved":`+strings.TrimSpace(line)+"}\n")
		}
	}

	for name, args := range map[string]string{"offline": "--offline", "workspace": ""} {
		b.Run(name, func(b *testing.B) {
			defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // the testing package resets it for each
			for b.Loop() {
				log := *log
				log.checksPerLine = perLine
				var out strings.Builder
				start := time.Now()
				exit := cli.Run(b.Context(), cli.Env{Stdin: &log, Stdout: &out, Stderr: &out}, strings.Fields("verify - "+flags+" "+args))
				spent := time.Since(start) - log.metering
				if exit != 0 || !strings.Contains(out.String(), "100,000 of 100,000") {
					b.Fatal(out.String())
				}
				b.ReportMetric(float64(spent), "ns/op")
				b.ReportMetric(float64(spent.Microseconds())/envelopes, "µs/envelope")
				b.ReportMetric(float64(spent)/float64(log.bare), "x-ed25519")
				b.ReportMetric(log.heap[0], "MiB-at-10k")
				b.ReportMetric(log.heap[len(log.heap)-1], "MiB-at-100k")
			}
		})
	}
}

// A meteredLog repeats its answers. It makes the bare checks between its lines,
// so that a busy machine slows both sides of the comparison alike.
type meteredLog struct {
	answers              []string
	lines, checksPerLine int
	public               ed25519.PublicKey
	private              ed25519.PrivateKey

	served         int
	rest           string
	bare, metering time.Duration
	heap           []float64
}

func (l *meteredLog) Read(p []byte) (int, error) {
	if l.rest == "" {
		if l.served == l.lines {
			return 0, io.EOF
		}
		l.rest = l.answers[l.served%len(l.answers)]
		l.served++
		l.meter()
	}
	n := copy(p, l.rest)
	l.rest = l.rest[n:]
	return n, nil
}

func (l *meteredLog) meter() {
	began := time.Now()
	message := []byte(l.rest[:len(l.rest)/l.checksPerLine])
	signature := ed25519.Sign(l.private, message)
	signed := time.Now()
	for range l.checksPerLine {
		ed25519.Verify(l.public, message, signature)
	}
	l.bare += time.Since(signed)
	if l.served%(l.lines/10) == 0 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		l.heap = append(l.heap, float64(stats.HeapAlloc)/(1<<20))
	}
	l.metering += time.Since(began)
}
