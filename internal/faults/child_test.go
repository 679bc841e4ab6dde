//go:build linux

package faults

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/attest"
	"github.com/cambium-retrieve/retrieve/host"
	"github.com/cambium-retrieve/retrieve/reference/lexical"
)

const jobVariable = "CAMBIUM_FAULTS_JOB"

func TestMain(m *testing.M) {
	if spec := os.Getenv(jobVariable); spec != "" {
		var j job
		if err := errors.Join(json.Unmarshal([]byte(spec), &j), os.Unsetenv(jobVariable)); err != nil {
			log.Fatal(err)
		}
		if j.Capped != nil {
			os.Exit(j.Capped.run())
		}
		if err := j.run(context.Background()); err != nil {
			log.Fatal(err)
		}
		return
	}
	dir, err := os.MkdirTemp("", "faults")
	before, after = edition{filepath.Join(dir, "before"), today}, edition{filepath.Join(dir, "after"), today}
	if err != nil {
		log.Fatal(err)
	}
	if err := errors.Join(before.write(false), after.write(true)); err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	m.Run()
}

// A job is what this test binary does when it runs as a child.
type job struct {
	State  string
	Rounds []round
	KillAt int // the step at which it kills itself, from 1

	Capped *capped // in place of all that
}

// A round opens an edition, syncs it, and prints each principal's answer.
type round struct {
	Edition edition
	Rebuild bool
}

func (j job) run(ctx context.Context) error {
	fmt.Println() // it has started
	var steps atomic.Int64
	for _, round := range j.Rounds {
		r, err := retrieve.Open(ctx, round.Edition.Dir, stepping(round.Edition, j.State, func() {
			if steps.Add(1) == int64(j.KillAt) {
				_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
				time.Sleep(time.Hour)
			}
		}))
		if err != nil {
			return err
		}
		sync := r.Sync
		if round.Rebuild {
			sync = r.Rebuild
		}
		if _, err := sync(ctx); err != nil {
			return err
		}
		steps.Store(int64(j.KillAt)) // the searches are no steps of a sync
		answers, err := ask(ctx, r, round.Edition)
		line, _ := json.Marshal(answers)
		fmt.Printf("%s\n", line)
		if err = errors.Join(err, r.Close()); err != nil {
			return err
		}
	}
	return nil
}

func (j job) command(t *testing.T) *exec.Cmd {
	spec, err := json.Marshal(j)
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env = append(os.Environ(), jobVariable+"="+string(spec), "GORACE=atexit_sleep_ms=0")
	cmd.Stderr = os.Stderr
	return cmd
}

// answersIn returns what a child printed, less a line that a kill cut short.
func answersIn(output []byte) (all []answer) {
	for line := range bytes.Lines(output) {
		var answers []answer
		if json.Unmarshal(line, &answers) == nil {
			all = append(all, answers...)
		}
	}
	return all
}

func wasKilled(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.Sys().(syscall.WaitStatus).Signal() == syscall.SIGKILL
}

// stepping returns options that call step whenever the SDK reaches outside: for
// the time, the Host, the index or progress, and again after each write.
func stepping(e edition, state string, step func()) retrieve.Options {
	return retrieve.Options{
		State:    state,
		Now:      func() time.Time { step(); return e.Now },
		Progress: func(int, int) { step() },
		Host:     steppingHost{host.NewFile(filepath.Join(e.Dir, "grants.yaml")), step},
		Index: func(ctx context.Context, home adapter.Home) (adapter.Adapter, error) {
			index, err := lexical.Open(ctx, home)
			if err != nil {
				return nil, err
			}
			return steppingIndex{index.(builtIn), step}, nil
		},
	}
}

type steppingHost struct {
	*host.File
	step func()
}

func (h steppingHost) Observe(ctx context.Context) (host.Evidence, error) {
	h.step()
	return h.File.Observe(ctx)
}

func (h steppingHost) Label(ctx context.Context, e host.Evidence, paths []string) ([][]string, error) {
	h.step()
	return h.File.Label(ctx, e, paths)
}

type builtIn interface {
	adapter.Adapter
	attest.Certified
	io.Closer
}

type steppingIndex struct {
	builtIn
	step func()
}

func (x steppingIndex) Describe(ctx context.Context) (adapter.Description, error) {
	x.step()
	return x.builtIn.Describe(ctx)
}

func (x steppingIndex) Inventory(ctx context.Context, s adapter.Selection, visit func(adapter.Entry) error) (adapter.Summary, error) {
	x.step()
	defer x.step()
	return x.builtIn.Inventory(ctx, s, visit)
}

func (x steppingIndex) Apply(ctx context.Context, b adapter.Batch) error {
	x.step()
	defer x.step()
	return x.builtIn.Apply(ctx, b)
}

func (x steppingIndex) Drop(ctx context.Context) error {
	x.step()
	defer x.step()
	return x.builtIn.Drop(ctx)
}
