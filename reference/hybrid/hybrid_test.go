package hybrid_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/attest"
	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/manifest"
	"github.com/cambium-retrieve/retrieve/reference/hybrid"
	"github.com/cambium-retrieve/retrieve/reference/lexical"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func id(name string) digest.Digest { return digest.Of([]byte(name)) }

func batch(watermark int, label string, texts ...string) adapter.Batch {
	b := adapter.Batch{Stamp: adapter.Stamp{Index: id("build"), Watermark: watermark}}
	for _, text := range texts {
		b.Put = append(b.Put, adapter.Chunk{Entry: adapter.Entry{ID: id(text), Object: id(text), Labels: []string{label}}, Text: text})
	}
	return b
}

// A leg is a lexical index that a test can reach, and make claim other things.
type leg struct {
	adapter.Adapter
	home     adapter.Home
	describe func(*adapter.Description)
	certify  func(*attest.Conformance)
	fault    error
}

func (l *leg) open(ctx context.Context, home adapter.Home) (_ adapter.Adapter, err error) {
	l.home = home
	l.Adapter, err = lexical.Open(ctx, home)
	return l, err
}

func (l *leg) Describe(ctx context.Context) (adapter.Description, error) {
	d, err := l.Adapter.Describe(ctx)
	if l.describe != nil {
		l.describe(&d)
	}
	return d, err
}

func (l *leg) Conformance() attest.Conformance {
	c := l.Adapter.(attest.Certified).Conformance()
	if l.certify != nil {
		l.certify(&c)
	}
	return c
}

func (l *leg) Apply(ctx context.Context, b adapter.Batch) error {
	if l.fault != nil {
		return l.fault
	}
	return l.Adapter.Apply(ctx, b)
}

func (l *leg) Search(ctx context.Context, q adapter.Query) (adapter.Result, error) {
	result, err := l.Adapter.Search(ctx, q)
	return result, errors.Join(err, l.fault)
}

func (l *leg) Close() error { return l.Adapter.(io.Closer).Close() }

func open(t *testing.T, name string, a, b adapter.Opener) adapter.Adapter {
	t.Helper()
	pair, err := hybrid.Of(a, b)(t.Context(), adapter.Home{Dir: t.TempDir(), Name: name})
	must(t, err)
	t.Cleanup(func() { must(t, pair.(io.Closer).Close()) })
	return pair
}

func newPair(t *testing.T) (adapter.Adapter, [2]*leg) {
	legs := [2]*leg{{}, {}}
	return open(t, "name", legs[0].open, legs[1].open), legs
}

var otters = adapter.Query{Text: "otter", Labels: []string{"staff"}, Limit: 9}

func TestDriftInEitherLegShows(t *testing.T) {
	deletion := batch(1, "")
	deletion.Delete = []digest.Digest{id("otter")}
	for name, c := range map[string]struct {
		drift   adapter.Batch
		chunk   string
		total   int
		recount bool
	}{
		"deleted":    {deletion, "otter", 2, true},
		"planted":    {batch(1, "staff", "zebra"), "zebra", 3, true},
		"relabelled": {batch(1, "everyone", "otter"), "otter", 2, false},
	} {
		for i := range 2 {
			t.Run(fmt.Sprint(name, " in leg ", i+1), func(t *testing.T) {
				pair, legs := newPair(t)
				must(t, pair.Apply(t.Context(), batch(1, "staff", "otter", "violin")))
				must(t, legs[i].Apply(t.Context(), c.drift))

				labels := map[digest.Digest]string{}
				summary, err := pair.Inventory(t.Context(), adapter.Selection{All: true}, func(e adapter.Entry) error {
					labels[e.ID] += strings.Join(e.Labels, ",")
					return nil
				})
				must(t, err)
				if labels[id("violin")] != "staff" || !strings.HasSuffix(labels[id(c.chunk)], "the legs disagree") || summary.Total != c.total {
					t.Errorf("listed %v, in a total of %d", labels, summary.Total)
				}
				summary, err = pair.Inventory(t.Context(), adapter.Selection{}, nil)
				if must(t, err); (summary.Total != 2) != c.recount {
					t.Errorf("a partial read-back counts %d", summary.Total)
				}
			})
		}
	}
}

func TestOneLegFails(t *testing.T) {
	for i := range 2 {
		pair, legs := newPair(t)
		must(t, pair.Apply(t.Context(), batch(1, "staff", "otter")))

		legs[i].fault = errors.New("unreachable")
		revocation := batch(2, "hr", "otter")
		_, searchErr := pair.Search(t.Context(), otters)
		if err := pair.Apply(t.Context(), revocation); !errors.Is(err, legs[i].fault) || !errors.Is(searchErr, legs[i].fault) {
			t.Errorf("apply gave %v, and search %v", err, searchErr)
		}
		legs[i].fault = nil
		healthy, _ := legs[1-i].Search(t.Context(), otters)
		if got, _ := pair.Search(t.Context(), otters); got.Watermark != 1 || len(got.Hits) != 1 || len(healthy.Hits) != 0 {
			t.Errorf("the pair gave %v, and its healthy leg %v", got, healthy)
		}

		must(t, pair.Apply(t.Context(), revocation))
		if got, _ := pair.Search(t.Context(), otters); got.Watermark != 2 || len(got.Hits) != 0 {
			t.Errorf("after a retry, the pair gave %v", got)
		}

		must(t, legs[i].Drop(t.Context()))
		_, err := pair.Inventory(t.Context(), adapter.Selection{}, nil)
		if got, _ := pair.Search(t.Context(), otters); got.Stamp != (adapter.Stamp{}) || !errors.Is(err, adapter.ErrDamaged) {
			t.Errorf("with a leg lost, search gave %v and inventory %v", got, err)
		}
	}
}

func TestLegsThatHaveDivergedAreDamaged(t *testing.T) {
	pair, legs := newPair(t)
	must(t, pair.Apply(t.Context(), batch(2, "staff", "otter")))
	must(t, legs[0].Apply(t.Context(), batch(9, "staff")))
	late, between := pair.Apply(t.Context(), batch(1, "staff")), pair.Apply(t.Context(), batch(3, "staff"))
	if !errors.Is(late, adapter.ErrOutOfOrder) || errors.Is(late, adapter.ErrDamaged) || !errors.Is(between, adapter.ErrDamaged) {
		t.Errorf("a batch late for both legs gave %v, and one late for one gave %v", late, between)
	}
}

func TestDescription(t *testing.T) {
	pair, legs := newPair(t)
	legs[0].describe = func(d *adapter.Description) { d.Layers = map[string]string{"analyser": "a", "ranking": "r"} }
	legs[1].describe = func(d *adapter.Description) {
		d.Name, d.Modes, d.Layers = "other", []manifest.Mode{manifest.Scoped}, map[string]string{adapter.Embedder: "e", "ranking": "s"}
	}
	got, err := pair.Describe(t.Context())
	want := adapter.Description{
		Component: manifest.Component{Name: "cambium-hybrid(cambium-lexical 1, other 1)", Version: "1"},
		Modes:     []manifest.Mode{manifest.Scoped},
		Layers:    map[string]string{"analyser": "a", adapter.Embedder: "e", "ranking": "r + s", "fusion": "reciprocal-rank k=60 depth=50"},
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestCertifiedOnlyAsFarAsItsLegs(t *testing.T) {
	covered := func(pair adapter.Adapter) []manifest.Mode {
		d, err := pair.Describe(t.Context())
		must(t, err)
		c := pair.(attest.Certified).Conformance()
		return slices.DeleteFunc(d.Modes, func(mode manifest.Mode) bool { return !c.Covers(attest.Retriever, d.Component, mode) })
	}
	for name, c := range map[string]struct {
		certify func(*attest.Conformance)
		modes   int
	}{
		"a full record":   {nil, 3},
		"one mode":        {func(c *attest.Conformance) { c.Modes = c.Modes[:1] }, 1},
		"another suite":   {func(c *attest.Conformance) { c.Suite = "0" }, 0},
		"another release": {func(c *attest.Conformance) { c.Component.Version = "0" }, 0},
		"a Host's record": {func(c *attest.Conformance) { c.Role = attest.Host }, 0},
	} {
		for i := range 2 {
			pair, legs := newPair(t)
			legs[i].certify = c.certify
			if got := covered(pair); len(got) != c.modes {
				t.Errorf("with %s for leg %d, the pair is certified for %q", name, i+1, got)
			}
		}
	}
	uncertified := func(ctx context.Context, home adapter.Home) (adapter.Adapter, error) {
		a, err := lexical.Open(ctx, home)
		return struct{ adapter.Adapter }{a}, err
	}
	if got := covered(open(t, "name", lexical.Open, uncertified)); len(got) != 0 {
		t.Errorf("with no record for a leg, the pair is certified for %q", got)
	}
}

func TestLegsHaveHomesOfTheirOwn(t *testing.T) {
	seen := map[string]bool{}
	for _, name := range []string{strings.Repeat("a", 62) + "1", strings.Repeat("a", 62) + "2"} {
		legs := [2]*leg{{}, {}}
		open(t, name, legs[0].open, legs[1].open)
		for _, l := range legs {
			if seen[l.home.Name] || seen[l.home.Dir] || !regexp.MustCompile(`^[a-z0-9-]{1,63}$`).MatchString(l.home.Name) {
				t.Errorf("a leg has the home %v", l.home)
			}
			seen[l.home.Name], seen[l.home.Dir] = true, true
		}
	}
}

func TestFailedOpenClosesTheOtherLeg(t *testing.T) {
	first, refusal := &leg{}, errors.New("bad settings")
	failing := func(context.Context, adapter.Home) (adapter.Adapter, error) { return nil, refusal }
	if _, err := hybrid.Of(first.open, failing)(t.Context(), adapter.Home{Dir: t.TempDir()}); !errors.Is(err, refusal) {
		t.Errorf("got %v", err)
	}
	if _, err := first.Search(t.Context(), otters); err == nil {
		t.Error("the first leg is still open")
	}
}
