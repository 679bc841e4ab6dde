package lexical

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/blevesearch/bleve/v2"

	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/internal/chunk"
	"github.com/cambium-retrieve/retrieve/internal/frontmatter"
	"github.com/cambium-retrieve/retrieve/internal/synth"
)

func bySize(b *testing.B, run func(*testing.B, synth.Corpus)) {
	for _, c := range synth.Sizes() {
		b.Run(fmt.Sprint("pages=", c.Pages), func(b *testing.B) { run(b, c) })
	}
}

func split(path string, page []byte, labels ...string) (chunks []adapter.Chunk) {
	for _, c := range chunk.Split(page, frontmatter.Body(path, page)) {
		text := string(page[c.Start:c.End])
		chunks = append(chunks, adapter.Chunk{
			Entry: adapter.Entry{ID: id(path, c.Start, text), Object: id(path), Labels: labels},
			Text:  text,
		})
	}
	return chunks
}

// pageChunks labels a page as the corpus's grants do.
func pageChunks(c synth.Corpus, i int) []adapter.Chunk {
	path, page := c.Page(i)
	if strings.HasPrefix(path, "broad/") {
		return split(path, page, "broad")
	}
	return split(path, page, path[:len("teams/g000")])
}

// audiences holds two ways to reach half of a corpus.
func audiences() [][]string {
	var teams []string
	for group := 1; group < 1000; group += 2 {
		teams = append(teams, fmt.Sprintf("teams/g%03d", group))
	}
	return [][]string{{"broad"}, teams}
}

// inBatches yields a corpus about 16 MiB at a time, without timing the generator.
func inBatches(b *testing.B, c synth.Corpus, apply func(chunks []adapter.Chunk, more bool)) {
	const pages = 4000
	for first := 0; first < c.Pages; first += pages {
		b.StopTimer()
		var chunks []adapter.Chunk
		for i := first; i < min(first+pages, c.Pages); i++ {
			chunks = append(chunks, pageChunks(c, i)...)
		}
		b.StartTimer()
		apply(chunks, first+pages < c.Pages)
	}
}

// timed calls op with rising numbers, and reports percentiles of its duration.
func timed(b *testing.B, prepare, op func(i int)) {
	var times []time.Duration
	for i := 0; b.Loop(); i++ {
		if prepare != nil {
			b.StopTimer()
			prepare(i)
			b.StartTimer()
		}
		start := time.Now()
		op(i)
		times = append(times, time.Since(start))
	}
	slices.Sort(times)
	b.ReportMetric(times[len(times)/2].Seconds()*1000, "p50-ms")
	b.ReportMetric(times[len(times)*99/100].Seconds()*1000, "p99-ms")
}

func BenchmarkLexical(b *testing.B) {
	bySize(b, func(b *testing.B, c synth.Corpus) {
		dir, queries := b.TempDir(), c.Queries(2000)
		l := open(b, dir)
		build := func(b *testing.B) {
			check(b, l.Drop(b.Context()))
			inBatches(b, c, func(chunks []adapter.Chunk, more bool) {
				check(b, l.Apply(b.Context(), adapter.Batch{Stamp: stamp(1), Put: chunks, More: more}))
			})
		}
		b.Run("build", func(b *testing.B) {
			for b.Loop() {
				build(b)
			}
			b.ReportMetric(float64(5*c.Pages*b.N)/b.Elapsed().Seconds(), "chunks/s")
		})
		if segmentsOf(b, l) == 0 { // "build" was not selected
			build(b)
		}
		ask := func(b *testing.B, l *lexical, labels []string, i int) {
			search(b, l, adapter.Query{Text: queries[i%len(queries)], Labels: labels, Limit: 10})
		}
		readBack := func(b *testing.B, l *lexical, selection adapter.Selection) {
			_, err := l.Inventory(b.Context(), selection, func(adapter.Entry) error { return nil })
			check(b, err)
		}
		cold := func(name string, op func(*testing.B, *lexical)) {
			b.Run(name, func(b *testing.B) {
				timed(b, nil, func(int) {
					fresh := open(b, dir)
					op(b, fresh)
					check(b, fresh.Close())
				})
			})
		}
		cold("open-and-count", func(b *testing.B, l *lexical) { readBack(b, l, adapter.Selection{}) })
		cold("open-and-search", func(b *testing.B, l *lexical) { ask(b, l, audiences()[0], 0) })
		b.Run("inventory", func(b *testing.B) { timed(b, nil, func(int) { readBack(b, l, everything) }) })
		for _, labels := range audiences() {
			b.Run(fmt.Sprintf("search/labels=%d", len(labels)), func(b *testing.B) {
				l.cache = newCache(cacheBytes)
				l.cache.resize(l.latest.Total)
				timed(b, nil, func(i int) { ask(b, l, labels, i) })
			})
		}

		// Each edit replaces a page that no edit has touched, while there are any.
		edits, held := 0, map[int][]adapter.Chunk{}
		edit := func() adapter.Batch {
			edits++
			page := edits * 7919 % c.Pages
			if held[page] == nil {
				held[page] = pageChunks(c, page)
			}
			batch := adapter.Batch{Stamp: stamp(1 + edits), Put: pageChunks(synth.Corpus{Seed: uint64(edits)}, page)}
			for _, old := range held[page] {
				batch.Delete = append(batch.Delete, old.ID)
			}
			held[page] = batch.Put
			return batch
		}
		b.Run("update-and-read-back", func(b *testing.B) {
			var batch adapter.Batch
			timed(b, func(int) { batch = edit() }, func(int) {
				check(b, l.Apply(b.Context(), batch))
				readBack(b, l, adapter.Selection{Objects: []digest.Digest{batch.Put[0].Object}})
			})
			b.ReportMetric(float64(segmentsOf(b, l)), "segments")
		})
		b.Run("search-after-update", func(b *testing.B) {
			labels := audiences()[1]
			timed(b, func(int) { check(b, l.Apply(b.Context(), edit())) }, func(i int) { ask(b, l, labels, i) })
		})
	})
}

// BenchmarkBleveFilter is the baseline for search: Bleve with a lean mapping,
// and a filter on labels that leaves hidden chunks in its statistics.
func BenchmarkBleveFilter(b *testing.B) {
	bySize(b, func(b *testing.B, c synth.Corpus) {
		mapping := bleve.NewIndexMapping()
		mapping.DefaultMapping = bleve.NewDocumentStaticMapping()
		for name, analyser := range map[string]string{textField: "standard", labelField: "keyword"} {
			f := bleve.NewTextFieldMapping()
			f.Analyzer, f.Store, f.IncludeInAll, f.IncludeTermVectors, f.DocValues = analyser, false, false, false, false
			mapping.DefaultMapping.AddFieldMappingsAt(name, f)
		}
		stock, err := bleve.New(filepath.Join(b.TempDir(), "stock"), mapping)
		check(b, err)
		defer stock.Close()
		inBatches(b, c, func(chunks []adapter.Chunk, _ bool) {
			batch := stock.NewBatch()
			for _, c := range chunks {
				check(b, batch.Index(c.ID.Hex(), map[string]any{textField: c.Text, labelField: c.Labels}))
			}
			check(b, stock.Batch(batch))
		})
		for stock.StatsMap()["index"].(map[string]any)["index_bgthreads_active"] == true {
			time.Sleep(100 * time.Millisecond) // let it finish merging
		}
		queries := c.Queries(2000)
		for _, labels := range audiences() {
			b.Run(fmt.Sprintf("search/labels=%d", len(labels)), func(b *testing.B) {
				filter := bleve.NewDisjunctionQuery()
				for _, label := range labels {
					term := bleve.NewTermQuery(label)
					term.SetField(labelField)
					filter.AddQuery(term)
				}
				timed(b, nil, func(i int) {
					match, query := bleve.NewMatchQuery(queries[i%len(queries)]), bleve.NewBooleanQuery()
					match.SetField(textField)
					query.AddMust(match)
					query.AddFilter(filter)
					_, err := stock.Search(bleve.NewSearchRequest(query))
					check(b, err)
				})
			})
		}
	})
}
