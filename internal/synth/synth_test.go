package synth_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cambium-retrieve/retrieve/host"
	"github.com/cambium-retrieve/retrieve/internal/chunk"
	"github.com/cambium-retrieve/retrieve/internal/frontmatter"
	"github.com/cambium-retrieve/retrieve/internal/policy"
	"github.com/cambium-retrieve/retrieve/internal/synth"
	"github.com/cambium-retrieve/retrieve/internal/tree"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestPagesDependOnSeedAlone(t *testing.T) {
	_, page := synth.Corpus{Pages: 10}.Page(7)
	if _, again := (synth.Corpus{Pages: 1000}).Page(7); !bytes.Equal(page, again) {
		t.Error("a page changed with the size of the corpus")
	}
	if _, other := (synth.Corpus{Pages: 10, Seed: 1}).Page(7); bytes.Equal(page, other) {
		t.Error("a page did not change with the seed")
	}
}

func TestPageSize(t *testing.T) {
	for option, want := range map[int]int{0: 4096, 1000: 1000, 20_000: 20_000} {
		c, total := synth.Corpus{Pages: 200, PageSize: option}, 0
		for i := range c.Pages {
			path, page := c.Page(i)
			total += len(page)
			if n := len(chunk.Split(page, frontmatter.Body(path, page))); want <= 4096 && n != 5 {
				t.Fatalf("%s has %d chunks, want 5", path, n)
			}
		}
		if mean := total / c.Pages; mean < want*95/100 || mean > want*105/100 {
			t.Errorf("mean size %d, want about %d", mean, want)
		}
	}
}

func TestQueriesComeFromTheText(t *testing.T) {
	c := synth.Corpus{Pages: 1}
	_, page := c.Page(0)
	for _, query := range c.Queries(50) {
		words := strings.Fields(query)
		absent := func(word string) bool { return !bytes.Contains(page, []byte(word)) }
		if len(words) < 2 || len(words) > 4 || slices.ContainsFunc(words, absent) {
			t.Errorf("query %q is not 2 to 4 words of the page", query)
		}
	}
}

func TestPolicyAdmitsAllButDrafts(t *testing.T) {
	c, dir := synth.Corpus{Pages: 200}, t.TempDir()
	check(t, c.Write(dir))
	p, err := policy.Load(t.Context(), tree.Dir(dir), ".", nil)
	check(t, err)
	for i := range c.Pages {
		path, _ := c.Page(i)
		page, err := os.ReadFile(filepath.Join(dir, path))
		check(t, err)
		fields, err := frontmatter.Parse(path, page)
		check(t, err)
		reading := p.Read(func(from string) (any, error) { return fields.Lookup(strings.TrimPrefix(from, "frontmatter.")) })
		verdict, err := p.Decide(t.Context(), reading.Rule, reading.Facts, "2027-01-01")
		check(t, err)
		if eligible := verdict.Outcome == policy.Eligible; eligible == (i == 198) {
			t.Errorf("%s: %+v, %+v", path, verdict, reading.Refusal)
		}
	}
}

func TestGrants(t *testing.T) {
	type reach struct{ pages, labels int }
	for shape, want := range map[synth.Grants]map[string]reach{
		synth.FolderGrants: {"all": {1000, 501}, "half": {500, 1}, "many": {500, 500}, "few": {20, 20}},
		synth.PageGrants:   {"all": {1000, 1000}, "half": {500, 500}},
	} {
		c, dir := synth.Corpus{Pages: 1000, PageSize: 1, Grants: shape}, t.TempDir()
		check(t, c.Write(dir))
		paths := make([]string, c.Pages)
		for i := range paths {
			paths[i], _ = c.Page(i)
		}
		grants := host.NewFile(filepath.Join(dir, "grants.yaml"))
		evidence, err := grants.Observe(t.Context())
		check(t, err)
		byPage, err := grants.Label(t.Context(), evidence, paths)
		check(t, err)
		labels := slices.Concat(byPage...)
		reachOf := func(name string) reach {
			rights, err := grants.Resolve(t.Context(), evidence, host.Principal{Name: name}, labels)
			check(t, err)
			pages, distinct := 0, map[string]bool{}
			for i, r := range rights {
				if r.Has(host.Read) {
					pages, distinct[labels[i]] = pages+1, true
				}
			}
			return reach{pages, len(distinct)}
		}
		for name, want := range want {
			if got := reachOf(name); got != want {
				t.Errorf("shape %d: %s reaches %+v, want %+v", shape, name, got, want)
			}
		}
		if first, last := reachOf("user0"), reachOf("user7"); first.pages <= 500 || last.pages == 0 || last.pages >= 500 {
			t.Errorf("shape %d: user0 reaches %+v and user7 %+v", shape, first, last)
		}
	}
}

func BenchmarkPage(b *testing.B) {
	for i := 0; b.Loop(); i++ {
		synth.Corpus{}.Page(i)
	}
}
