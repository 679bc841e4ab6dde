package conformance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/cambium-retrieve/retrieve/attest"
	"github.com/cambium-retrieve/retrieve/conformance/internal/trial"
	"github.com/cambium-retrieve/retrieve/internal/jsonl"
	"github.com/cambium-retrieve/retrieve/internal/problem"
	"github.com/cambium-retrieve/retrieve/manifest"
)

var (
	// ErrNoSubject is wrapped by the error for a subject that cannot be started,
	// or cannot say who it is.
	ErrNoSubject = errors.New("the suite cannot start")
	// ErrInconclusive is wrapped by the error for a fault of the suite, the SDK
	// or the machine, such as a full temporary folder.
	ErrInconclusive = errors.New("the suite broke down, and has no verdict on the subject")
)

// Options adjusts a run. The zero value runs every case.
type Options struct {
	// Only names the cases to run. A run of some cases is never conformant.
	Only []string
	// KnownFailures names cases that are expected to fail. They still run, and
	// keep the run from being conformant. One that passes is a failure.
	KnownFailures []string
	// Parallel is how many cases run at once. The default is 4.
	Parallel int
	// Timeout bounds each case, and again its shrinking. The default is a minute.
	Timeout time.Duration
	// Rerun returns the command that runs one case, for the report.
	Rerun func(id string) string
	// Progress is told of each result, from many goroutines.
	Progress func(Result)
}

// maxTimeouts is how many cases may time out before the rest are given up.
const maxTimeouts = 3

// Run puts the subject through the suite. An error means that there is no
// report: it wraps [ErrNoSubject] or [ErrInconclusive], or is the context's, or
// is about the options.
func Run(ctx context.Context, s Subject, o Options) (*Report, error) {
	return run(ctx, s, o, func(_ string, play func() *Result) { play() })
}

// run plays each case inside around, which may decline to. A case has no result
// if it ends the run.
func run(ctx context.Context, s Subject, o Options, around func(id string, play func() *Result)) (*Report, error) {
	o.Parallel, o.Timeout = cmp.Or(max(o.Parallel, 0), 4), cmp.Or(max(o.Timeout, 0), time.Minute)
	role, began := s.trial.Role, time.Now()
	cases := suites()[role]
	for _, id := range slices.Concat(o.Only, o.KnownFailures) {
		if !slices.ContainsFunc(cases, func(c trial.Case) bool { return c.ID == id }) {
			return nil, &problem.Input{Problem: fmt.Sprintf("there is no %s case %q", role, id), Remedy: `"cambium-retrieve conformance --list" names them`}
		}
	}
	if s.trial.Command != nil && role == attest.Retriever {
		url, stop, err := Embedder{}.serve()
		if err != nil {
			return nil, fmt.Errorf("%w: %w", ErrInconclusive, err)
		}
		defer stop() //nolint:errcheck // no child is left to care
		ctx = jsonl.WithEnv(ctx, EmbeddingsURL+"="+url)
	}
	who, modes, err := s.introduce(ctx, o.Timeout)
	if err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}

	r := &runner{subject: s.trial, options: o, modes: modes}
	results := make([]Result, len(cases))
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(o.Parallel)
	for i, c := range cases {
		if running.Err() != nil || len(o.Only) > 0 && !slices.Contains(o.Only, c.ID) {
			continue
		}
		group.Go(func() (err error) {
			around(c.ID, func() *Result {
				if results[i], err = r.play(running, c); err != nil {
					return nil
				}
				if o.Progress != nil {
					o.Progress(results[i])
				}
				return &results[i]
			})
			return err
		})
	}
	if err := group.Wait(); err != nil || ctx.Err() != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}

	report := &Report{
		Format: ReportFormat, Suite: attest.Suite, Fixtures: fixtures(role), Role: role, Component: who, Modes: modes,
		Seconds: since(began), Cases: slices.DeleteFunc(results, func(r Result) bool { return r.ID == "" }),
	}
	report.Conformant = report.Count(Pass)+report.Count(Skip) == len(cases)
	return report, nil
}

func since(t time.Time) float64 { return float64(time.Since(t).Milliseconds()) / 1000 }

type runner struct {
	subject  trial.Subject
	options  Options
	modes    []manifest.Mode
	timeouts atomic.Int32
}

func (r *runner) play(ctx context.Context, c trial.Case) (Result, error) {
	result, began := Result{Case: public(c), Outcome: Skip}, time.Now()
	if i := slices.IndexFunc(c.Modes, func(m manifest.Mode) bool { return slices.Contains(r.modes, m) }); i >= 0 {
		result.Mode = c.Modes[i]
	} else if c.Modes != nil {
		result.Skipped = fmt.Sprint("it is for the undeclared modes ", c.Modes)
		return result, nil
	}
	if c.Stdio && r.subject.Command == nil {
		result.Skipped = "it is for child processes"
		return result, nil
	}

	v := trial.Verdict{Finding: &trial.Finding{Expected: "a run", Actual: "given up, because earlier cases timed out"}}
	if r.timeouts.Load() < maxTimeouts {
		var err error
		if v, err = c.Run(ctx, r.subject, result.Mode, r.options.Timeout); err != nil {
			return result, fmt.Errorf("%w: case %s: %w", ErrInconclusive, c.ID, err)
		}
	}
	if v.TimedOut {
		r.timeouts.Add(1)
	}
	result.Checks, result.Seconds = v.Checks, since(began)

	switch known := slices.Contains(r.options.KnownFailures, c.ID); {
	case v.Finding == nil && !known:
		result.Outcome = Pass
		return result, nil
	case v.Finding == nil:
		result.Outcome, v.Finding = Fail, &trial.Finding{Expected: "a failure, since the case is listed as a known one", Actual: "it passes, so take it off the list"}
	case v.Finding.Rule.ID == "":
		result.Outcome = Error
	case known:
		result.Outcome = KnownFailure
	default:
		result.Outcome = Fail
	}
	f := v.Finding
	result.Failure = &Failure{Rule: f.Rule.ID, Requirement: f.Rule.Summary, Expected: f.Expected, Actual: f.Actual, Steps: v.Steps}
	if r.options.Rerun != nil {
		result.Failure.Rerun = r.options.Rerun(c.ID)
	}
	return result, nil
}
