package retrieve_test

import (
	"fmt"
	"io"
	"testing"

	"github.com/cambium-retrieve/retrieve/internal/synth"
)

// BenchmarkSDK is for profiling one call at a time. The comparisons with peers
// are in bench.
func BenchmarkSDK(b *testing.B) {
	for _, c := range synth.Sizes() {
		b.Run(fmt.Sprint("pages=", c.Pages), func(b *testing.B) { benchmarkSDK(b, c) })
	}
}

func benchmarkSDK(b *testing.B, c synth.Corpus) {
	w := newWorkspace(b, b.TempDir())
	w.ok(c.Write(w.dir))
	w = w.open()
	w.sync()
	ctx, half, queries := b.Context(), w.As("half"), c.Queries(1000)
	path, page := c.Page(0)
	edit := func(i int) { w.write(path, fmt.Sprint(string(page), "Edit ", i)) }
	for _, op := range []struct {
		name string
		run  func(w *workspace, i int)
	}{
		{"Search", func(w *workspace, i int) {
			_, err := half.Search(ctx, queries[i%len(queries)], 10)
			w.ok(err)
		}},
		{"FirstManifest", func(w *workspace, _ int) {
			m, err := newWorkspace(w, w.dir).open().As("all").Manifest(ctx)
			w.ok(err)
			_, err = m.WriteTo(io.Discard)
			w.ok(err)
		}},
		{"FirstSync", func(w *workspace, _ int) { newWorkspace(w, w.dir).open().sync() }},
		{"SyncNothing", func(w *workspace, _ int) { w.sync() }},
		{"EditToCurrent", func(w *workspace, i int) { edit(i); w.sync(); w.status("half") }},
		{"EditToFeed", func(w *workspace, i int) {
			since := w.status("half").Watermark
			edit(i)
			w.feed("half", since)
		}},
	} {
		b.Run(op.name, func(b *testing.B) {
			own := *w
			own.TB = b
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				op.run(&own, i)
			}
		})
	}
}
