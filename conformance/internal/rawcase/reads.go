package rawcase

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/conformance/internal/oracle"
	"github.com/cambium-retrieve/retrieve/conformance/internal/trial"
)

var describe = newStep("describe", func(b *bench) { b.describe() })

func (b *bench) describe() adapter.Description {
	d, err := b.store.Describe(b.Ctx)
	b.Succeeds(trial.Describes, "describe", err)
	b.Expect(trial.Describes, d.Name != "" && d.Version != "" && trial.AreModes(d.Modes),
		"a name, a version, and one or more of filtered, scoped and pre-bounded", "name %q, version %q, modes %q", d.Name, d.Version, d.Modes)
	if was := b.described; was != nil {
		b.Expect(trial.Describes, d.Component == was.Component && slices.Equal(d.Modes, was.Modes) && maps.Equal(d.Layers, was.Layers),
			fmt.Sprint("as before: ", was.Component, was.Modes, was.Layers), "%v %v %v", d.Component, d.Modes, d.Layers)
	}
	d.Layers = maps.Clone(d.Layers)
	b.described = &d
	return d
}

var audit = newStep("read everything back", func(b *bench) { b.audit(trial.Lists) })

func list(pages ...string) step {
	return newStep("inventory of the pages "+trial.Quotes(pages), func(b *bench) {
		var s adapter.Selection
		for _, page := range pages {
			s.Objects = append(s.Objects, b.identify("page", page))
		}
		b.inventory(trial.Lists, s)
	})
}

func search(text string, labels ...string) step { return top(20, text, labels...) }

func top(limit int, text string, labels ...string) step {
	return newStep(fmt.Sprintf("search for %s with labels %s and limit %d", trial.Quote(text), trial.Quotes(labels), limit), func(b *bench) {
		b.search(adapter.Query{Text: text, Labels: labels, Limit: limit})
	})
}

// asWords searches for texts that a query language would take as syntax.
func asWords(texts ...string) step {
	return newStep("search for each of "+trial.Quotes(texts), func(b *bench) {
		for _, text := range texts {
			b.search(adapter.Query{Text: text, Labels: []string{red}, Limit: 20})
		}
	})
}

// apart gives each label a chunk of its own, and searches with each in turn.
func apart(labels ...string) []step {
	var puts []part
	var searches []step
	for i, label := range labels {
		puts = append(puts, put(fmt.Sprintf("p%d/otter", i), label))
		searches = append(searches, search("otter", label))
	}
	return append([]step{apply(puts...)}, searches...)
}

var findEach = newStep("search for each chunk's own words", func(b *bench) {
	for _, c := range b.want.Visible([]string{red}) {
		words := strings.TrimSuffix(c.Text, " "+oracle.Everywhere)
		hits := b.search(adapter.Query{Text: words, Labels: []string{red}, Limit: 3})
		b.Expect(trial.FindsItself, slices.ContainsFunc(hits, func(h adapter.Hit) bool { return h.ID == c.ID }),
			b.name(c.ID)+" among the first three hits", "the search for %q returned %s", words, b.hits(hits))
	}
})

// crowd searches with two labels from several goroutines, while the batch, if
// any, is applied. The batch must leave the chunks of those labels alone.
func crowd(parts ...part) step {
	text := "search as red and as blue, all at once"
	if len(parts) > 0 {
		text += ", during apply: " + describeParts(parts)
	}
	return newStep(text, func(b *bench) {
		type answer struct {
			query  adapter.Query
			result adapter.Result
			err    error
		}
		answers := make([]answer, 32)
		var jobs []func()
		for share := range slices.Chunk(answers, 8) {
			jobs = append(jobs, func() {
				for i := range share {
					a := &share[i]
					a.query = adapter.Query{Text: oracle.Everywhere, Labels: []string{[]string{red, blue}[i%2]}, Limit: 20}
					a.result, a.err = b.store.Search(b.Ctx, a.query)
				}
			})
		}
		var err error
		if len(parts) > 0 {
			batch := b.batch(parts)
			b.took(batch)
			jobs = append(jobs, func() { err = b.send(b.Ctx, batch) })
		}
		b.Together(jobs...)
		b.Succeeds(trial.Applies, "apply", err)
		for _, a := range answers {
			b.Succeeds(trial.Shared, "a concurrent search", a.err)
			b.judge(b.want, a.query, a.result.Hits)
		}
		b.audit(trial.Applies)
	})
}
