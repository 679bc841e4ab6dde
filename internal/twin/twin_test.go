package twin_test

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/attest"
	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/host"
	"github.com/cambium-retrieve/retrieve/internal/canon"
	"github.com/cambium-retrieve/retrieve/internal/cli"
	"github.com/cambium-retrieve/retrieve/internal/twin"
	"github.com/cambium-retrieve/retrieve/reference/lexical"
)

var (
	first     = flag.Uint64("first", 0, "the first seed")
	histories = flag.Uint64("histories", 12, "how many histories to play through the SDK; the command line gets a quarter as many")
)

// Spec: ISO-1.
func TestHiddenPagesChangeNothingThroughTheSDK(t *testing.T) {
	t.Parallel()
	var seen transcript
	twin.Run(t, *first, *first+*histories, func(t *testing.T, w twin.World) twin.Probe { return openSDK(t, w, lexical.Open, &seen) })
	seen.mustHold(t, `"passage"`, `"retrieval_snapshot_status":"current"`, `"retrieval_snapshot_status":"stale"`, `"attestation"`,
		`"kind":"revoke"`, `"kind":"replace"`, `"claims"`, `"related"`, `"outcome"`, "unknown-principal", `"authentic":true`)
}

// Spec: ISO-1.
func TestHiddenPagesChangeNothingThroughTheCommandLine(t *testing.T) {
	t.Parallel()
	var seen transcript
	twin.Run(t, *first, *first+*histories/4, func(_ *testing.T, w twin.World) twin.Probe { return &cliProbe{World: w, seen: &seen} })
	seen.mustHold(t, `"passage"`, "snapshot: current", "snapshot: stale", "excluded:", `"events"`)
}

func TestIndexWideStatisticsAreCaught(t *testing.T) {
	t.Parallel()
	open := func(ctx context.Context, home adapter.Home) (adapter.Adapter, error) {
		index, err := lexical.Open(ctx, home)
		return filterAfterScoring{index}, err
	}
	for seed := range uint64(10) {
		difference := twin.Play(t, seed, func(t *testing.T, w twin.World) twin.Probe { return openSDK(t, w, open, new(transcript)) })
		if strings.Contains(difference, "score") {
			return
		}
	}
	t.Error("ten histories did not tell a filter from isolation")
}

// filterAfterScoring returns only visible chunks, but scores them among all.
type filterAfterScoring struct{ adapter.Adapter }

func (f filterAfterScoring) Conformance() attest.Conformance {
	return f.Adapter.(attest.Certified).Conformance()
}

func (f filterAfterScoring) Search(ctx context.Context, q adapter.Query) (adapter.Result, error) {
	all, visible := map[string]bool{}, map[digest.Digest]bool{}
	_, err := f.Inventory(ctx, adapter.Selection{All: true}, func(e adapter.Entry) error {
		for _, label := range e.Labels {
			all[label], visible[e.ID] = true, visible[e.ID] || slices.Contains(q.Labels, label)
		}
		return nil
	})
	if err != nil {
		return adapter.Result{}, err
	}
	result, err := f.Adapter.Search(ctx, adapter.Query{Text: q.Text, Labels: slices.Sorted(maps.Keys(all)), Limit: 1000})
	result.Hits = slices.DeleteFunc(result.Hits, func(h adapter.Hit) bool { return !visible[h.ID] })
	result.Hits = result.Hits[:min(len(result.Hits), q.Limit)]
	return result, err
}

// A transcript keeps the start of what the probes got, to show that the
// histories compared something.
type transcript struct{ strings.Builder }

func (s *transcript) keep(answer string) string {
	if s.Len() < 16<<20 {
		s.WriteString(answer)
	}
	return answer
}

func (s *transcript) mustHold(t *testing.T, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(s.String(), part) {
			t.Errorf("no history gave an answer with %s", part)
		}
	}
}

type sdkProbe struct {
	r      *retrieve.Retriever
	dir    string
	seen   *transcript
	issued []envelope.Envelope
}

func openSDK(t *testing.T, w twin.World, index adapter.Opener, seen *transcript) twin.Probe {
	opts := retrieve.Options{Index: index, State: w.State, Now: w.Now}
	if w.Scoped {
		opts.ScopedTo = twin.Principal
	}
	r, err := retrieve.Open(t.Context(), w.Dir, opts)
	if err != nil {
		t.Fatal(err)
	}
	return &sdkProbe{r: r, dir: w.Dir, seen: seen}
}

func show(v any, err error) string {
	data, encodeErr := canon.Marshal(v)
	return fmt.Sprintf("%s %v %v\n", strings.ReplaceAll(string(data), `,"`, ",\n\""), err, encodeErr)
}

func (p *sdkProbe) Close() error { return p.r.Close() }

func (p *sdkProbe) Sync(ctx context.Context) string {
	report, err := p.r.Sync(ctx)
	return show([]any{report.Method, report.ExpiresAt}, err)
}

func (p *sdkProbe) Ask(ctx context.Context, q twin.Question) string {
	c := p.r.As(twin.Principal)
	results, err := c.Search(ctx, q.Query, q.K)
	answer := show(results, err) + show(c.Manifest(ctx)) + show(c.Feed(ctx, q.Since)) + show(c.Status(ctx)) +
		show(c.Diagnose(ctx, "")) + show(c.Diagnose(ctx, q.Path)) +
		show(c.Preview(ctx, retrieve.Candidate{Host: host.NewFile(p.dir + "/grants.yaml")}))
	p.issued = append(p.issued, results.Passages[:min(1, len(results.Passages))]...)
	var hits []adapter.Hit
	for i := range p.issued {
		answer += show(c.Verify(ctx, &p.issued[i]))
		hits = append(hits, adapter.Hit{ID: p.issued[i].Span.ChunkID, Score: 1})
	}
	return p.seen.keep(answer + show(c.Gate(ctx, hits[max(0, len(hits)-2):])))
}

type cliProbe struct {
	twin.World
	seen *transcript
	log  string
}

func (p *cliProbe) run(ctx context.Context, args ...string) string {
	args = append(args, "-C", p.Dir, "--state", p.State, "--as", twin.Principal, "--scoped="+strconv.FormatBool(p.Scoped))
	var stdout, stderr strings.Builder
	code := cli.Run(ctx, cli.Env{Stdin: strings.NewReader(p.log), Stdout: &stdout, Stderr: &stderr, Now: p.Now}, args)
	if args[0] == "search" && args[1] == "--json" {
		p.log += stdout.String()
	}
	return p.seen.keep(fmt.Sprintf("%s: exit %d\n%s\n%s\n", args[0], code, &stdout, &stderr))
}

func (p *cliProbe) Close() error { return nil }

func (p *cliProbe) Sync(ctx context.Context) string { return p.run(ctx, "sync") }

func (p *cliProbe) Ask(ctx context.Context, q twin.Question) string {
	k := strconv.Itoa(q.K)
	return p.run(ctx, "search", "--json", "-k", k, q.Query) + p.run(ctx, "search", "--require-current", "-k", k, q.Query) +
		p.run(ctx, "manifest") + p.run(ctx, "feed", "--since", strconv.Itoa(q.Since)) + p.run(ctx, "status") +
		p.run(ctx, "diagnose", "--json") + p.run(ctx, "diagnose", q.Path) + p.run(ctx, "verify", "-")
}
