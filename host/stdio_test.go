package host_test

import (
	"testing"

	"github.com/cambium-retrieve/retrieve/host"
	"github.com/cambium-retrieve/retrieve/internal/schema"
	"github.com/cambium-retrieve/retrieve/internal/schema/schematest"
)

func TestPublishedProtocol(t *testing.T) {
	schematest.Published(t, "host-stdio", "A message to or from a Host", schematest.Protocol(host.ProtocolName, nil, map[string]schematest.Method{
		"observe": {Params: schema.For[struct{}](), Result: schema.For[host.Evidence]()},
		"label":   {Params: schema.For[host.LabelRequest](), Result: schema.For[host.LabelResult]()},
		"resolve": {Params: schema.For[host.ResolveRequest](), Result: schema.For[host.ResolveResult]()},
	}))
}
