package trial

import (
	"context"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cambium-retrieve/retrieve/manifest"
)

// A Step acts on a bench of type B, and judges what happens.
type Step[B any] struct {
	Text string
	Do   func(B)
}

// Within returns the text of a step that takes others in some setting.
func Within[B any](setting string, steps []Step[B]) string {
	texts := []string{setting}
	for _, s := range steps {
		texts = append(texts, s.Text)
	}
	return strings.Join(texts, ", ")
}

// A Case is a named list of steps.
type Case struct {
	ID, Title string
	Rules     []Rule          // a play that checks not all of them fails
	Modes     []manifest.Mode // it is played in the first that the subject declares; nil for any
	Stdio     bool            // only a child process can play it
	Steps     []string

	begin func(*T) (do func(step int))
}

// New returns a case whose steps act on the bench that setup makes.
func New[B any](id, title string, rules []Rule, setup func(*T) B, steps ...Step[B]) Case {
	c := Case{ID: id, Title: title, Rules: rules}
	for _, s := range steps {
		c.Steps = append(c.Steps, s.Text)
	}
	c.begin = func(t *T) func(int) {
		bench := setup(t)
		return func(i int) { steps[i].Do(bench) }
	}
	return c
}

// In returns the case, for these modes only.
func (c Case) In(modes ...manifest.Mode) Case {
	c.Modes = modes
	return c
}

// In is [Case.In] for each of the cases.
func In(cases []Case, modes ...manifest.Mode) []Case {
	for i := range cases {
		cases[i].Modes = modes
	}
	return cases
}

// Rules spares a case the brackets around its rules.
func Rules(rules ...Rule) []Rule { return rules }

// A Verdict is how a case ended.
type Verdict struct {
	Finding  *Finding // nil if it passed
	Steps    []string // the fewest found that lead to the finding
	Checks   int
	TimedOut bool
}

// Run plays the case within timeout, and takes as long again to shrink a failure.
func (c Case) Run(ctx context.Context, s Subject, mode manifest.Mode, timeout time.Duration) Verdict {
	steps := make([]int, len(c.Steps))
	for i := range steps {
		steps[i] = i
	}
	first, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	end := c.play(first, s, mode, steps)
	v := Verdict{Finding: end.finding, TimedOut: end.finding != nil && first.Err() != nil}
	for _, n := range end.checks {
		v.Checks += n
	}
	if end.finding == nil {
		v.Finding = c.vacuous(end.checks)
		return v
	}

	shrinking, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	// Leave out each step in turn, last first, for as long as the same rule breaks.
	for i := len(end.steps) - 2; i >= 0 && end.finding.Rule != (Rule{}) && shrinking.Err() == nil; i-- {
		shorter := c.play(shrinking, s, mode, slices.Delete(slices.Clone(end.steps), i, i+1))
		if shorter.finding != nil && shorter.finding.Rule == end.finding.Rule {
			end, i = shorter, min(i, len(shorter.steps)-1)
		}
	}
	v.Finding = end.finding
	for _, i := range end.steps {
		v.Steps = append(v.Steps, c.Steps[i])
	}
	return v
}

// vacuous finds fault with a play that passed by checking too little.
func (c Case) vacuous(checks map[string]int) *Finding {
	if len(checks) == 0 {
		return &Finding{Expected: "a check", Actual: "the case asserted nothing"}
	}
	for _, rule := range c.Rules {
		if checks[rule.ID] == 0 {
			return &Finding{rule, "a check of this rule", "the case asserted nothing about it"}
		}
	}
	return nil
}

type ending struct {
	finding *Finding
	steps   []int // those that were begun
	checks  map[string]int
}

// unwind is how long a subject has to notice a timeout, and to be cleaned up.
const unwind = 5 * time.Second

func (c Case) play(ctx context.Context, s Subject, mode manifest.Mode, steps []int) ending {
	var begun atomic.Int64
	t := &T{Subject: s, Ctx: ctx, Mode: mode, checks: map[string]int{}}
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
		return ending{finding, steps[:begun.Load()], t.checks}
	case <-abandoned:
		return ending{&Finding{Expected: "an answer in time", Actual: "a call never returned"}, steps[:begun.Load()], nil}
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
