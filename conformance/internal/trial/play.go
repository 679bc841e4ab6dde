package trial

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"time"

	"github.com/cambium-retrieve/retrieve/manifest"
)

// A Verdict is how a case ended.
type Verdict struct {
	Finding  *Finding // nil if it passed
	Steps    []string // the fewest found that lead to the finding
	Checks   int
	TimedOut bool
}

// Run plays the case within timeout, and takes as long again to shrink a failure.
// An error says nothing of the subject: it is the context's, or a fault of the
// suite, the SDK or the machine.
func (c Case) Run(ctx context.Context, s Subject, mode manifest.Mode, timeout time.Duration) (Verdict, error) {
	within := func(s Subject, steps []int) ending {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		return c.play(ctx, s, mode, steps)
	}
	steps := make([]int, len(c.Steps))
	for i := range steps {
		steps[i] = i
	}
	end := within(s, steps)
	v := Verdict{TimedOut: end.timedOut}
	for _, n := range end.checks {
		v.Checks += n
	}
	switch {
	case ctx.Err() != nil:
		return v, ctx.Err()
	case end.finding == nil:
		return v, c.vacuous(end.checks)
	}

	if err := checkRoom(); err != nil {
		return v, fmt.Errorf("the temporary folder is full or cannot be written (%w); make room, or set TMPDIR", err)
	}
	if end.finding.ours {
		return v, errors.New(end.finding.Actual)
	}
	if c.Control != nil {
		if f := within(*c.Control, end.steps).finding; f != nil {
			return v, fmt.Errorf("the SDK fails it with the suite's own adapter too\nexpected: %s\nactual: %s", f.Expected, f.Actual)
		}
	}

	shrinking, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	end = c.shrink(shrinking, s, mode, end)
	v.Finding = end.finding
	for _, i := range end.steps {
		v.Steps = append(v.Steps, c.Steps[i])
	}
	return v, nil
}

// vacuous finds fault with a play that passed by checking too little.
func (c Case) vacuous(checks map[string]int) error {
	if len(checks) == 0 {
		return errors.New("it asserted nothing")
	}
	for _, rule := range c.Rules {
		if checks[rule.ID] == 0 {
			return fmt.Errorf("it asserted nothing about %s", rule.ID)
		}
	}
	return nil
}

// checkRoom writes a few cases' worth of bytes. Stores live in the temporary
// folder, and a subject that finds it full may say so in any words.
func checkRoom() error {
	f, err := os.CreateTemp("", "conformance-")
	if err != nil {
		return err
	}
	_, err = f.Write(make([]byte, 8<<20))
	return errors.Join(err, f.Close(), os.Remove(f.Name()))
}

// shrink leaves out each step in turn, last first, for as long as the same rule breaks.
func (c Case) shrink(ctx context.Context, s Subject, mode manifest.Mode, end ending) ending {
	for i := len(end.steps) - 2; i >= 0 && end.finding.Rule != (Rule{}) && ctx.Err() == nil; i-- {
		shorter := c.play(ctx, s, mode, slices.Delete(slices.Clone(end.steps), i, i+1))
		if shorter.finding != nil && shorter.finding.Rule == end.finding.Rule {
			end, i = shorter, min(i, len(shorter.steps)-1)
		}
	}
	return end
}

type ending struct {
	finding  *Finding
	steps    []int // those that were begun
	checks   map[string]int
	timedOut bool
}

// unwind is how long a subject has to notice a timeout, and to be cleaned up.
const unwind = 5 * time.Second

func (c Case) play(ctx context.Context, s Subject, mode manifest.Mode, steps []int) ending {
	var begun atomic.Int64
	t := &T{Subject: s, Ctx: ctx, Mode: mode, nonce: rand.Text(), checks: map[string]int{}}
	done := make(chan *Finding, 1)
	go func() {
		finding := catch(func() {
			dir, err := os.MkdirTemp("", "conformance-")
			t.Must(err)
			t.Dir = dir
			t.Cleanup(func(context.Context) { _ = os.RemoveAll(dir) })
			do := c.begin(t)
			for _, step := range steps {
				begun.Add(1)
				do(step)
			}
		})
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 6*unwind)
		defer cancel()
		for _, cleanup := range slices.Backward(t.cleanups) {
			if f := catch(func() { cleanup(ctx) }); finding == nil {
				finding = f
			}
		}
		done <- finding
	}()

	abandoned := make(chan struct{})
	defer context.AfterFunc(ctx, func() { time.AfterFunc(unwind, func() { close(abandoned) }) })()
	select {
	case finding := <-done:
		return ending{finding, steps[:begun.Load()], t.checks, finding != nil && ctx.Err() != nil}
	case <-abandoned:
		return ending{&Finding{Expected: "an answer in time", Actual: "a call never returned"}, steps[:begun.Load()], nil, true}
	}
}

func catch(f func()) (finding *Finding) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case *Finding:
			finding = r
		default:
			finding = &Finding{Expected: "no panic", Actual: fmt.Sprintf("panic: %v\n%s", r, debug.Stack())}
		}
	}()
	f()
	return nil
}
