package cli_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/cambium-retrieve/retrieve/conformance"
	"github.com/cambium-retrieve/retrieve/internal/backends"
	"github.com/cambium-retrieve/retrieve/internal/state"
)

func TestVectorIndex(t *testing.T) {
	server := backends.Qdrant(t)
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer ours" {
			http.Error(w, "", http.StatusUnauthorized)
			return
		}
		conformance.Embedder{}.ServeHTTP(w, r)
	}))
	defer model.Close()
	name := server.Alias(t)
	for _, kind := range []string{"qdrant:", "hybrid:"} {
		alias := ("cambium-" + state.Name("acme-handbook", "acme", kind+name, ""))[:38] // a hybrid shortens it
		server.DeleteAfter(t, alias)
		defer func() {
			if got := server.Collections(t, alias); len(got) != 1 {
				t.Errorf("the %s index has the collections %q", kind, got)
			}
		}()
	}
	o := newOffice(t)
	t.Setenv("CAMBIUM_INDEX", server.URL)
	t.Setenv("CAMBIUM_EMBEDDER", model.URL+"\r")
	t.Setenv("CAMBIUM_EMBEDDER_MODEL", "words")
	t.Setenv("CAMBIUM_EMBEDDER_QUERY_PREFIX", "query: ")
	t.Setenv("CAMBIUM_QDRANT_NAME", name)

	t.Setenv("OPENAI_API_KEY", "ours")
	o.has(o.run(1, "sync"), "HTTP 401", "check the API key")
	t.Setenv("CAMBIUM_EMBEDDER_API_KEY", "ours")

	const current = `"retrieval_snapshot_status":"current"`
	o.has(o.run(0, "search --json --sync -k 1 sick days"), current, "handbook/time-off.md", "cambium-qdrant", `query-prefix=\"query: \"`)
	o.has(o.run(0, "search --json --sync -k 1 --index lexical+"+server.URL+" sick days"), current, "handbook/time-off.md", "reciprocal-rank")
	o.has(o.run(0, "search --json sick days"), current) // the hybrid has a collection of its own
	o.has(o.run(0, "search --json --embedder-model other sick days"), `"retrieval_snapshot_status":"stale"`)
	o.has(o.run(0, "search --json --qdrant-name other sick days"), `"retrieval_snapshot_status":"unverified"`)
	o.has(o.run(0, "search --json --sync --index lexical sick days"), current, "cambium-lexical")
}

func TestConformanceOnQdrantNeedsNoModel(t *testing.T) {
	server, o := backends.Qdrant(t), newOffice(t)
	o.has(o.run(0, "conformance --json --case put --index "+server.URL), "cambium-qdrant", `"pass"`)
}

// None of these runs gets as far as contacting a server.
func TestVectorUsage(t *testing.T) {
	o := newOffice(t)
	const embedder = " --embedder http://localhost --embedder-model m"
	o.has(o.run(0, "help vector"), "--embedder-model name", "--qdrant-replicas", "QDRANT_API_KEY")
	o.has(o.run(2, "sync --index http://localhost"), "needs --embedder")
	o.has(o.run(2, "sync"+embedder), "--embedder is only for a Qdrant index")
	o.has(o.run(2, "sync --index grpc://localhost"+embedder), "Qdrant URL is not valid")
	o.has(o.run(2, "sync --index http://localhost --qdrant-read-consistency most"+embedder), "majority, quorum or all")

	t.Setenv("QDRANT_API_KEY", "secret")
	refusal := o.run(2, "sync --index http://qdrant.invalid"+embedder)
	o.has(refusal, "would be sent in clear")
	o.lacks(refusal, "secret")
	t.Setenv("CAMBIUM_QDRANT_TIMEOUT", "soon")
	o.has(o.run(2, "sync --index http://localhost"+embedder), `CAMBIUM_QDRANT_TIMEOUT is "soon", which is no duration`)
}
