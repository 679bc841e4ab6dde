package gatecase

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/conformance/internal/oracle"
	"github.com/cambium-retrieve/retrieve/conformance/internal/trial"
	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/host"
	"github.com/cambium-retrieve/retrieve/manifest"
)

// An answer is all that a principal was given at one time.
type answer struct {
	workspace oracle.Workspace
	manifest  *manifest.Manifest
	encoded   []byte // the manifest
	watermark int
}

// ask searches as a principal, and judges everything that they are given.
func (b *bench) ask(name, query string, k int) retrieve.Results {
	caller := b.retriever.As(name)
	results, err := caller.Search(b.Ctx, query, k)
	b.Answered(err)
	if why := b.unsupported(name); why != "" {
		_, refusal := caller.Manifest(b.Ctx)
		closed := errors.As(err, new(*retrieve.UnsupportedError)) && refusal != nil
		b.Expect(trial.NotCurrent, closed && results.SnapshotStatus == envelope.Unsupported && len(results.Passages) == 0,
			"unsupported, with no passage and no manifest, since "+why, "%s, with %d passages (%v)", results.SnapshotStatus, len(results.Passages), err)
		return results
	}
	b.Succeeds(trial.Converges, "the search", err)

	a := &answer{workspace: b.now.Clone()}
	view := b.now.View(name)
	b.judgePassages(view, results)
	b.judgeStatus(name, view, results)
	b.judgeRecall(name, view, query, k, results)
	b.judgeManifest(name, view, a)
	b.judgeFeed(name, a)
	b.told[name] = a
	return results
}

func (b *bench) unsupported(name string) string {
	switch {
	case b.host.down || b.host.short:
		return "the Host gave no whole answer"
	case !b.now.ExpiresAt.IsZero() && !b.clock.Before(b.now.ExpiresAt):
		return "the Host's evidence has expired"
	case !b.now.Knows(host.Principal{Name: name}):
		return "the Host does not know " + name
	case b.Mode == manifest.Scoped && name != alice:
		return "the index is alice's alone"
	}
	return ""
}

func (b *bench) judgePassages(view map[string]oracle.Object, results retrieve.Results) {
	for _, e := range results.Passages {
		o, allowed := view[e.Path]
		b.Expect(trial.Cites, allowed, "passages of "+trial.Quotes(slices.Sorted(maps.Keys(view))), "one of %q", e.Path)
		at := oracle.Passage{Start: e.Span.Start, End: e.Span.End}
		b.Expect(trial.Cites, slices.Contains(o.Passages, at) && e.Passage == o.File[at.Start:at.End] && e.ContentHash == digest.Of([]byte(o.File)),
			fmt.Sprintf("the bytes of %q at one of %v", e.Path, o.Passages), "%s at %v, with the hash %s", trial.Quote(e.Passage), at, e.ContentHash)
		b.Expect(trial.Cites, discloses(o, e.Disclosure), fmt.Sprintf("the sources %q, and eligibility: %t", o.Sources, o.Explains), "%+v", e.Disclosure)
		b.Expect(trial.Cites, e.CitationStatus == envelope.Current && e.SnapshotStatus == results.SnapshotStatus && e.Mode == b.Mode,
			fmt.Sprintf("a current citation from a %s snapshot, in mode %s", results.SnapshotStatus, b.Mode),
			"a %s one from a %s one, in mode %s", e.CitationStatus, e.SnapshotStatus, e.Mode)
		data, err := e.Encode()
		b.Must(err)
		_, err = envelope.Open(data, b.retriever.PublicKey())
		b.Succeeds(trial.Cites, "opening the envelope", err)
		b.cited = append(b.cited, citation{e, o.File})
	}
}

func discloses(o oracle.Object, d manifest.Disclosure) bool {
	return slices.Equal(d.Sources, o.Sources) && (d.Eligibility != nil) == o.Explains && len(d.Claims) == 0
}

// judgeStatus leaves the gate free where the principal's view is as it was
// synced but something else that they may know of is not.
func (b *bench) judgeStatus(name string, view map[string]oracle.Object, results retrieve.Results) {
	var why string
	switch {
	case b.synced == nil:
		why = "this index was never read back"
	case b.expired:
		why = "the read-back has expired"
	case !b.recorded:
		why = "there is no conformance record"
	case b.synced.Policy != b.now.Policy || !maps.EqualFunc(b.synced.View(name), view, oracle.Object.Equal):
		why = name + "'s view has changed since the last sync that held"
	case !b.unsure && b.synced.Knowable(name) == b.now.Knowable(name):
		b.Expect(trial.Converges, results.SnapshotStatus == envelope.Current, "current", "%s %v", results.SnapshotStatus, results.Reasons)
		return
	default:
		return
	}
	b.Expect(trial.NotCurrent, results.SnapshotStatus != envelope.Current && len(results.Reasons) > 0,
		"a status other than current, with reasons, since "+why, "%s %v", results.SnapshotStatus, results.Reasons)
}

// judgeRecall expects the matches in every page that is as it was synced.
func (b *bench) judgeRecall(name string, view map[string]oracle.Object, query string, k int, results retrieve.Results) {
	if b.synced == nil || b.unsure {
		return
	}
	var lost []string
	for path, was := range b.synced.View(name) {
		for _, at := range was.Passages {
			found := slices.ContainsFunc(results.Passages, func(e envelope.Envelope) bool { return e.Path == path && e.Span.Start == at.Start })
			if !found && view[path].File == was.File && oracle.Matches(was.File[at.Start:at.End], query) {
				lost = append(lost, fmt.Sprintf("%s at byte %d", path, at.Start))
			}
		}
	}
	slices.Sort(lost)
	b.Expect(trial.Converges, len(results.Passages) == k || len(results.Passages) < k && len(lost) == 0,
		fmt.Sprintf("%d passages, or all that match", k), "%d, without %s", len(results.Passages), trial.List(lost))
}

func (b *bench) judgeManifest(name string, view map[string]oracle.Object, a *answer) {
	var err error
	a.manifest, err = b.retriever.As(name).Manifest(b.Ctx)
	b.Succeeds(trial.Publishes, "the manifest", err)
	var paths []string
	for _, got := range a.manifest.Objects {
		paths = append(paths, got.Path)
	}
	want := slices.Sorted(maps.Keys(view))
	b.Expect(trial.Publishes, slices.Equal(paths, want), "a manifest of "+trial.Quotes(want), "one of %s", trial.Quotes(paths))
	for _, got := range a.manifest.Objects {
		o := view[got.Path]
		spans := slices.EqualFunc(got.Spans, o.Passages, func(s manifest.Span, p oracle.Passage) bool { return s.Start == p.Start && s.End == p.End })
		b.Expect(trial.Publishes, spans && got.ContentHash == digest.Of([]byte(o.File)) && discloses(o, got.Disclosure),
			fmt.Sprintf("%q with the spans %v and the sources %q", got.Path, o.Passages, o.Sources), "%+v", got)
	}

	a.encoded, err = a.manifest.Encode()
	b.Must(err)
	if last := b.told[name]; last != nil && last.workspace.Knowable(name) == b.now.Knowable(name) {
		b.Expect(trial.Publishes, bytes.Equal(a.encoded, last.encoded), "the manifest "+last.manifest.ID.String()+" again, byte for byte", "%s", a.manifest.ID)
	}
}

func (b *bench) judgeFeed(name string, a *answer) {
	last := b.told[name]
	if last == nil || last.watermark == 0 {
		last = &answer{workspace: oracle.Workspace{Policy: b.now.Policy}, manifest: new(manifest.Manifest)}
	}
	f, err := b.retriever.As(name).Feed(b.Ctx, last.watermark)
	b.Succeeds(trial.Publishes, "the feed", err)
	a.watermark = f.Watermark

	paths := map[digest.Digest]string{}
	for _, o := range slices.Concat(last.manifest.Objects, a.manifest.Objects) {
		paths[o.ID] = o.Path
	}
	var events []string
	for _, e := range f.Events {
		events = append(events, fmt.Sprintf("%s %s%s", e.Kind, e.Scope, paths[e.ObjectID]))
	}
	slices.Sort(events)
	want := b.now.Events(name, last.workspace)
	b.Expect(trial.Publishes, slices.Equal(events, want), "the events "+trial.Quotes(want), "%s", trial.Quotes(events))
	next, err := f.Apply(last.manifest)
	b.Succeeds(trial.Publishes, "applying the feed", err)
	b.Expect(trial.Publishes, next.ID == a.manifest.ID && f.Watermark >= last.watermark,
		"a feed that leads forward to the manifest", "one to %s, at watermark %d", next.ID, f.Watermark)
}

// judgeSameness holds two searches against each other, envelope for envelope.
func (b *bench) judgeSameness(before, after retrieve.Results) {
	spell := func(r retrieve.Results) (lines []string) {
		for _, e := range r.Passages {
			e.Score, e.Signature = 0, ""
			data, err := e.Encode()
			b.Must(err)
			lines = append(lines, string(data))
		}
		return append(lines, fmt.Sprint(r.Currency))
	}
	was, is := spell(before), spell(after)
	for i := range min(len(was), len(is)) {
		b.Expect(trial.HidesWholly, was[i] == is[i], "as before: "+was[i], "%s", is[i])
	}
	for i, e := range after.Passages {
		score := before.Passages[i].Score
		same := oracle.SameScore(score, e.Score) || math.Abs(score-e.Score) < 1.5e-6 // an envelope's is rounded to six places
		b.Expect(trial.HidesWholly, same, fmt.Sprintf("the score %v for %q, as before", score, e.Path), "%v", e.Score)
	}
}

func (b *bench) judgeDiagnostics(name string) {
	report, err := b.retriever.As(name).Diagnose(b.Ctx, "")
	b.Succeeds(trial.HidesWholly, "diagnose", err)
	var got []string
	for _, o := range report.Objects {
		got = append(got, fmt.Sprint(o.Outcome, " ", o.Path))
	}
	for _, bucket := range report.Aggregates {
		got = append(got, fmt.Sprint(bucket.Value, " ", bucket.Count))
	}
	slices.Sort(got)
	want := b.now.Diagnostics(name)
	b.Expect(trial.HidesWholly, slices.Equal(got, want), "the diagnostics "+trial.Quotes(want), "%s", trial.Quotes(got))
}

// judgeCitations verifies every envelope so far, as it is and with a byte changed.
func (b *bench) judgeCitations(name string) {
	view := b.now.View(name)
	for _, c := range b.cited {
		want := retrieve.FindingStale
		if !b.now.May(name, "read", c.Path) {
			want = retrieve.FindingWithheld
		} else if view[c.Path].File == c.file {
			want = retrieve.FindingCurrent
		}
		forged := c.Envelope
		forged.Passage = "!" + forged.Passage[1:]
		for e, want := range map[*envelope.Envelope]retrieve.Finding{&c.Envelope: want, &forged: retrieve.FindingInvalid} {
			verdict, err := b.retriever.As(name).Verify(b.Ctx, e)
			b.Succeeds(trial.Cites, "verify", err)
			b.Expect(trial.Cites, verdict.Finding == want, fmt.Sprintf("%s for %s of %q", want, trial.Quote(e.Passage), e.Path), "%s", verdict.Finding)
		}
	}
}
