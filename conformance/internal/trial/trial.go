// Package trial plays a case against a subject, and shrinks it if it fails.
//
// A case is a list of steps. Each step acts on the subject and on an oracle, and
// compares the two, so any sublist of a case is a valid case too.
package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"sync"

	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/attest"
	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/host"
	"github.com/cambium-retrieve/retrieve/internal/jsonl"
	"github.com/cambium-retrieve/retrieve/manifest"
)

// A Subject is what is on trial.
type Subject struct {
	Role     attest.Role
	Open     adapter.Opener                        // of a retriever
	OpenHost func(world string) (host.Host, error) // of a Host
	Command  []string                              // if either is a child process
}

// A T is one play of a case. Like [testing.T], it ends the play at the first
// failure, and its checks belong on the goroutine that runs the steps.
type T struct {
	Subject
	Ctx  context.Context
	Dir  string        // private to this play
	Mode manifest.Mode // "" if the case holds in every mode

	nonce    string
	checks   map[string]int // by rule ID
	cleanups []func(context.Context)
}

// A Finding is why a play ended early.
type Finding struct {
	// Rule is the rule that was broken. It is zero if the subject gave no
	// answer that could be judged.
	Rule             Rule
	Expected, Actual string

	ours bool // the suite failed, and the subject is not to blame
}

// Expect ends the play unless ok. The format says what happened instead.
func (t *T) Expect(rule Rule, ok bool, expected, format string, args ...any) {
	t.checks[rule.ID]++
	if !ok {
		panic(&Finding{Rule: rule, Expected: expected, Actual: fmt.Sprintf(format, args...)})
	}
}

// Answered ends the play if err is a crash, a timeout or a garbled line. Call
// it before taking an error as a refusal.
func (t *T) Answered(err error) {
	if errors.Is(err, jsonl.ErrBroken) || err != nil && t.Ctx.Err() != nil {
		panic(&Finding{Expected: "an answer to judge", Actual: err.Error()})
	}
}

// Succeeds ends the play if a call that the rule allows has failed.
func (t *T) Succeeds(rule Rule, call string, err error) {
	t.Answered(err)
	t.Expect(rule, err == nil, call+" to succeed", "%v", err)
}

// Must ends the play, and the whole run, on an error of the suite's own. It is
// never for the subject's errors.
func (t *T) Must(err error) {
	if err != nil {
		panic(&Finding{Expected: "no error", Actual: err.Error(), ours: true})
	}
}

// Cleanup adds a function to call when the play ends, last first.
func (t *T) Cleanup(f func(context.Context)) { t.cleanups = append(t.cleanups, f) }

// Home returns a home that no other play uses, even on a shared server.
func (t *T) Home(key string) adapter.Home {
	return adapter.Home{Dir: filepath.Join(t.Dir, key), Name: "conformance-" + digest.Of([]byte(t.nonce + key)).Hex()[:20]}
}

// A Handle is an open adapter.
type Handle struct {
	adapter.Adapter
	closed bool
}

// Close closes the adapter, once, and leaves its store.
func (h *Handle) Close() error {
	closer, ok := h.Adapter.(io.Closer)
	was := h.closed
	h.closed = true
	if !ok || was {
		return nil
	}
	return closer.Close()
}

// OpenAdapter opens the subject, or blames rule. If it is still open when the
// play ends, its store is dropped.
func (t *T) OpenAdapter(rule Rule, home adapter.Home) *Handle {
	a, err := t.Open(t.Ctx, home)
	t.Succeeds(rule, "opening the adapter", err)
	h := &Handle{Adapter: a}
	t.Cleanup(func(ctx context.Context) {
		if !h.closed {
			_ = errors.Join(h.Drop(ctx), h.Close()) // other cases judge these
		}
	})
	return h
}

// Together runs jobs at once, and ends the play if one panics.
func (t *T) Together(jobs ...func()) {
	var wg sync.WaitGroup
	panics := make([]*Finding, len(jobs))
	for i, job := range jobs {
		wg.Go(func() { panics[i] = catch(job) })
	}
	wg.Wait()
	if first := cmp.Or(panics...); first != nil {
		panic(first)
	}
}
