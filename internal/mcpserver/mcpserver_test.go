package mcpserver_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"
	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/internal/mcpserver"
	"github.com/cambium-retrieve/retrieve/internal/server/servertest"
)

var must = servertest.Must

type object = map[string]any

// A client is the official one. It checks each result against the tool's schema.
type client struct {
	*mcp.ClientSession
	t   *testing.T
	rig *servertest.Rig
}

func overBothTransports(t *testing.T, test func(*testing.T, *servertest.Rig, func(name string) client)) {
	t.Parallel()
	for name, transport := range map[string]func(*servertest.Rig, string) mcp.Transport{
		"stdio": func(rig *servertest.Rig, name string) mcp.Transport { return rig.OverPipes(name) },
		"http":  func(rig *servertest.Rig, name string) mcp.Transport { return rig.OverHTTP(rig.Token(name)) },
	} {
		t.Run(name, func(t *testing.T) {
			rig := servertest.Start(t, servertest.Setup{})
			test(t, rig, func(name string) client { return client{servertest.Connect(t, transport(rig, name)), t, rig} })
		})
	}
}

func convert[T any](t *testing.T, from any) (to T) {
	t.Helper()
	data, err := json.Marshal(from)
	must(t, err)
	must(t, json.Unmarshal(data, &to))
	return to
}

// call returns what the model reads, and the envelopes, which must be authentic.
func (c client) call(tool string, arguments object) (text string, envelopes []*envelope.Envelope) {
	c.t.Helper()
	result, err := c.CallTool(c.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments, Meta: mcp.Meta{mcpserver.EnvelopesKey: true}})
	must(c.t, err)
	text = result.Content[0].(*mcp.TextContent).Text
	if result.IsError != strings.HasPrefix(text, `{"error":`) {
		c.t.Errorf("isError is %t for %s", result.IsError, text)
	}
	if result.IsError {
		return text, nil
	}
	list, err := c.ListTools(c.t.Context(), nil)
	must(c.t, err)
	i := slices.IndexFunc(list.Tools, func(t *mcp.Tool) bool { return t.Name == tool })
	schema, err := convert[*jsonschema.Schema](c.t, list.Tools[i].OutputSchema).Resolve(nil)
	must(c.t, err)
	must(c.t, schema.Validate(result.StructuredContent))
	if diff := cmp.Diff(convert[any](c.t, jsontext.Value(text)), result.StructuredContent); diff != "" {
		c.t.Errorf("the text and the structured content differ:\n%s", diff)
	}
	for _, data := range convert[[]jsontext.Value](c.t, result.Meta[mcpserver.EnvelopesKey]) {
		e, err := envelope.Open(data, c.rig.Retriever.PublicKey())
		must(c.t, err)
		envelopes = append(envelopes, e)
	}
	return text, envelopes
}

func (c client) expect(tool string, arguments object, parts ...string) (string, []*envelope.Envelope) {
	c.t.Helper()
	text, envelopes := c.call(tool, arguments)
	for _, part := range parts {
		if !strings.Contains(text, part) {
			c.t.Errorf("%s %v lacks %s:\n%s", tool, arguments, part, text)
		}
	}
	return text, envelopes
}

const (
	citationCurrent = `"citation_status":"current"`
	snapshotCurrent = `"retrieval_snapshot_status":"current"`
)

func TestToolsAreReadOnlyAndNeverShared(t *testing.T) {
	overBothTransports(t, func(t *testing.T, _ *servertest.Rig, as func(string) client) {
		list, err := as("alice").ListTools(t.Context(), nil)
		must(t, err)
		var readOnly []string
		for _, tool := range list.Tools {
			if tool.Annotations.ReadOnlyHint {
				readOnly = append(readOnly, tool.Name)
			}
		}
		if !slices.Equal(readOnly, []string{"fetch", "search", "verify"}) || len(list.Tools) != 3 || list.Cacheable != (mcp.Cacheable{CacheScope: "private"}) {
			t.Errorf("of %d tools, %v are read-only; the cache hint is %+v", len(list.Tools), readOnly, list.Cacheable)
		}
	})
}

func TestSearchFetchVerify(t *testing.T) {
	overBothTransports(t, func(t *testing.T, rig *servertest.Rig, as func(string) client) {
		alice := as("alice")
		text, envelopes := alice.expect("search", object{"query": "sixteen weeks", "k": 1}, citationCurrent, snapshotCurrent,
			`"url":"handbook/parental-leave.md#L9"`, `"sources":["handbook/time-off.md"]`)
		e, id := envelopes[0], envelopes[0].Span.ChunkID
		if overhead := len(text) - len(e.Passage); len(envelopes) != 1 || overhead > 320 || strings.Contains(text, "counsel") {
			t.Errorf("%d envelopes, and %d bytes beside the passage: %s", len(envelopes), overhead, text)
		}
		alice.expect("search", object{"query": "zebra"}, snapshotCurrent, `"results":[]`)
		alice.expect("fetch", object{"id": id}, "sixteen weeks", citationCurrent, `"retrieval_snapshot_status":"unverified"`)
		alice.expect("verify", object{"id": id, "quote": "sixteen\nweeks"}, citationCurrent, snapshotCurrent, `"quote_found":true`)
		alice.expect("verify", object{"id": id, "quote": "sixty weeks"}, `"quote_found":false`)
		alice.expect("verify", object{"envelope": e}, citationCurrent, snapshotCurrent, `"authentic":true`)

		rig.Edit(e.Path, "sixteen", "<umpteen> & \u2028")
		alice.expect("search", object{"query": "umpteen", "require_current": true}, "<umpteen>", snapshotCurrent)
		alice.expect("verify", object{"id": id}, `"citation_status":"unverified"`, "not-found")
		alice.expect("verify", object{"envelope": e}, `"citation_status":"stale"`)
		e.Path = "handbook/time-off.md"
		alice.expect("verify", object{"envelope": e}, `"citation_status":"invalid"`, `"authentic":false`)
	})
}

func TestEnvelopesComeOnlyWhenAskedFor(t *testing.T) {
	overBothTransports(t, func(t *testing.T, _ *servertest.Rig, as func(string) client) {
		for _, asked := range []bool{true, false} {
			result, err := as("alice").CallTool(t.Context(), &mcp.CallToolParams{
				Name: "search", Arguments: object{"query": "leave"}, Meta: mcp.Meta{mcpserver.EnvelopesKey: asked},
			})
			must(t, err)
			if _, came := result.Meta[mcpserver.EnvelopesKey]; came != asked || result.IsError {
				t.Errorf("asked: %t; got %+v", asked, result)
			}
		}
	})
}

func TestARevocationHoldsOnTheNextCall(t *testing.T) {
	overBothTransports(t, func(t *testing.T, rig *servertest.Rig, as func(string) client) {
		bob := as("bob")
		_, envelopes := bob.expect("search", object{"query": "salary"}, "82,000")
		as("alice").expect("search", object{"query": "salary"}, `"results":[]`)
		rig.Edit("grants.yaml", "bob: [staff, hr]", "bob: [staff]")
		bob.expect("search", object{"query": "salary"}, `"results":[]`)
		bob.expect("verify", object{"envelope": envelopes[0]}, "withheld")
		hidden, _ := bob.expect("fetch", object{"id": envelopes[0].Span.ChunkID}, "not-found")
		if absent, _ := bob.call("fetch", object{"id": digest.Of(nil)}); hidden != absent {
			t.Errorf("a hidden passage gives %s, and an absent one %s", hidden, absent)
		}
	})
}

func TestRefusalsAreResultsThatAModelCanRead(t *testing.T) {
	overBothTransports(t, func(_ *testing.T, _ *servertest.Rig, as func(string) client) {
		alice := as("alice")
		alice.expect("search", nil, "the query is empty")
		alice.expect("search", object{"query": "salary", "principal": "bob"}, "bad-request", "takes no")
		alice.expect("search", object{"query": "leave", "k": 51}, "1 to 50")
		alice.expect("fetch", object{"id": "handbook/time-off.md"}, "no chunk ID")
		alice.expect("verify", object{"quote": "leave"}, "give an id")
		as("nobody").expect("search", object{"query": "leave"}, `"retrieval_snapshot_status":"unsupported"`, "unknown-principal")
	})
}

func TestHostsOfAnEarlierProtocolAreServed(t *testing.T) {
	t.Parallel()
	rig := servertest.Start(t, servertest.Setup{})
	for _, transport := range []mcp.Transport{rig.OverPipes("alice"), rig.OverHTTP(rig.Token("alice"))} {
		session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: "2025-06-18"})
		must(t, err)
		client{session, t, rig}.expect("search", object{"query": "sixteen"}, citationCurrent)
		must(t, session.Close())
	}
}
