// Package servertest runs a real server and a real OIDC issuer on loopback.
package servertest

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/fixtures"
	"github.com/cambium-retrieve/retrieve/host"
	"github.com/cambium-retrieve/retrieve/internal/bearer"
	"github.com/cambium-retrieve/retrieve/internal/mcpserver"
	"github.com/cambium-retrieve/retrieve/internal/server"
	"github.com/cambium-retrieve/retrieve/internal/service"
	"github.com/cambium-retrieve/retrieve/reference/lexical"
)

// A Setup says what to serve. Its zero value is the handbook, with the lexical index.
type Setup struct {
	Dir      string
	Options  retrieve.Options
	Service  service.Config
	Server   server.Config
	Provider *bearer.Provider
}

// A Rig is a server with all its parts.
type Rig struct {
	Dir, URL  string
	Retriever *retrieve.Retriever
	Issuer    *bearer.Issuer
	Server    *server.Server
	Client    *http.Client
	Log       Buffer // unless the setup has a logger
	// Stop shuts the server down, and returns what Serve did.
	Stop func() error

	t testing.TB
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Handbook returns a new copy of the example workspace.
func Handbook(t testing.TB) string {
	dir := filepath.Join(t.TempDir(), "handbook")
	Must(t, os.CopyFS(dir, fixtures.Handbook()))
	return dir
}

// New builds a server that is neither listening nor syncing.
func New(t testing.TB, s Setup) *Rig {
	t.Helper()
	if s.Dir == "" {
		s.Dir = Handbook(t)
	}
	if s.Options.Index == nil {
		s.Options.Index = lexical.Open
	}
	s.Options.State = cmp.Or(s.Options.State, filepath.Join(t.TempDir(), "state"))
	rig := &Rig{t: t, Dir: s.Dir, Client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}}
	var err error
	rig.Retriever, err = retrieve.Open(t.Context(), s.Dir, s.Options)
	Must(t, err)
	t.Cleanup(func() { _ = rig.Retriever.Close() })
	rig.Issuer, err = bearer.NewIssuer(rig.Retriever.StateDir(), s.Options.Now)
	Must(t, err)
	s.Service.Log = cmp.Or(s.Service.Log, slog.New(slog.NewJSONHandler(&rig.Log, nil)))
	s.Server.Service, s.Server.Tokens = service.New(rig.Retriever, s.Service), bearer.NewVerifier(rig.Issuer, s.Provider)
	rig.Server = server.New(s.Server)
	return rig
}

// Start runs a server without TLS until the test ends, and waits until it is ready.
func Start(t testing.TB, s Setup) *Rig {
	t.Helper()
	rig := New(t, s)
	rig.Serve()
	Eventually(t, "ready", func() bool { return rig.Do("", "GET /readyz", nil).Status == http.StatusOK })
	return rig
}

// Serve runs the server on a free loopback port until the test ends.
func (r *Rig) Serve() {
	l, err := r.Server.Listen("127.0.0.1:0")
	Must(r.t, err)
	r.URL = "http://" + l.Addr().String()
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error, 1)
	go func() { served <- r.Server.Serve(ctx, l) }()
	r.Stop = sync.OnceValue(func() error { cancel(); return <-served })
	r.t.Cleanup(func() {
		r.Client.CloseIdleConnections()
		Must(r.t, r.Stop())
	})
}

// Eventually waits for a condition, and ends the test if a minute is not enough.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for began := time.Now(); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Since(began) > time.Minute {
			t.Fatal("never " + what)
		}
	}
}

// Token returns the operator's token for a principal, or for the metrics if name is "".
func (r *Rig) Token(name string) string {
	token, err := r.Issuer.Issue(bearer.Identity{Principal: host.Principal{Name: name}, Metrics: name == "", Expires: r.Issuer.Now().AddDate(1, 0, 0)})
	Must(r.t, err)
	return token
}

// Write replaces a file of the workspace in one step.
func (r *Rig) Write(name, content string) {
	r.t.Helper()
	draft, path := filepath.Join(filepath.Dir(r.Dir), "draft"), filepath.Join(r.Dir, name)
	Must(r.t, cmp.Or(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(draft, []byte(content), 0o644), os.Rename(draft, path)))
}

// Edit replaces some words that are in a file of the workspace.
func (r *Rig) Edit(name, old, with string) {
	r.t.Helper()
	data, err := os.ReadFile(filepath.Join(r.Dir, name))
	if err != nil || !bytes.Contains(data, []byte(old)) {
		r.t.Fatalf("%s lacks %q: %v", name, old, err)
	}
	r.Write(name, strings.Replace(string(data), old, with, 1))
}

// A Response is all that came back. Its Status is 0 if Body is a client's error.
type Response struct {
	Status int
	Header http.Header
	Body   string
}

func (r Response) String() string { return fmt.Sprintf("%d %v %s", r.Status, r.Header, r.Body) }

// Do makes a call such as "GET /v1/status". A body that is no string or reader is
// sent as JSON. Each header is written "Name: value".
func (r *Rig) Do(token, call string, body any, headers ...string) Response {
	reader, _ := body.(io.Reader)
	if text, ok := body.(string); ok {
		reader = strings.NewReader(text)
	} else if body != nil && reader == nil {
		data, _ := json.Marshal(body)
		reader = bytes.NewReader(data)
	}
	method, path, _ := strings.Cut(call, " ")
	request, err := http.NewRequestWithContext(r.t.Context(), method, r.URL+path, reader)
	if err != nil {
		return Response{Body: err.Error()}
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	request.Host = request.Header.Get("Host")
	response, err := r.Client.Do(request)
	if err != nil {
		return Response{Body: err.Error()}
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil {
		return Response{Body: err.Error()}
	}
	response.Header.Del("Date")
	return Response{response.StatusCode, response.Header, string(data)}
}

// ToolCall returns the JSON-RPC message that calls an MCP tool.
func ToolCall(name string, arguments any) string {
	data, _ := json.Marshal(arguments)
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, name, data)
}

// OverHTTP returns the official client's transport to the server.
func (r *Rig) OverHTTP(token string) mcp.Transport {
	return &mcp.StreamableClientTransport{Endpoint: r.URL + "/mcp", HTTPClient: &http.Client{Transport: withToken{r.Client.Transport, token}}}
}

type withToken struct {
	next  http.RoundTripper
	token string
}

func (w withToken) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+w.token)
	return w.next.RoundTrip(r)
}

// OverPipes serves a principal as the mcp command does, and returns the client's ends.
func (r *Rig) OverPipes(name string) *mcp.IOTransport {
	requests, toServer, err := os.Pipe()
	Must(r.t, err)
	replies, toClient, err := os.Pipe()
	Must(r.t, err)
	served := make(chan struct{})
	go func() {
		defer close(served)
		s := r.Server.Service
		_ = mcpserver.New(s, "test").Run(r.t.Context(), s.For(host.Principal{Name: name}), requests, toClient)
	}()
	r.t.Cleanup(func() {
		_, _, _, _ = toServer.Close(), toClient.Close(), replies.Close(), requests.Close()
		<-served
	})
	return &mcp.IOTransport{Reader: replies, Writer: toServer}
}

// Connect connects the official MCP client until the test ends.
func Connect(t testing.TB, transport mcp.Transport) *mcp.ClientSession {
	t.Helper()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil).Connect(t.Context(), transport, nil)
	Must(t, err)
	t.Cleanup(func() { _ = session.Close() })
	return session
}

// A Buffer may be read while it is written.
type Buffer struct {
	mu sync.Mutex
	b  strings.Builder
}

func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.b.Write(p)
}

func (b *Buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.b.String()
}
