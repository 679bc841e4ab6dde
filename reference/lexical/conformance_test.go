package lexical_test

import (
	"flag"
	"testing"

	"github.com/cambium-retrieve/retrieve/conformance"
	"github.com/cambium-retrieve/retrieve/reference/lexical"
)

var update = flag.Bool("update", false, "write conformance.json from this run")

func TestConformance(t *testing.T) {
	report := conformance.Test(t, conformance.Adapter(lexical.Open))
	conformance.CheckRecord(t, report, "conformance.json", *update)
}
