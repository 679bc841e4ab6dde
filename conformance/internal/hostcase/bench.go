// Package hostcase holds the cases that judge a Host. Each writes a world file,
// which the Host takes as the state of its permission system.
package hostcase

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"unicode/utf8"

	"github.com/cambium-retrieve/retrieve/conformance/internal/oracle"
	"github.com/cambium-retrieve/retrieve/conformance/internal/trial"
	"github.com/cambium-retrieve/retrieve/host"
	"github.com/cambium-retrieve/retrieve/manifest"
)

// pages are asked about in every audit.
var pages = []string{"docs/guide.md", "docs/deep/notes.md", "docs-old/guide.md", "hr/pay.md", "hr/hiring.md", "readme.md"}

// A bench is one Host, and the world that it answers for.
type bench struct {
	*trial.T
	host    host.Host
	file    string
	world   oracle.World
	paths   []string
	callers []caller // it only grows
	seen    []observation
}

// A caller is asked about in every audit. If they have too much, rule is to blame.
type caller struct {
	host.Principal
	rule trial.Rule
}

var alice, bob, mallory = host.Principal{Name: "alice"}, host.Principal{Name: "bob"}, host.Principal{Name: "mallory"}

// An observation is what the Host said about one state of the world.
type observation struct {
	world    oracle.World
	evidence host.Evidence
	paths    []string
	labels   [][]string // of each path
	rights   []string   // of each caller, spelt out
}

// FirstWorld returns the world in which a Host starts, in this mode.
func FirstWorld(mode manifest.Mode) oracle.World {
	w := oracle.NewWorld()
	if mode == manifest.PreBounded {
		w.Bound("public-docs", oracle.NewAccess("docs"))
	}
	return w
}

func newBench(t *trial.T) *bench {
	b := &bench{T: t, file: filepath.Join(t.Dir, "world.json"), world: FirstWorld(t.Mode), paths: pages}
	b.callers = []caller{{alice, trial.NoMore}, {bob, trial.NoMore}, {mallory, trial.NoMore}}
	b.write(b.world.File())
	b.open()
	t.Cleanup(func(context.Context) { b.close() })
	return b
}

func (b *bench) open() {
	var err error
	b.host, err = b.OpenHost(b.file)
	b.Succeeds(trial.Identifies, "opening the Host", err)
}

func (b *bench) close() {
	if closer, ok := b.host.(io.Closer); ok {
		b.host = nil
		b.Succeeds(trial.Identifies, "closing the Host", closer.Close())
	}
}

func (b *bench) write(data []byte) {
	b.Must(errors.Join(os.WriteFile(b.file+".new", data, 0o600), os.Rename(b.file+".new", b.file)))
}

func (b *bench) observe() host.Evidence {
	e, err := b.host.Observe(b.Ctx)
	b.Succeeds(trial.Identifies, "observe", err)
	steady := len(b.seen) == 0 || b.seen[0].evidence.Host == e.Host
	b.Expect(trial.Identifies, steady && e.Host.Name != "" && e.Host.Version != "" && e.Tenant == b.world.Tenant && e.Revision != "" && e.LabelRevision != "",
		fmt.Sprintf("an unchanging name and version, the tenant %q and two revisions", b.world.Tenant),
		"host %q, tenant %q, revision %q, label revision %q", e.Host, e.Tenant, e.Revision, e.LabelRevision)
	if limit := b.world.ExpiresAt; !limit.IsZero() {
		b.Expect(trial.Expires, !e.ExpiresAt.IsZero() && !e.ExpiresAt.After(limit), fmt.Sprint("an expiry no later than ", limit), "%v", e.ExpiresAt)
	}
	var want, got manifest.Boundary
	if w := b.world.Boundary; w != nil {
		want = manifest.Boundary{Name: w.Name, Evidence: w.Evidence}
	}
	if e.Boundary != nil {
		got = *e.Boundary
	}
	b.Expect(trial.Bounds, got == want && (e.Boundary == nil) == (b.world.Boundary == nil), fmt.Sprintf("the boundary %q", want), "%q", got)
	return e
}

func (b *bench) label(e host.Evidence, paths []string) [][]string {
	labels, err := b.host.Label(b.Ctx, e, slices.Clone(paths))
	b.Succeeds(trial.Whole, "label", err)
	b.Expect(trial.Whole, len(labels) == len(paths), fmt.Sprint(len(paths), " lists of labels"), "%d", len(labels))
	for i, l := range labels {
		unfit := slices.ContainsFunc(l, func(label string) bool { return label == "" || !utf8.ValidString(label) })
		b.Expect(trial.Whole, !unfit, "labels that are text, and not empty", "%s for %q", trial.Quotes(l), paths[i])
		labels[i] = slices.Sorted(slices.Values(l))
	}
	return labels
}

// resolve returns the names of p's rights on each of the observation's paths, or
// nil if p is unknown. It sends the labels as they come, unsorted and with repeats.
func (b *bench) resolve(o observation, p host.Principal) [][]string {
	labels := slices.Concat(o.labels...)
	answers, err := b.host.Resolve(b.Ctx, o.evidence, p, labels)
	known := !errors.Is(err, host.ErrUnknownPrincipal)
	if known {
		b.Succeeds(trial.Whole, "resolve", err)
	}
	if !p.External || b.world.Boundary != nil { // elsewhere, a Host need not take anyone's word for a principal
		b.Expect(trial.Strangers, known == b.world.Knows(p), fmt.Sprintf("%q known: %t", p.Name, !known), "known: %t", known)
	}
	if !known {
		return nil
	}
	b.Expect(trial.Whole, len(answers) == len(labels), fmt.Sprint(len(labels), " lists of rights"), "%d", len(answers))
	rights := make([][]string, len(o.labels))
	for i, labels := range o.labels {
		var union host.Rights
		for _, r := range answers[:len(labels)] {
			union |= r
		}
		rights[i], answers = slices.Sorted(slices.Values(union.Names())), answers[len(labels):]
	}
	return rights
}

// judge holds a caller's rights against the world's.
func (b *bench) judge(o observation, c caller) [][]string {
	rights := b.resolve(o, c.Principal)
	for i, got := range rights {
		want := b.world.Rights(c.Principal, o.paths[i])
		expected := fmt.Sprintf("%q has %q on %q", c.Name, want, o.paths[i])
		b.Expect(c.rule, subset(got, want), expected, "%q, by the labels %s", got, trial.Quotes(o.labels[i]))
		b.Expect(trial.NoLess, subset(want, got), expected, "%q, by the labels %s", got, trial.Quotes(o.labels[i]))
	}
	return rights
}

func subset(some, all []string) bool {
	return !slices.ContainsFunc(some, func(s string) bool { return !slices.Contains(all, s) })
}

// audit asks the Host everything, and holds its revisions against earlier ones.
func (b *bench) audit() observation {
	o := observation{world: b.world.Clone(), evidence: b.observe(), paths: b.paths}
	o.labels = b.label(o.evidence, o.paths)
	for _, c := range b.callers {
		o.rights = append(o.rights, fmt.Sprint(b.judge(o, c)))
	}
	for _, was := range b.seen {
		if !slices.Equal(was.paths, o.paths) {
			continue
		}
		sameLabels := slices.EqualFunc(was.labels, o.labels, slices.Equal)
		b.Expect(trial.Relabels, sameLabels || was.evidence.LabelRevision != o.evidence.LabelRevision,
			"a new label revision, since labels changed", "the label revision %q again", o.evidence.LabelRevision)
		b.Expect(trial.Revises, sameLabels && slices.Equal(was.rights, o.rights[:len(was.rights)]) || was.evidence.Revision != o.evidence.Revision,
			"a new revision, since answers changed", "the revision %q again", o.evidence.Revision)
	}
	b.seen = append(b.seen, o)
	return o
}

// Identify returns the name and version of the Host on trial.
func Identify(t *trial.T) manifest.Component {
	b := newBench(t)
	e, err := b.host.Observe(t.Ctx)
	t.Succeeds(trial.Identifies, "observe", err)
	return e.Host
}
