package vector_test

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/qdrant/go-client/qdrant"

	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/conformance"
	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/internal/backends"
	"github.com/cambium-retrieve/retrieve/reference/vector"
)

// An embedder records what it is asked, and can turn into another model under
// the same name.
type embedder struct {
	conformance.Embedder

	mu                 sync.Mutex
	documents, queries []string
	alter              func([]float32) []float32
	afterDocuments     func()
}

func (e *embedder) Documents(ctx context.Context, texts []string) ([][]float32, error) {
	vectors, err := e.Embedder.Documents(ctx, texts)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.documents = append(e.documents, texts...)
	for i := range vectors {
		vectors[i] = e.altered(vectors[i])
	}
	if e.afterDocuments != nil {
		e.afterDocuments()
	}
	return vectors, err
}

func (e *embedder) Query(ctx context.Context, text string) ([]float32, error) {
	vector, err := e.Embedder.Query(ctx, text)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.queries = append(e.queries, text)
	return e.altered(vector), err
}

func (e *embedder) altered(vector []float32) []float32 {
	if e.alter == nil {
		return vector
	}
	return e.alter(vector)
}

// taken returns the documents embedded since the last call.
func (e *embedder) taken() (documents []string) {
	documents, e.documents = e.documents, nil
	return documents
}

func reversed(vector []float32) []float32 {
	slices.Reverse(vector)
	return vector
}

func halved(vector []float32) []float32 { return vector[:len(vector)/2] }

// A rig is an index behind a proxy, and a way round both.
type rig struct {
	adapter.Adapter
	t           testing.TB
	home        adapter.Home
	config      vector.Config
	embedder    *embedder
	server      *backends.Server
	proxy       *backends.Proxy
	points      qdrant.PointsClient
	collections qdrant.CollectionsClient
}

func newRig(t testing.TB, config vector.Config) *rig {
	t.Helper()
	server := backends.Qdrant(t)
	r := &rig{
		t: t, home: adapter.Home{Dir: t.TempDir(), Name: server.Alias(t)}, embedder: &embedder{}, server: server, proxy: server.Proxy(t),
		points: qdrant.NewPointsClient(server.Conn), collections: qdrant.NewCollectionsClient(server.Conn),
	}
	config.URL, config.Embedder, config.Alias = "http://"+r.proxy.Address, r.embedder, r.home.Name
	r.config = config
	r.reopen()
	return r
}

func open(t testing.TB, config vector.Config, home adapter.Home) adapter.Adapter {
	t.Helper()
	a, err := vector.Opener(config)(t.Context(), home)
	must(t, err)
	t.Cleanup(func() { a.(io.Closer).Close() })
	return a
}

func (r *rig) reopen() { r.Adapter = open(r.t, r.config, r.home) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got the error %v, want one with %q", err, part)
	}
}

func id(name string) digest.Digest { return digest.Of([]byte(name)) }

func stamp(build string, watermark int) adapter.Stamp {
	return adapter.Stamp{Index: id(build), Watermark: watermark}
}

// chunks returns a chunk labelled "staff" for each text.
func chunks(texts ...string) (list []adapter.Chunk) {
	for _, text := range texts {
		list = append(list, adapter.Chunk{Entry: adapter.Entry{ID: id(text), Object: id("page " + text), Labels: []string{"staff"}}, Text: text})
	}
	return list
}

func numbered(n int) (texts []string) {
	for i := range n {
		texts = append(texts, fmt.Sprint("walnut ", i))
	}
	return texts
}

func (r *rig) put(s adapter.Stamp, texts ...string) {
	r.t.Helper()
	must(r.t, r.Apply(r.t.Context(), adapter.Batch{Stamp: s, Put: chunks(texts...)}))
}

func (r *rig) inventory() (ids []digest.Digest, summary adapter.Summary, err error) {
	summary, err = r.Inventory(r.t.Context(), adapter.Selection{All: true}, func(e adapter.Entry) error {
		ids = append(ids, e.ID)
		return nil
	})
	return ids, summary, err
}

// holds checks the stamp and the whole inventory. The text "" stands for a stray.
func (r *rig) holds(s adapter.Stamp, texts ...string) {
	r.t.Helper()
	got, summary, err := r.inventory()
	must(r.t, err)
	want := make([]digest.Digest, len(texts))
	for i, text := range texts {
		if text != "" {
			want[i] = id(text)
		}
	}
	slices.SortFunc(got, digest.Digest.Compare)
	slices.SortFunc(want, digest.Digest.Compare)
	if !slices.Equal(got, want) || summary != (adapter.Summary{Stamp: s, Total: len(texts)}) {
		r.t.Errorf("the index holds %v under %+v, want %q under %+v", got, summary, texts, s)
	}
}

func (r *rig) search(text string, limit int) adapter.Result {
	r.t.Helper()
	result, err := r.Search(r.t.Context(), adapter.Query{Text: text, Labels: []string{"staff"}, Limit: limit})
	must(r.t, err)
	return result
}

func (r *rig) identity() string {
	r.t.Helper()
	description, err := r.Describe(r.t.Context())
	must(r.t, err)
	return description.Layers[adapter.Embedder]
}

func (r *rig) builds() []string { return r.server.Collections(r.t, r.home.Name) }

// plant writes a point behind the adapter's back.
func (r *rig) plant(point *qdrant.PointStruct) {
	r.t.Helper()
	_, err := r.points.Upsert(r.t.Context(), &qdrant.UpsertPoints{CollectionName: r.home.Name, Wait: new(true), Points: []*qdrant.PointStruct{point}})
	must(r.t, err)
}

// remove deletes a point behind the adapter's back.
func (r *rig) remove(point *qdrant.PointId) {
	r.t.Helper()
	_, err := r.points.Delete(r.t.Context(), &qdrant.DeletePoints{CollectionName: r.home.Name, Wait: new(true), Points: qdrant.NewPointsSelector(point)})
	must(r.t, err)
}

// stored returns the points that match filter, asking Qdrant itself.
func (r *rig) stored(filter *qdrant.Filter) []*qdrant.RetrievedPoint {
	r.t.Helper()
	reply, err := r.points.Scroll(r.t.Context(), &qdrant.ScrollPoints{
		CollectionName: r.home.Name, Filter: filter, Limit: new(uint32(1000)), WithPayload: qdrant.NewWithPayload(true),
	})
	must(r.t, err)
	return reply.GetResult()
}

func where(condition *qdrant.Condition) *qdrant.Filter {
	return &qdrant.Filter{Must: []*qdrant.Condition{condition}}
}

func vectorsOf(text string) *qdrant.Vectors {
	v, _ := conformance.Embedder{}.Query(context.Background(), text)
	return qdrant.NewVectorsMap(map[string]*qdrant.Vector{"passage": qdrant.NewVectorDense(v)})
}
