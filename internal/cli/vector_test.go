package cli_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/cambium-retrieve/retrieve/conformance"
	"github.com/cambium-retrieve/retrieve/fixtures"
	"github.com/cambium-retrieve/retrieve/internal/backends"
	"github.com/cambium-retrieve/retrieve/internal/cli"
	"github.com/cambium-retrieve/retrieve/internal/state"
)

// handbookCommand returns a function that runs the command on a copy of the
// handbook, and checks its exit status and that its output has these parts.
func handbookCommand(t *testing.T) func(args string, exit int, parts ...string) string {
	dir, private := t.TempDir(), t.TempDir()
	if err := os.CopyFS(dir, fixtures.Handbook()); err != nil {
		t.Fatal(err)
	}
	return func(args string, exit int, parts ...string) string {
		t.Helper()
		var out strings.Builder
		got := cli.Run(t.Context(), cli.Env{Stdout: &out, Stderr: &out}, append(strings.Fields(args), "-C", dir, "--state", private, "--as", "olivia"))
		for _, part := range parts {
			if got != exit || !strings.Contains(out.String(), part) {
				t.Errorf("%s: got exit status %d, want %d and %q in:\n%s", args, got, exit, part, &out)
			}
		}
		return out.String()
	}
}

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
	run := handbookCommand(t)
	t.Setenv("CAMBIUM_INDEX", server.URL)
	t.Setenv("CAMBIUM_EMBEDDER", model.URL+"\r")
	t.Setenv("CAMBIUM_EMBEDDER_MODEL", "words")
	t.Setenv("CAMBIUM_EMBEDDER_QUERY_PREFIX", "query: ")
	t.Setenv("CAMBIUM_QDRANT_NAME", name)

	t.Setenv("OPENAI_API_KEY", "ours")
	run("sync", 1, "HTTP 401", "check the API key")
	t.Setenv("CAMBIUM_EMBEDDER_API_KEY", "ours")

	const current = `"retrieval_snapshot_status":"current"`
	run("search --json --sync -k 1 sick days", 0, current, "handbook/time-off.md", "cambium-qdrant", `query-prefix=\"query: \"`)
	run("search --json --sync -k 1 --index lexical+"+server.URL+" sick days", 0, current, "handbook/time-off.md", "reciprocal-rank")
	run("search --json sick days", 0, current) // the hybrid has a collection of its own
	run("search --json --embedder-model other sick days", 0, `"retrieval_snapshot_status":"stale"`)
	run("search --json --qdrant-name other sick days", 0, `"retrieval_snapshot_status":"unverified"`)
	run("search --json --sync --index lexical sick days", 0, current, "cambium-lexical")
}

func TestConformanceOnQdrantNeedsNoModel(t *testing.T) {
	handbookCommand(t)("conformance --json --case put --index "+backends.Qdrant(t).URL, 0, "cambium-qdrant", `"pass"`)
}

// None of these runs gets as far as contacting a server.
func TestVectorUsage(t *testing.T) {
	run := handbookCommand(t)
	const embedder = " --embedder http://localhost --embedder-model m"
	run("help vector", 0, "--embedder-model name", "--qdrant-replicas", "QDRANT_API_KEY")
	run("sync --index http://localhost", 2, "needs --embedder")
	run("sync"+embedder, 2, "--embedder is only for a Qdrant index")
	run("sync --index grpc://localhost"+embedder, 2, "Qdrant URL is not valid")
	run("sync --index http://localhost --qdrant-read-consistency most"+embedder, 2, "majority, quorum or all")

	t.Setenv("QDRANT_API_KEY", "secret")
	if out := run("sync --index http://qdrant.invalid"+embedder, 2, "would be sent in clear"); strings.Contains(out, "secret") {
		t.Errorf("the key was printed: %s", out)
	}
	t.Setenv("CAMBIUM_QDRANT_TIMEOUT", "soon")
	run("sync --index http://localhost"+embedder, 2, `CAMBIUM_QDRANT_TIMEOUT is "soon", which is no duration`)
}
