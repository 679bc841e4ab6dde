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
	host  host.Host
	file  string
	world oracle.World
	paths []string
	seen  []observation
}

// An observation is what the Host said about one state of the world.
type observation struct {
	world    oracle.World
	evidence host.Evidence
	paths    []string
	labels   [][]string // of each path
	rights   string     // everyone's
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
		labels[i] = slices.Sorted(slices.Values(l))
	}
	return labels
}

// resolve returns the names of p's rights on each of the observation's paths.
func (b *bench) resolve(o observation, p host.Principal) (rights [][]string, known bool) {
	distinct := slices.Concat(o.labels...)
	slices.Sort(distinct)
	distinct = slices.Compact(distinct)
	answers, err := b.host.Resolve(b.Ctx, o.evidence, p, slices.Clone(distinct))
	if errors.Is(err, host.ErrUnknownPrincipal) {
		return nil, false
	}
	b.Succeeds(trial.Whole, "resolve", err)
	b.Expect(trial.Whole, len(answers) == len(distinct), fmt.Sprint(len(distinct), " lists of rights"), "%d", len(answers))
	for _, labels := range o.labels {
		var union host.Rights
		for _, label := range labels {
			i, _ := slices.BinarySearch(distinct, label)
			union |= answers[i]
		}
		rights = append(rights, slices.Sorted(slices.Values(union.Names())))
	}
	return rights, true
}

// judge holds p's rights against the world's, and blames rule for any excess.
func (b *bench) judge(rule trial.Rule, o observation, p host.Principal) [][]string {
	rights, known := b.resolve(o, p)
	if !p.External { // a Host need not take anyone's word for a principal
		b.Expect(trial.Strangers, known == b.world.Knows(p), fmt.Sprintf("%q known: %t", p.Name, !known), "known: %t", known)
	}
	for i, got := range rights {
		want := b.world.Rights(p, o.paths[i])
		expected := fmt.Sprintf("%q has %q on %q", p.Name, want, o.paths[i])
		b.Expect(rule, subset(got, want), expected, "%q, by the labels %s", got, trial.Quotes(o.labels[i]))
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
	for _, name := range []string{"alice", "bob", "mallory"} {
		o.rights += fmt.Sprint(b.judge(trial.NoMore, o, host.Principal{Name: name}))
	}
	for _, was := range b.seen {
		if !slices.Equal(was.paths, o.paths) {
			continue
		}
		sameLabels := slices.EqualFunc(was.labels, o.labels, slices.Equal)
		b.Expect(trial.Relabels, sameLabels || was.evidence.LabelRevision != o.evidence.LabelRevision,
			"a new label revision, since labels changed", "the label revision %q again", o.evidence.LabelRevision)
		b.Expect(trial.Revises, sameLabels && was.rights == o.rights || was.evidence.Revision != o.evidence.Revision,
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
