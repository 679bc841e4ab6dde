//go:build linux

// Command bench runs every speed comparison side by side, and prints the ratios.
// scripts/bench installs the peers and runs it; docs/performance.md has the method.
package main

import (
	"context"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/cambium-retrieve/retrieve/internal/frontmatter"
	"github.com/cambium-retrieve/retrieve/internal/synth"
)

// A run is one corpus on disk, and all that was measured on it.
type run struct {
	synth.Corpus
	ctx                     context.Context
	python, cli, dir, state string
	scratch                 string
	edits                   int
	rows                    []row
}

// The parts, in the order in which they must run.
var parts = []string{"peers", "cli", "bleve", "sdk", "server"}

func main() {
	log.SetFlags(0)
	r := &run{ctx: context.Background(), Corpus: synth.Corpus{Seed: 2027, Principals: 1000}}
	flag.IntVar(&r.Pages, "pages", 100_000, "the number of pages")
	flag.IntVar(&r.PageSize, "page-size", 4096, "their mean size in bytes")
	flag.Uint64Var(&r.Seed, "seed", r.Seed, "the corpus's seed")
	flag.StringVar(&r.python, "python", "python3", "a Python with langchain-core and llama-index-core")
	pageGrants := flag.Bool("page-grants", false, "put a different grant on every page")
	text := flag.String("text", "", "take the pages' text from the Markdown files in this `folder`")
	skip := flag.String("skip", "", "parts to leave out, from "+strings.Join(parts, ","))
	chart := flag.String("chart", "", "write a chart of the ratios to this SVG file")
	flag.Parse()
	if *pageGrants {
		r.Grants = synth.PageGrants
	}
	if *text != "" {
		r.borrowText(*text)
	}
	wanted := func(part string) bool { return !slices.Contains(strings.Split(*skip, ","), part) }

	r.scratch = must(os.MkdirTemp("", "cambium-bench"))
	defer os.RemoveAll(r.scratch)
	r.setUp()
	var peer peerTimes
	var stock bleveTimes
	if wanted("peers") {
		peer = r.peers()
	}
	if wanted("bleve") {
		stock = r.bleve()
	}
	r.firstSync(stock)
	if wanted("cli") {
		r.commandLine(peer)
	}
	if wanted("sdk") {
		r.sdk(peer, stock)
	}
	if wanted("server") {
		r.server()
	}
	if wanted("cli") {
		r.relabel()
	}
	printTable(os.Stdout, r.rows)
	if *chart != "" {
		check(os.WriteFile(*chart, drawChart(r.rows, r.Pages), 0o666))
	}
}

func (r *run) borrowText(dir string) {
	size := 0
	check(filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err == nil && filepath.Ext(path) == ".md" {
			page := must(os.ReadFile(path))
			body := page[frontmatter.Body(path, page):]
			r.Bodies, size = append(r.Bodies, body), size+len(body)
		}
		return err
	}))
	if size == 0 {
		log.Fatalf("%s holds no Markdown", dir)
	}
	r.PageSize = size / len(r.Bodies)
	log.Printf("%d texts of %d bytes on average", len(r.Bodies), r.PageSize)
}

// setUp builds the command, writes the corpus, and commits it to a repository
// that lies outside it.
func (r *run) setUp() {
	r.cli, r.dir, r.state = filepath.Join(r.scratch, "cambium-retrieve"), filepath.Join(r.scratch, "corpus"), filepath.Join(r.scratch, "state")
	log.Printf("writing %d pages", r.Pages)
	command("go", "build", "-o", r.cli, "./cmd/cambium-retrieve")
	check(r.Write(r.dir))
	time.Sleep(2 * time.Second) // neither Git nor we trust the times of a file that has just changed
	r.git("init", "-q")
	r.commit()
}

func (r *run) commit() {
	r.git("add", "-A")
	r.git("commit", "-qm", "corpus")
}

func (r *run) gitDir() string { return filepath.Join(r.scratch, "git") }

func (r *run) git(args ...string) cost {
	settings := []string{"-C", r.dir, "--git-dir", r.gitDir(), "--work-tree", r.dir, "-c", "user.name=bench", "-c", "user.email=bench@example.org", "-c", "core.compression=0", "-c", "gc.auto=0"}
	return command("git", append(settings, args...)...)
}

// edit changes the text of a page that "half" may read, another each time.
func (r *run) edit() {
	r.edits++
	path, content := r.Page(r.edits * 2 * 37 % (r.Pages &^ 1))
	check(os.WriteFile(filepath.Join(r.dir, path), fmt.Appendf(content, "Edit %d.\n", r.edits), 0o666))
}

// A cost is what running a process took.
type cost struct {
	time.Duration
	peakMiB float64
}

func command(name string, args ...string) cost {
	cmd := exec.Command(name, args...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	var err error
	took := timed(func() { err = cmd.Run() })
	if err != nil {
		log.Panicf("%s: %v\n%s", cmd, err, &stderr)
	}
	return cost{took, float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024}
}

func timed(op func()) time.Duration {
	began := time.Now()
	op()
	return time.Since(began)
}

// samples are timings of one operation.
type samples []time.Duration

// sample times op n times, or as many as fit in 90 seconds and at least three.
func sample(n int, op func(i int) time.Duration) (s samples) {
	for began := time.Now(); len(s) < min(n, 3) || len(s) < n && time.Since(began) < 90*time.Second; {
		s = append(s, op(len(s)))
	}
	if len(s) < n {
		log.Printf("  (the next figures are from %d runs, not %d)", len(s), n)
	}
	return s
}

func (s samples) percentile(p int) time.Duration {
	if len(s) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(s))[len(s)*p/100]
}

func (s samples) median() time.Duration { return s.percentile(50) }

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}
