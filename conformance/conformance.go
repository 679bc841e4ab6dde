// Package conformance tells a vendor whether their retriever adapter or Host
// keeps SPEC.md, and exactly why not. docs/vendors.md is the guide.
//
// In Go, one test is enough:
//
//	func TestConformance(t *testing.T) {
//		conformance.Test(t, conformance.Adapter(myindex.Open))
//	}
//
// In any other language, "cambium-retrieve conformance -- COMMAND" runs the same
// cases on a child process.
//
// Expected values come from a naive oracle that shares no logic with the SDK.
// The suite is itself tested against implementations with one fault each.
package conformance

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/attest"
	"github.com/cambium-retrieve/retrieve/conformance/internal/gatecase"
	"github.com/cambium-retrieve/retrieve/conformance/internal/hostcase"
	"github.com/cambium-retrieve/retrieve/conformance/internal/rawcase"
	"github.com/cambium-retrieve/retrieve/conformance/internal/stdiocase"
	"github.com/cambium-retrieve/retrieve/conformance/internal/trial"
	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/host"
	"github.com/cambium-retrieve/retrieve/internal/canon"
	"github.com/cambium-retrieve/retrieve/manifest"
)

// A Subject is an adapter or a Host to put to the test.
type Subject struct {
	trial trial.Subject
	modes []manifest.Mode // of a Host; an adapter describes its own
}

// Adapter returns the subject that open opens. Every case has a home of its own,
// and drops its store afterwards. An adapter that embeds text can use [Embedder].
func Adapter(open adapter.Opener) Subject {
	return Subject{trial: trial.Subject{Role: attest.Retriever, Open: open}}
}

// AdapterCommand returns the adapter that this command runs. Its environment
// has [EmbeddingsURL].
func AdapterCommand(name string, args ...string) Subject {
	s := Adapter(adapter.Command(name, args...))
	s.trial.Command = append([]string{name}, args...)
	return s
}

// Host returns the subject that open opens, in modes filtered and scoped. The
// Host takes the file at world as the state of its permission system, and reads
// it afresh at each observation. SPEC.md defines that file.
func Host(open func(world string) (host.Host, error)) Subject {
	return Subject{trial.Subject{Role: attest.Host, OpenHost: open}, []manifest.Mode{manifest.Filtered, manifest.Scoped}}
}

// HostCommand is [Host] for a child process, which gets the path of the world
// file as one more argument.
func HostCommand(name string, args ...string) Subject {
	s := Host(func(world string) (host.Host, error) {
		return host.Command(name, append(slices.Clone(args), world)...), nil
	})
	s.trial.Command = append([]string{name}, args...)
	return s
}

// Declaring returns a Host's subject with other modes. An adapter's modes are
// always those that it describes.
func (s Subject) Declaring(modes ...manifest.Mode) Subject {
	s.modes = modes
	return s
}

// A Case is one scenario of the suite.
type Case struct {
	ID    string   `json:"id"`
	Title string   `json:"title"`
	Rules []string `json:"rules"` // the IDs of the rules in SPEC.md that it is sure to check
}

// Cases lists the cases for a role, in the order in which they are reported.
func Cases(role attest.Role) []Case {
	var cases []Case
	for _, c := range suites()[role] {
		cases = append(cases, public(c))
	}
	return cases
}

func public(c trial.Case) Case {
	p := Case{ID: c.ID, Title: c.Title}
	for _, rule := range c.Rules {
		p.Rules = append(p.Rules, rule.ID)
	}
	return p
}

var suites = sync.OnceValue(func() map[attest.Role][]trial.Case {
	return map[attest.Role][]trial.Case{
		attest.Retriever: slices.Concat(rawcase.Cases(), gatecase.Cases(), stdiocase.Cases()),
		attest.Host:      slices.Concat(hostcase.Cases(), stdiocase.Cases()),
	}
})

// fixtures returns the digest of a role's cases, as their steps describe them.
func fixtures(role attest.Role) digest.Digest {
	var l canon.List
	for _, c := range suites()[role] {
		l = l.Text(c.ID).Int(len(c.Steps))
		for _, step := range c.Steps {
			l = l.Text(step)
		}
	}
	return l.Sum()
}

// introduce asks the subject who it is, so that a program which is no subject
// at all gets one clear error and not one for each case.
func (s Subject) introduce(ctx context.Context, o Options) (who manifest.Component, modes []manifest.Mode, err error) {
	ask := func(t *trial.T) {
		a, err := t.OpenAdapter(adapter.Home{Dir: filepath.Join(t.Dir, "store"), Name: t.HomeName("store")})
		t.Must(err)
		d, err := a.Describe(t.Ctx)
		t.Succeeds(trial.Describes, "describe", errors.Join(err, a.Close()))
		who, modes = d.Component, d.Modes
	}
	if s.trial.Role == attest.Host {
		ask = func(t *trial.T) { who, modes = hostcase.Identify(t), s.modes }
	}
	first := manifest.Filtered
	if len(s.modes) > 0 {
		first = s.modes[0]
	}
	c := trial.New("", "", nil, func(t *trial.T) *trial.T { return t }, trial.Step[*trial.T]{Do: ask})
	if v := c.Run(ctx, s.trial, first, o.Timeout); v.Finding != nil {
		return manifest.Component{}, nil, fmt.Errorf("%w: %s", ErrNoSubject, v.Finding.Actual)
	}
	known := []manifest.Mode{manifest.Filtered, manifest.Scoped, manifest.PreBounded}
	if len(modes) == 0 || slices.ContainsFunc(modes, func(m manifest.Mode) bool { return !slices.Contains(known, m) }) {
		return who, nil, fmt.Errorf("%w: it declares the modes %q, and needs one or more of %q", ErrNoSubject, modes, known)
	}
	return who, slices.DeleteFunc(known, func(m manifest.Mode) bool { return !slices.Contains(modes, m) }), nil
}
