package vector_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/qdrant/go-client/qdrant"

	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/attest"
	"github.com/cambium-retrieve/retrieve/conformance"
	"github.com/cambium-retrieve/retrieve/embedding"
	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/internal/backends"
	"github.com/cambium-retrieve/retrieve/internal/synth"
	"github.com/cambium-retrieve/retrieve/reference/vector"
)

// quickFill embeds queries with the real model, and documents with the suite's
// embedder at the same length, so that a large index takes seconds to fill.
type quickFill struct{ embedding.Embedder }

func (quickFill) Documents(ctx context.Context, texts []string) ([][]float32, error) {
	vectors, err := conformance.Embedder{}.Documents(ctx, texts)
	for i, v := range vectors {
		vectors[i] = slices.Concat(v, v)[:384]
	}
	return vectors, err
}

// labelSpy notes the labels that the SDK searches with.
type labelSpy struct {
	adapter.Adapter
	attest.Certified
	labels []string
}

func (s *labelSpy) Search(ctx context.Context, query adapter.Query) (adapter.Result, error) {
	s.labels = query.Labels
	return s.Adapter.Search(ctx, query)
}

// BenchmarkSearch takes turns between a governed search for ten passages and a
// bare query with the same filter, and reports their medians. With "text", both
// embed the query. With "vector", neither does. "adapter" is that without the
// gate, and so shows what the stamp costs.
func BenchmarkSearch(b *testing.B) {
	server := backends.Qdrant(b)
	model, err := embedding.NewClient(embedding.Config{URL: backends.Model(b), Model: backends.ModelName})
	must(b, err)
	corpus, dir, alias := synth.Corpus{Pages: 4000}, b.TempDir(), server.Alias(b)
	must(b, corpus.Write(dir))
	spy := &labelSpy{}
	sdk := govern(b, dir, func(_ context.Context, home adapter.Home) (adapter.Adapter, error) {
		spy.Adapter = open(b, vector.Config{URL: server.URL, Alias: alias, Embedder: quickFill{model}}, home)
		spy.Certified = spy.Adapter.(attest.Certified)
		return spy, nil
	})
	b.Log(synced(b, sdk).Chunks, "chunks")
	for { // a server builds its graph in the background; the bridge has none, and refuses the call
		info, err := qdrant.NewCollectionsClient(server.Conn).Get(b.Context(), &qdrant.GetCollectionInfoRequest{CollectionName: alias})
		if err != nil || info.GetResult().GetStatus() != qdrant.CollectionStatus_Yellow {
			b.Log(info.GetResult().GetIndexedVectorsCount(), "of them in a graph")
			break
		}
		time.Sleep(time.Second)
	}

	embed := func(text string) []float32 {
		v, err := model.Query(b.Context(), text)
		must(b, err)
		return v
	}
	governed := func(text string) {
		results, err := sdk.As("user0").Search(b.Context(), text, 10)
		if must(b, err); results.SnapshotStatus != envelope.Current || len(results.Passages) != 10 {
			b.Fatal(results.Currency, len(results.Passages))
		}
	}
	bare := func(v []float32) {
		reply, err := qdrant.NewPointsClient(server.Conn).Query(b.Context(), &qdrant.QueryPoints{
			CollectionName: alias, Query: qdrant.NewQueryDense(v), Using: new("passage"), Limit: new(uint64(10)),
			Filter: where(qdrant.NewMatchKeywords("labels", spy.labels...)), WithPayload: qdrant.NewWithPayloadInclude("chunk_id"),
		})
		if must(b, err); len(reply.GetResult()) != 10 {
			b.Fatal(reply)
		}
	}

	queries := corpus.Queries(50)
	vectors := make([][]float32, len(queries))
	for i, text := range queries {
		vectors[i] = embed(text)
		governed(text)
	}
	b.Run("adapter", func(b *testing.B) {
		compare(b, func(i int) {
			_, err := spy.Search(b.Context(), adapter.Query{Text: queries[i%len(queries)], Labels: spy.labels, Limit: 10})
			must(b, err)
		}, func(i int) { bare(vectors[i%len(queries)]) })
	})
	b.Run("vector", func(b *testing.B) {
		compare(b, func(i int) { governed(queries[i%len(queries)]) }, func(i int) { bare(vectors[i%len(queries)]) })
	})
	b.Run("text", func(b *testing.B) {
		run := time.Now().Nanosecond()
		unseen := func(i int) string { return fmt.Sprint(queries[i%len(queries)], " ", run+i) }
		compare(b, func(i int) { governed(unseen(i)) }, func(i int) { bare(embed(unseen(i))) })
	})
}

func compare(b *testing.B, governed, bare func(int)) {
	var times [2][]float64
	for i := 0; b.Loop(); i++ {
		for turn := range 2 {
			side, start := (i+turn)%2, time.Now() // whichever goes second finds warm caches
			[]func(int){governed, bare}[side](i)
			times[side] = append(times[side], time.Since(start).Seconds()*1e3)
		}
	}
	median := func(x []float64) float64 { return slices.Sorted(slices.Values(x))[len(x)/2] }
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(times[0]), "governed-ms")
	b.ReportMetric(median(times[1]), "bare-ms")
	b.ReportMetric(median(times[0])/median(times[1]), "ratio")
}
