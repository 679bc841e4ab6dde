package server

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"
	"github.com/google/jsonschema-go/jsonschema"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/feed"
	"github.com/cambium-retrieve/retrieve/internal/schema"
	"github.com/cambium-retrieve/retrieve/internal/service"
	"github.com/cambium-retrieve/retrieve/manifest"
)

var update = flag.Bool("update", false, "rewrite schemas/openapi.json")

// OpenAPIFile is where the document lives.
const OpenAPIFile = "../../schemas/openapi.json"

// FeedWithPassages is that response as a client reads it.
type FeedWithPassages = feedWithPassages[[]envelope.Envelope, []digest.Digest]

type object = map[string]any

func ref(name string) *jsonschema.Schema {
	return &jsonschema.Schema{Ref: "#/components/schemas/" + name}
}

func content(s *jsonschema.Schema) object { return object{"application/json": object{"schema": s}} }

func components() map[string]*jsonschema.Schema {
	c := map[string]*jsonschema.Schema{
		"Search": schema.For[service.Search](), "Hits": schema.For[gateRequest](), "Results": schema.For[retrieve.Results](),
		"Envelope": schema.For[envelope.Envelope](), "Verdict": schema.For[retrieve.Verdict](), "Manifest": schema.For[manifest.Manifest](),
		"Feed": schema.For[feed.Feed](), "FeedWithPassages": schema.For[FeedWithPassages](), "Status": schema.For[service.Overview](),
		"ResourceMetadata": schema.For[resourceMetadata](), "Refusal": schema.For[service.Refusal](),
	}
	c["Results"].Properties["results"].Items = ref("Envelope")
	c["FeedWithPassages"].Properties["results"].Items = ref("Envelope")
	c["FeedWithPassages"].Properties["feed"] = ref("Feed")
	k := c["Search"].Properties["k"]
	k.Minimum, k.Maximum = new(1.0), new(float64(retrieve.MaxResults))
	c["Hits"].Properties["hits"].MaxItems = new(retrieve.MaxResults)
	return c
}

var operations = map[string]struct {
	id, summary       string
	request, response *jsonschema.Schema
}{
	"/v1/search":              {"search", "Find passages, each with a signed citation", ref("Search"), ref("Results")},
	"/v1/passages/{chunk_id}": {"fetch", "Read and cite one passage again", nil, ref("Envelope")},
	"/v1/gate":                {"gate", "Turn another retriever's hits into citations", ref("Hits"), ref("Results")},
	"/v1/verify":              {"verify", "Check that a citation is authentic, and that it still holds", ref("Envelope"), ref("Verdict")},
	"/v1/manifest":            {"manifest", "List what the caller may retrieve", nil, ref("Manifest")},
	"/v1/feed": {
		"feed", "List the net changes to the caller's manifest", nil,
		&jsonschema.Schema{OneOf: []*jsonschema.Schema{ref("Feed"), ref("FeedWithPassages")}},
	},
	"/v1/status":         {"status", "Say whether the index holds the caller's present view", nil, ref("Status")},
	"/mcp":               {"mcp", "Answer one message of MCP's streamable HTTP transport", &jsonschema.Schema{Type: "object"}, &jsonschema.Schema{Type: "object"}},
	resourceMetadataPath: {"resourceMetadata", "Name the OIDC provider, if there is one (RFC 9728)", nil, ref("ResourceMetadata")},
	"/healthz":           {"health", "Succeed while the process is alive", nil, schema.For[struct{}]()},
	"/readyz":            {"readiness", "Succeed from the first sync until a shutdown begins", nil, schema.For[struct{}]()},
	"/metrics":           {"metrics", "Give Prometheus metrics, to a token from `token --metrics` alone", nil, nil},
}

var parameters = map[string]object{
	"chunk_id": {"in": "path", "required": true, "schema": schema.For[digest.Digest](), "description": "A span's chunk_id."},
	"since":    {"in": "query", "schema": object{"type": "integer", "minimum": 0, "default": 0}, "description": "The watermark that the caller holds."},
	"wait": {
		"in": "query", "schema": object{"type": "integer", "minimum": 0, "maximum": maxWait.Seconds(), "default": 0},
		"description": "Wait up to this many seconds for a later watermark.",
	},
	"passages": {"in": "query", "schema": object{"type": "boolean", "default": false}, "description": "Answer with a FeedWithPassages."},
}

func describe(t *testing.T, r route) object {
	o, ok := operations[r.path]
	if !ok {
		t.Fatalf("%s is not described", r.path)
	}
	answer := content(o.response)
	if o.response == nil {
		answer = object{"text/plain": object{"schema": object{"type": "string"}}}
	}
	operation := object{"operationId": o.id, "summary": o.summary, "responses": object{
		"200":     object{"description": "Done.", "content": answer},
		"default": object{"description": "Refused. docs/serving.md lists the codes.", "content": content(ref("Refusal"))},
	}}
	if o.request != nil {
		operation["requestBody"] = object{"required": true, "content": content(o.request)}
	}
	if r.access == anyone || r.access == probes {
		operation["security"] = []object{}
	}
	names := slices.Clone(r.parameters)
	if _, name, ok := strings.Cut(strings.TrimSuffix(r.path, "}"), "{"); ok {
		names = append(names, name)
	}
	var list []object
	for _, name := range names {
		parameters[name]["name"] = name
		list = append(list, parameters[name])
		operation["parameters"] = list
	}
	return object{strings.ToLower(r.method): operation}
}

func TestOpenAPIIsUpToDate(t *testing.T) {
	paths := object{}
	for _, r := range new(Server).routes() {
		paths[r.path] = describe(t, r)
	}
	want, err := json.Marshal(object{
		"openapi": "3.1.0",
		"info": object{
			"title": "cambium-retrieve", "version": "1",
			"description": "Governed retrieval over HTTP. The principal comes from the bearer token alone. SPEC.md defines the formats.",
		},
		"security": []object{{"bearer": []string{}}},
		"paths":    paths,
		"components": object{
			"schemas":         components(),
			"securitySchemes": object{"bearer": object{"type": "http", "scheme": "bearer", "bearerFormat": "JWT"}},
		},
	}, json.Deterministic(true), jsontext.WithIndent("  "))
	if want = append(want, '\n'); err == nil && *update {
		err = os.WriteFile(OpenAPIFile, want, 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
	got, _ := os.ReadFile(OpenAPIFile)
	if diff := cmp.Diff(string(got), string(want)); diff != "" {
		t.Errorf("run go test ./internal/server -run OpenAPI -update\n%s", diff)
	}
}
