package host_test

import (
	"flag"
	"testing"

	"github.com/cambium-retrieve/retrieve/conformance"
	"github.com/cambium-retrieve/retrieve/host"
	"github.com/cambium-retrieve/retrieve/manifest"
)

var update = flag.Bool("update", false, "write conformance.json from this run")

func TestConformance(t *testing.T) {
	// A world file is a grants file, so the Host needs no test mode.
	file := conformance.Host(func(world string) (host.Host, error) { return host.NewFile(world), nil })
	report := conformance.Test(t, file.Declaring(manifest.Filtered, manifest.Scoped, manifest.PreBounded))
	conformance.CheckRecord(t, report, "conformance.json", *update)
}
