//go:build linux

package main

import (
	"log"
	"time"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/reference/lexical"
)

func (r *run) open() *retrieve.Retriever {
	return must(retrieve.Open(r.ctx, r.dir, retrieve.Options{Index: lexical.Open, State: r.state}))
}

// search times one query for the top 10, which must be current.
func (r *run) search(c *retrieve.Caller, query string) time.Duration {
	var results retrieve.Results
	took := timed(func() { results = must(c.Search(r.ctx, query, 10)) })
	if results.SnapshotStatus != envelope.Current {
		log.Panicf("a search was %s %v", results.SnapshotStatus, results.Reasons)
	}
	return took
}

func (r *run) sdk(peer peerTimes, stock bleveTimes) {
	log.Print("SDK")
	retriever := r.open()
	defer retriever.Close()
	must(retriever.Sync(r.ctx))
	half, many := retriever.As("half"), retriever.As("many")

	// As for Bleve, each query is asked once.
	texts := r.Queries(2 * queries)
	r.search(half, texts[queries])
	r.plain("A principal's first query ever, in a running process", r.search(many, texts[queries]))
	times := sample(queries, func(i int) time.Duration { return r.search(half, texts[i]) })
	r.faster("Top 10, half the corpus visible, p50", times.median(), baseline{"Bleve's `Filter`", stock.search["half"].median()}, 4)
	r.faster("The same, p99", times.percentile(99), baseline{"Bleve's `Filter`", stock.search["half"].percentile(99)}, 4)
	labelled := sample(queries, func(i int) time.Duration { return r.search(many, texts[queries+i]) })
	r.faster("Top 10 through 500 labels, p50", labelled.median(), baseline{"Bleve's `Filter`", stock.search["many"].median()}, 8)

	all := retriever.As("all")
	r.search(all, texts[0])
	var firstQuery samples
	edited := sample(50, func(i int) time.Duration {
		took := timed(func() {
			r.edit()
			must(retriever.Sync(r.ctx))
			if status := must(half.Status(r.ctx)); status.Attestation == nil {
				log.Panicf("after a sync the status is %s %v", status.SnapshotStatus, status.Reasons)
			}
		})
		firstQuery = append(firstQuery, r.search(all, texts[i]))
		return took
	})
	warm := sample(50, func(i int) time.Duration { return r.search(all, texts[50+i]) })
	r.faster("Running process: edit to attested `current`", edited.median(), peer.again, 50)
	r.more("A principal's first query after a change", firstQuery.median(), baseline{"their warm query", warm.median()}, 50*time.Millisecond)

	cited := must(half.Search(r.ctx, texts[0], 1))
	for _, call := range []struct {
		name string
		op   func()
	}{
		{"Status", func() { must(half.Status(r.ctx)) }},
		{"Feed", func() { must(half.Feed(r.ctx, cited.Watermark-1)) }},
		{"Verify", func() { must(half.Verify(r.ctx, &cited.Passages[0])) }},
		{"Diagnose", func() { must(all.Diagnose(r.ctx, "")) }},
		{"Manifest", func() { must(half.Manifest(r.ctx)) }},
	} {
		r.plain("SDK `"+call.name+"`", sample(9, func(int) time.Duration { return timed(call.op) }).median())
	}
}
