package hybrid_test

import (
	"flag"
	"testing"

	"github.com/cambium-retrieve/retrieve/conformance"
	"github.com/cambium-retrieve/retrieve/internal/backends"
	"github.com/cambium-retrieve/retrieve/reference/hybrid"
	"github.com/cambium-retrieve/retrieve/reference/lexical"
	"github.com/cambium-retrieve/retrieve/reference/vector"
)

var update = flag.Bool("update", false, "write conformance.json from this run")

func TestConformance(t *testing.T) {
	open := hybrid.Of(lexical.Open, vector.Opener(vector.Config{URL: backends.Qdrant(t).URL, Embedder: conformance.Embedder{}}))
	conformance.CheckRecord(t, conformance.Test(t, conformance.Adapter(open)), "conformance.json", *update)
}
