package server

import (
	"bytes"
	"context"
	"io"
	"net/http"

	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/internal/service"
)

const resourceMetadataPath = "/.well-known/oauth-protected-resource"

// access says who may use a route.
type access int

const (
	principals access = iota
	operator          // with a token for the metrics
	anyone
	probes // anyone, by any host name: the answer says nothing but yes or no
)

type route struct {
	method, path string
	access       access
	parameters   []string
	serve        func(*exchange) error
}

func (s *Server) routes() []route {
	return []route{
		{method: "POST", path: "/v1/search", serve: search},
		{method: "GET", path: "/v1/passages/{chunk_id}", serve: fetch},
		{method: "POST", path: "/v1/gate", serve: gate},
		{method: "POST", path: "/v1/verify", serve: verify},
		{method: "GET", path: "/v1/manifest", serve: getManifest},
		{method: "GET", path: "/v1/feed", parameters: []string{"since", "wait", "passages"}, serve: s.feed},
		{method: "GET", path: "/v1/status", serve: getStatus},
		{method: "POST", path: "/mcp", serve: s.serveMCP},
		{method: "GET", path: resourceMetadataPath, access: anyone, serve: s.resourceMetadata},
		{method: "GET", path: "/healthz", access: probes, serve: healthy},
		{method: "GET", path: "/readyz", access: probes, serve: s.ready},
		{method: "GET", path: "/metrics", access: operator, serve: s.metrics.serve},
	}
}

func search(x *exchange) error {
	var q service.Search
	if err := service.Decode(x.body, &q); err != nil {
		return err
	}
	return x.reply(x.caller.Search(x.Context(), q))
}

func fetch(x *exchange) error { return x.reply(x.caller.Fetch(x.Context(), x.PathValue("chunk_id"))) }

type gateRequest struct {
	Hits []adapter.Hit `json:"hits" jsonschema:"Best first; at most 1,000."`
}

func gate(x *exchange) error {
	var request gateRequest
	if err := service.Decode(x.body, &request); err != nil {
		return err
	}
	return x.reply(x.caller.Gate(x.Context(), request.Hits))
}

func verify(x *exchange) error { return x.reply(x.caller.Verify(x.Context(), x.body)) }

func getManifest(x *exchange) error { return x.reply(x.caller.Manifest(x.Context())) }

func getStatus(x *exchange) error { return x.reply(x.caller.Overview(x.Context())) }

func (s *Server) serveMCP(x *exchange) error {
	// One batch could ask for thousands of searches. MCP dropped them in 2025.
	if bytes.HasPrefix(bytes.TrimSpace(x.body), []byte("[")) {
		return service.BadRequest("send one JSON-RPC message in each request")
	}
	ctx, cancel := context.WithTimeout(x.Context(), maxWait)
	defer cancel()
	x.Body = io.NopCloser(bytes.NewReader(x.body))
	if refusal := s.mcp.ServeHTTP(x, x.WithContext(ctx), x.caller); refusal != nil {
		x.status = refusal.HTTPStatus
	}
	return nil
}

// resourceMetadata tells an MCP host where its user signs in (RFC 9728).
type resourceMetadata struct {
	Resource             string   `json:"resource"`
	AuthorizationServers []string `json:"authorization_servers"`
}

func (s *Server) resourceMetadata(x *exchange) error {
	provider := s.Tokens.ProviderURL()
	if provider == "" {
		return errNoProvider
	}
	return x.send(http.StatusOK, resourceMetadata{baseURL(x.Request) + "/mcp", []string{provider}})
}

func healthy(x *exchange) error { return x.send(http.StatusOK, struct{}{}) }

// ready does not follow later syncs: a server whose sync fails still answers
// truthfully, and taking it out of service would only hide why.
func (s *Server) ready(x *exchange) error {
	if !s.synced.Load() || s.draining.Err() != nil {
		return errNotReady
	}
	return healthy(x)
}
