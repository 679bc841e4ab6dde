package server_test

import (
	"context"
	"flag"
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/host"
	"github.com/cambium-retrieve/retrieve/internal/mcpserver"
	"github.com/cambium-retrieve/retrieve/internal/server/servertest"
	"github.com/cambium-retrieve/retrieve/internal/twin"
)

var histories = flag.Uint64("histories", 2, "how many twin-world histories to play")

// Spec: ISO-1.
func TestHiddenPagesChangeNothingOverHTTPAndMCP(t *testing.T) {
	t.Parallel()
	unseen := map[string]bool{
		`"passage"`: true, `"retrieval_snapshot_status":"current"`: true, `"retrieval_snapshot_status":"stale"`: true, `"events"`: true,
		"404 map[Cache-Control": true, "400 map[Cache-Control": true, `"structuredContent"`: true, `"isError":true`: true, `"authentic":true`: true,
	}
	var guessedHidden bool
	twin.Run(t, 0, *histories, func(t *testing.T, w twin.World) twin.Probe {
		options := retrieve.Options{State: w.State, Now: w.Now}
		if w.Scoped {
			options.ScopedTo = twin.Principal
		}
		// The harness says when to sync, so the server does not follow.
		rig := servertest.New(t, servertest.Setup{Dir: w.Dir, Options: options})
		listening := httptest.NewServer(rig.Server)
		rig.URL = listening.URL
		return &probe{
			Rig: rig, listening: listening, token: rig.Token(twin.Principal), stdio: servertest.Connect(t, rig.OverPipes(twin.Principal)),
			unseen: unseen, guessedHidden: &guessedHidden,
		}
	})
	if len(unseen) > 0 || !guessedHidden {
		t.Errorf("no history gave an answer with %v; whether one asked for a hidden chunk: %t", unseen, guessedHidden)
	}
}

type probe struct {
	*servertest.Rig
	listening *httptest.Server
	token     string
	stdio     *mcp.ClientSession
	issued    []envelope.Envelope

	unseen        map[string]bool
	guessedHidden *bool
}

func (p *probe) Close() error {
	p.listening.Close()
	return p.Retriever.Close()
}

func (p *probe) Sync(ctx context.Context) string {
	_, _ = p.Retriever.Sync(ctx) // a remote caller sees only what follows from it
	return ""
}

func (p *probe) Ask(ctx context.Context, q twin.Question) string {
	var got strings.Builder
	do := func(call string, body any) string {
		r := p.Do(p.token, call, body)
		fmt.Fprintln(&got, strings.ReplaceAll(r.String(), `,"`, ",\n\""))
		return r.Body
	}
	tool := func(name string, arguments object) {
		do("POST /mcp", servertest.ToolCall(name, arguments))
		data, _ := json.Marshal(arguments)
		_ = json.Unmarshal(data, &arguments) // as plain JSON, for the client's encoder
		result, err := p.stdio.CallTool(ctx, &mcp.CallToolParams{Name: name, Arguments: arguments, Meta: mcp.Meta{mcpserver.EnvelopesKey: true}})
		data, _ = result.MarshalJSON()
		fmt.Fprintln(&got, string(data), err)
	}

	var results retrieve.Results
	_ = json.Unmarshal([]byte(do("POST /v1/search", object{"query": q.Query, "k": q.K})), &results)
	tool("search", object{"query": q.Query, "k": q.K})
	do("GET /v1/manifest", nil)
	do("GET /v1/status", nil)
	do(fmt.Sprint("GET /v1/feed?since=", q.Since), nil)
	do(fmt.Sprint("GET /v1/feed?passages=true&since=", q.Since), nil)

	p.issued = append(p.issued, results.Passages[:min(1, len(results.Passages))]...)
	ids := []digest.Digest{p.guess(ctx)}
	for _, e := range p.issued[:min(2, len(p.issued))] {
		do("POST /v1/verify", e)
		tool("verify", object{"envelope": e})
		ids = append(ids, e.Span.ChunkID)
	}
	for _, id := range ids {
		do("GET /v1/passages/"+id.String(), nil)
		do("POST /v1/gate", object{"hits": []adapter.Hit{{ID: id}}})
		tool("fetch", object{"id": id})
		tool("verify", object{"id": id})
	}
	for part := range p.unseen {
		if strings.Contains(got.String(), part) {
			delete(p.unseen, part)
		}
	}
	return got.String()
}

// guess returns the ID of a hidden chunk if this world has one, and else of none.
func (p *probe) guess(ctx context.Context) digest.Digest {
	s, err := p.Retriever.For(host.Principal{Name: "bob", External: true, Groups: []string{"board", "staff", "team"}}).At(ctx, retrieve.When{})
	if err != nil {
		return digest.Of(nil)
	}
	for _, o := range s.Manifest().Objects {
		if len(o.Spans) > 0 && (strings.HasPrefix(o.Path, "secret/") || strings.Contains(o.Path, "hidden")) {
			*p.guessedHidden = true
			return o.Spans[0].ChunkID
		}
	}
	return digest.Of(nil)
}
