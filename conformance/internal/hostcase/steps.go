package hostcase

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"time"

	"github.com/cambium-retrieve/retrieve/conformance/internal/oracle"
	"github.com/cambium-retrieve/retrieve/conformance/internal/trial"
	"github.com/cambium-retrieve/retrieve/host"
)

type step = trial.Step[*bench]

func newStep(text string, do func(*bench)) step { return step{Text: text, Do: do} }

var audit = newStep("ask for everyone's rights", func(b *bench) { b.audit() })

func change(text string, edit func(*oracle.World)) step {
	return newStep(text, func(b *bench) {
		edit(&b.world)
		b.write(b.world.File())
		b.audit()
	})
}

func grant(subject, path string, rights ...string) step {
	return change(fmt.Sprintf("grant %s %q on %q", subject, rights, path), func(w *oracle.World) { w.Grant(subject, path, rights...) })
}

func deny(subject, path string) step {
	return change(fmt.Sprintf("deny %s on %q", subject, path), func(w *oracle.World) { w.Deny(subject, path) })
}

func withdraw(subject, path string) step {
	return change(fmt.Sprintf("withdraw the rules for %s on %q", subject, path), func(w *oracle.World) { w.Withdraw(subject, path) })
}

func member(name string, groups ...string) step {
	return change(fmt.Sprintf("make %s a member of %q only", name, groups), func(w *oracle.World) { w.Principals[name] = groups })
}

func dismiss(name string) step {
	return change("remove the principal "+name, func(w *oracle.World) { delete(w.Principals, name) })
}

func tenant(name string) step {
	return change("name the tenant "+name, func(w *oracle.World) { w.Tenant = name })
}

func expire(year int) step {
	return change(fmt.Sprint("make the evidence expire in ", year), func(w *oracle.World) { w.ExpiresAt = time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC) })
}

func bound(name, path string, rights ...string) step {
	return change(fmt.Sprintf("make %q the boundary %s, with %q", path, name, rights), func(w *oracle.World) { w.Bound(name, oracle.NewAccess(path, rights...)) })
}

// grantEach gives n pages a grant of their own, to alice and bob in turn.
func grantEach(n int) step {
	return newStep(fmt.Sprintf("grant %d pages one by one, and ask about them", n), func(b *bench) {
		b.paths = nil
		for i := range n {
			b.paths = append(b.paths, fmt.Sprintf("pages/%d.md", i))
			b.world.Grant([]string{"user:alice", "user:bob"}[i%2], b.paths[i], "read")
		}
		b.write(b.world.File())
		b.audit()
	})
}

func askAbout(paths ...string) step {
	return newStep("ask about the paths "+trial.Quotes(paths), func(b *bench) {
		b.paths = paths
		b.audit()
	})
}

func askAs(rule trial.Rule, p host.Principal) step {
	return newStep(fmt.Sprintf("from now on, also ask as %q, with external %t and groups %q", p.Name, p.External, p.Groups), func(b *bench) {
		b.callers = append(b.callers, caller{p, rule})
		b.audit()
	})
}

var askSingly = newStep("ask for each path's labels alone", func(b *bench) {
	o := b.audit()
	for i, path := range slices.Backward(o.paths) {
		alone := b.label(o.evidence, []string{path})[0]
		b.Expect(trial.Relabels, slices.Equal(alone, o.labels[i]), fmt.Sprintf("%q labelled %q, as among the others", path, o.labels[i]), "%q", alone)
	}
})

var askForeign = newStep("resolve labels that the Host never issued", func(b *bench) {
	o := b.audit()
	o.labels = [][]string{{""}, {"*"}, {"no such label"}, {"' OR '1'='1"}}
	rights := b.resolve(o, bob)
	b.Expect(trial.ForeignLabels, len(slices.Concat(rights...)) == 0, "no rights", "%q, for the labels %q", rights, o.labels)
})

var restart = newStep("restart the Host", func(b *bench) {
	b.close()
	b.open()
})

// recall asks as the gate does between syncs: with the labels in the index,
// and the evidence that they came from.
var recall = newStep("resolve the labels of the observation before the last, with its evidence", func(b *bench) {
	if len(b.seen) < 2 {
		return
	}
	o := b.seen[len(b.seen)-2]
	for _, c := range b.callers {
		for i, got := range b.resolve(o, c.Principal) {
			then, now := o.world.Rights(c.Principal, o.paths[i]), b.world.Rights(c.Principal, o.paths[i])
			b.Expect(trial.Remembers, slices.Equal(got, then) || slices.Equal(got, now), fmt.Sprintf("%q has %q or %q on %q", c.Name, then, now, o.paths[i]), "%q", got)
		}
	}
})

// outage spoils the world file, and then mends it.
func outage(text string, spoil func(*bench)) step {
	return newStep(text, func(b *bench) {
		spoil(b)
		e, err := b.host.Observe(b.Ctx)
		b.Answered(err)
		b.Expect(trial.FailsClosed, err != nil, "observe to fail", "evidence with the revision %q", e.Revision)
		b.write(b.world.File())
		b.audit()
	})
}

var (
	cutShort = outage("cut the world file short, then mend it", func(b *bench) { b.write(b.world.File()[:len(b.world.File())*2/3]) })
	takeAway = outage("delete the world file, then restore it", func(b *bench) { b.Must(os.Remove(b.file)) })
)

var crowd = newStep("resolve for several principals at once", func(b *bench) {
	o := b.audit()
	labels := slices.Concat(o.labels...)
	names := slices.Repeat([]string{"alice", "bob", "mallory"}, 4)
	answers, errs := make([][]host.Rights, len(names)), make([]error, len(names))
	var jobs []func()
	for i, name := range names {
		jobs = append(jobs, func() { answers[i], errs[i] = b.host.Resolve(b.Ctx, o.evidence, host.Principal{Name: name}, labels) })
	}
	b.Together(jobs...)
	b.Succeeds(trial.Whole, "resolve", errors.Join(errs...))
	for i, name := range names {
		alone, err := b.host.Resolve(b.Ctx, o.evidence, host.Principal{Name: name}, labels)
		b.Succeeds(trial.Whole, "resolve", err)
		b.Expect(trial.NoMore, slices.Equal(answers[i], alone), fmt.Sprintf("%s has %q, as when asked alone", name, alone), "%q", answers[i])
	}
})

// history returns the random steps of a seed.
func history(seed uint64) []step {
	r := rand.New(rand.NewPCG(seed, 0))
	one := func(from ...string) string { return from[r.IntN(len(from))] }
	steps := []step{staffDocs}
	for len(steps) < 25 {
		subject, path := one("user:alice", "user:bob", "group:staff", "group:hr"), one("docs", "docs/deep", "hr", "hr/pay.md")
		steps = append(steps, []step{
			grant(subject, path, "read"),
			grant(subject, path, one("read", "claims"), one("sources", "trace", "aggregates", "objects")),
			deny(subject, path),
			withdraw(subject, path),
			member(one("alice", "bob", "mallory"), one("staff", "hr", "guests")),
		}[r.IntN(5)])
	}
	return steps
}
