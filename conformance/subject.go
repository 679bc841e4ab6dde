package conformance

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/attest"
	"github.com/cambium-retrieve/retrieve/conformance/internal/hostcase"
	"github.com/cambium-retrieve/retrieve/conformance/internal/trial"
	"github.com/cambium-retrieve/retrieve/host"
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

// introduce asks the subject who it is, so that a program which is no subject
// at all gets one clear error and not one for each case.
func (s Subject) introduce(ctx context.Context, timeout time.Duration) (manifest.Component, []manifest.Mode, error) {
	d := adapter.Description{Modes: s.modes}
	ask := trial.Once("", "", nil, "", func(t *trial.T) {
		if t.Role == attest.Host {
			d.Component = hostcase.Identify(t)
			return
		}
		a := t.OpenAdapter(trial.Describes, t.Home("store"))
		var err error
		d, err = a.Describe(t.Ctx)
		t.Succeeds(trial.Describes, "describe", errors.Join(err, a.Close()))
	})
	mode := manifest.Filtered
	if len(s.modes) > 0 {
		mode = s.modes[0]
	}
	if v, err := ask.Run(ctx, s.trial, mode, timeout); err != nil {
		return manifest.Component{}, nil, fmt.Errorf("%w: %w", ErrInconclusive, err)
	} else if v.Finding != nil {
		return manifest.Component{}, nil, fmt.Errorf("%w: %s", ErrNoSubject, v.Finding.Actual)
	}
	if !trial.AreModes(d.Modes) {
		return d.Component, nil, fmt.Errorf("%w: it declares the modes %q, and needs one or more of %q", ErrNoSubject, d.Modes, trial.EveryMode)
	}
	return d.Component, slices.DeleteFunc(slices.Clone(trial.EveryMode), func(m manifest.Mode) bool { return !slices.Contains(d.Modes, m) }), nil
}
