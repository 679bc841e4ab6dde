package trial

import (
	"slices"

	"github.com/cambium-retrieve/retrieve/manifest"
)

// EveryMode lists the modes, the most demanding first.
var EveryMode = []manifest.Mode{manifest.Filtered, manifest.Scoped, manifest.PreBounded}

// AreModes reports whether a subject may declare these: one or more, all known.
func AreModes(modes []manifest.Mode) bool {
	return len(modes) > 0 && !slices.ContainsFunc(modes, func(m manifest.Mode) bool { return !slices.Contains(EveryMode, m) })
}

// A Step acts on a bench of type B, and judges what happens.
type Step[B any] struct {
	Text string
	Do   func(B)
}

// A Case is a named list of steps.
type Case struct {
	ID, Title string
	Rules     []Rule          // a play that checks not all of them fails
	Modes     []manifest.Mode // it is played in the first that the subject declares; nil for any
	Stdio     bool            // only a child process can play it
	Steps     []string
	// Control is a sound subject, for a case in which the SDK plays a part. If
	// the case fails with it too, the subject is not to blame.
	Control *Subject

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

// Once returns a case of one step, which needs no bench.
func Once(id, title string, rules []Rule, text string, do func(*T)) Case {
	return New(id, title, rules, func(t *T) *T { return t }, Step[*T]{text, do})
}

// In returns the case, for these modes only.
func (c Case) In(modes ...manifest.Mode) Case {
	c.Modes = modes
	return c
}

// In is [Case.In] for each of the cases.
func In(cases []Case, modes ...manifest.Mode) []Case {
	for i, c := range cases {
		cases[i] = c.In(modes...)
	}
	return cases
}

// Rules spares a case the brackets around its rules.
func Rules(rules ...Rule) []Rule { return rules }
