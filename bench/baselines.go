//go:build linux

package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime/debug"
	"strings"
	"time"

	"github.com/blevesearch/bleve/v2"
	"github.com/blevesearch/bleve/v2/mapping"
	"github.com/go-json-experiment/json"

	"github.com/cambium-retrieve/retrieve/internal/chunk"
	"github.com/cambium-retrieve/retrieve/internal/frontmatter"
)

// peerTimes are the faster peer's first run, and the faster peer's re-run.
type peerTimes struct{ first, again baseline }

func (r *run) peers() (best peerTimes) {
	for _, name := range []string{"LangChain", "LlamaIndex"} {
		cmd := exec.Command(r.python, "bench/peers.py", strings.ToLower(name), r.dir)
		cmd.Stderr = os.Stderr
		var seconds struct {
			First float64 `json:"first"`
			Again float64 `json:"again"`
		}
		check(json.Unmarshal(must(cmd.Output()), &seconds))
		log.Printf("%s: first run %.2f s, re-run %.2f s", name, seconds.First, seconds.Again)
		keepFaster := func(b *baseline, what string, seconds float64) {
			if took := time.Duration(seconds * float64(time.Second)); b.took == 0 || took < b.took {
				*b = baseline{name + what, took}
			}
		}
		keepFaster(&best.first, ", first run", seconds.First)
		keepFaster(&best.again, ", re-run", seconds.Again)
	}
	return best
}

// bleveTimes are those of stock Bleve.
type bleveTimes struct {
	perChunk time.Duration // to index under the default mapping
	search   map[string]samples
}

const (
	queries = 1000
	// The default mapping is timed on no more bytes than this, which flatters it.
	defaultMappingBytes = 10_000 * 4096
)

func (r *run) bleve() bleveTimes {
	defer debug.FreeOSMemory()
	log.Print("indexing with Bleve's default mapping")
	index, chunks, took := r.fillBleve("default", bleve.NewIndexMapping(), min(r.Pages, max(1, defaultMappingBytes/r.PageSize)))
	times := bleveTimes{perChunk: (took + timed(func() { check(index.Close()) })) / time.Duration(chunks), search: map[string]samples{}}

	// For searching it gets a lean mapping, and time to finish merging.
	log.Print("searching with Bleve's filter")
	lean := bleve.NewIndexMapping()
	lean.DefaultMapping = bleve.NewDocumentStaticMapping()
	for name, analyser := range map[string]string{"text": "en", "label": "keyword"} {
		f := bleve.NewTextFieldMapping()
		f.Analyzer, f.Store, f.IncludeInAll, f.IncludeTermVectors, f.DocValues = analyser, false, false, false, false
		lean.DefaultMapping.AddFieldMappingsAt(name, f)
	}
	index, _, _ = r.fillBleve("lean", lean, r.Pages)
	defer index.Close()
	for index.StatsMap()["index"].(map[string]any)["index_bgthreads_active"] == true {
		time.Sleep(100 * time.Millisecond)
	}
	labels := map[string][]string{"half": {"broad"}}
	for team := 1; team < 1000; team += 2 {
		labels["many"] = append(labels["many"], fmt.Sprintf("teams/g%03d", team))
	}
	texts := r.Queries(queries)
	for name, labels := range labels {
		filter := bleve.NewDisjunctionQuery()
		for _, label := range labels {
			term := bleve.NewTermQuery(label)
			term.SetField("label")
			filter.AddQuery(term)
		}
		times.search[name] = sample(queries, func(i int) time.Duration {
			match, query := bleve.NewMatchQuery(texts[i]), bleve.NewBooleanQuery()
			match.SetField("text")
			query.AddMust(match)
			query.AddFilter(filter)
			return timed(func() { must(index.Search(bleve.NewSearchRequest(query))) })
		})
	}
	return times
}

// fillBleve indexes our own chunks of the first pages. Only Bleve's part is timed.
func (r *run) fillBleve(name string, m mapping.IndexMapping, pages int) (index bleve.Index, chunks int, took time.Duration) {
	index = must(bleve.New(filepath.Join(r.scratch, name), m))
	batch := index.NewBatch()
	for i := range pages {
		file, page := r.Page(i)
		label := path.Dir(file)
		if path.Dir(label) == "broad" {
			label = "broad"
		}
		for _, c := range chunk.Split(page, frontmatter.Body(file, page)) {
			chunks++
			took += timed(func() {
				check(batch.Index(fmt.Sprint(file, "#", c.Start), map[string]any{"text": string(page[c.Start:c.End]), "label": label}))
				if batch.Size() == 2000 {
					check(index.Batch(batch))
					batch.Reset()
				}
			})
		}
	}
	return index, chunks, took + timed(func() { check(index.Batch(batch)) })
}
