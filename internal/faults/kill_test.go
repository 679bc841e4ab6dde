//go:build linux

package faults

import (
	"bufio"
	"flag"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/reference/lexical"
)

var kills = flag.Int("kills", 5, "how many times to kill a sync at a random moment")

// A scenario is a kind of sync to the edition after, and the state that leads to it.
type scenario struct {
	name    string
	prepare func(t *testing.T) *world
	rebuild bool
}

var scenarios = []scenario{
	{"first", newWorld, false},
	{"incremental", func(t *testing.T) *world { return syncedWorld(t, before) }, false},
	{"rebuild", func(t *testing.T) *world { return syncedWorld(t, before) }, true},
	{"repair", func(t *testing.T) *world {
		w := syncedWorld(t, before)
		index, err := lexical.Open(t.Context(), adapter.Home{Dir: w.indexDir()})
		w.ok(err)
		summary, err := index.Inventory(t.Context(), adapter.Selection{}, func(adapter.Entry) error { return nil })
		stray := adapter.Entry{ID: digest.Of([]byte("chunk")), Object: digest.Of([]byte("page")), Labels: []string{"nobody"}}
		w.ok(err, index.Apply(t.Context(), adapter.Batch{Stamp: summary.Stamp, Put: []adapter.Chunk{{Entry: stray, Text: "walrus"}}}))
		w.ok(index.(io.Closer).Close())
		return w
	}, false},
	{"damaged", func(t *testing.T) *world {
		w := syncedWorld(t, before)
		for _, name := range w.files() {
			if filepath.Ext(name) == ".zap" {
				w.ok(os.Truncate(filepath.Join(w.state, name), 100))
			}
		}
		return w
	}, false},
}

func (w *world) indexDir() string {
	dirs, err := filepath.Glob(filepath.Join(w.state, "index", "*"))
	w.ok(err)
	return dirs[0]
}

// killEach runs each scenario's sync again and again, and has run kill it one
// point later each time, until it finishes. The default takes every stride-th point.
func killEach(t *testing.T, stride int, run func(w *world, j job, n int) (output []byte, killed bool)) {
	if *full {
		stride = 1
	} else if racing {
		stride *= 3
	}
	for i, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			start, count := s.prepare(t), 0
			for n := 1 + (3*i)%stride; ; n += stride {
				w := start.clone(t)
				output, killed := run(w, job{State: w.state, Rounds: []round{{after, s.rebuild}}}, n)
				w.judge(answersIn(output))
				if !killed {
					break
				}
				count++
				if w.survives([]edition{after, before}[count%2]); t.Failed() {
					t.Fatalf("after a kill at point %d", n)
				}
			}
			if t.Logf("%d kills", count); count == 0 {
				t.Error("it was never killed")
			}
		})
	}
}

func TestKillAtEveryStep(t *testing.T) {
	t.Parallel()
	killEach(t, 2, func(w *world, j job, n int) ([]byte, bool) {
		j.KillAt = n
		output, err := j.command(w.T).Output()
		if !wasKilled(err) {
			w.ok(err)
		}
		return output, err != nil
	})
}

// The first scenario includes the set-up of the state folder.
func TestKillAtEveryWrite(t *testing.T) {
	t.Parallel()
	killEach(t, 23, func(w *world, j job, n int) ([]byte, bool) {
		output, err := os.Create(filepath.Join(w.TempDir(), "output"))
		w.ok(err)
		cmd := j.command(w.T)
		cmd.Stdout = output
		killed := w.killAtWrite(cmd, n)
		printed, err := os.ReadFile(output.Name())
		w.ok(err, output.Close())
		return printed, killed
	})
}

// Each child takes over what the last one left, so the faults pile up.
func TestKillAtRandom(t *testing.T) {
	t.Parallel()
	w, random, finished := newWorld(t), rand.New(rand.NewPCG(1, 2)), 0
	began := time.Now()
	syncedWorld(t, before)
	span := 2 * time.Since(began) // a few rounds, on this machine
	for n := range *kills {
		j := job{State: w.state}
		for range 100 {
			j.Rounds = append(j.Rounds, round{[]edition{before, after}[random.IntN(2)], random.IntN(4) == 0})
		}
		cmd := j.command(t)
		pipe, err := cmd.StdoutPipe()
		w.ok(err, cmd.Start())
		lines := bufio.NewReader(pipe)
		_, err = lines.ReadByte()
		w.ok(err)
		time.AfterFunc(time.Duration(random.Float64()*float64(span)), func() { _ = cmd.Process.Kill() })
		output, err := io.ReadAll(lines)
		if w.ok(err); !wasKilled(cmd.Wait()) {
			t.Fatalf("child %d ended by itself", n)
		}
		answers := answersIn(output)
		w.judge(answers)
		finished += len(answers) / len(principals)
		if w.clone(t).survives(j.Rounds[0].Edition); t.Failed() {
			t.Fatalf("after kill %d", n)
		}
	}
	w.converges(after)
	t.Logf("%d kills, among %d finished syncs", *kills, finished)
}

// The processes race to set the folder up, and then pull the index both ways.
func TestSyncsAtOnce(t *testing.T) {
	t.Parallel()
	const rounds = 4
	w := newWorld(t)
	jobs := []round{{before, false}, {after, false}, {after, true}}
	outputs := make(chan []byte)
	for _, r := range jobs {
		go func() {
			output, err := job{State: w.state, Rounds: slices.Repeat([]round{r}, rounds)}.command(t).Output()
			if err != nil {
				t.Error(err)
			}
			outputs <- output
		}()
	}
	var lists [][]answer
	for range jobs {
		lists = append(lists, answersIn(<-outputs))
	}
	w.judge(lists...)
	all := slices.Concat(lists...)
	if len(all) != len(jobs)*rounds*len(principals) || slices.ContainsFunc(all, func(a answer) bool { return a.Stream != all[0].Stream }) {
		t.Errorf("%d answers, or more than one stream", len(all))
	}
	w.survives(after)
}
