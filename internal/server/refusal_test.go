package server_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/internal/bearer"
	"github.com/cambium-retrieve/retrieve/internal/server"
	"github.com/cambium-retrieve/retrieve/internal/server/servertest"
	"github.com/cambium-retrieve/retrieve/internal/service"
	"github.com/cambium-retrieve/retrieve/reference/lexical"
)

var principalCalls = []string{
	"POST /v1/search", "GET /v1/passages/x", "POST /v1/gate", "POST /v1/verify", "GET /v1/manifest", "GET /v1/feed", "GET /v1/status", "POST /mcp",
}

func TestIdentityComesFromAVerifiedToken(t *testing.T) {
	t.Parallel()
	idp := servertest.StartOIDC(t)
	provider, err := bearer.Discover(t.Context(), idp.Config())
	must(t, err)
	rig := servertest.Start(t, servertest.Setup{Provider: provider})
	inHR := idp.Token(servertest.Claims{"groups": []string{"hr"}})
	if r := search(t, rig, inHR, "salary"); !cites(r, salaries) || r.Passages[0].Principal != "erin" || r.SnapshotStatus != envelope.Current {
		t.Errorf("erin of hr got %+v", r)
	}
	if r := search(t, rig, idp.Token(nil), "salary"); len(r.Passages) > 0 {
		t.Errorf("without the group, erin got %+v", r)
	}

	missing := rig.Do("", "GET /v1/status", nil)
	refused(t, missing, http.StatusUnauthorized, "unauthenticated")
	for name, token := range map[string]string{
		"no":             "",
		"expired":        idp.Token(servertest.Claims{"exp": time.Now().Add(-time.Minute).Unix()}),
		"wrong-audience": idp.Token(servertest.Claims{"aud": "mail"}),
		"unsigned":       base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`)) + "." + strings.Split(inHR, ".")[1] + ".",
		"foreign":        servertest.New(t, servertest.Setup{}).Token("bob"),
	} {
		for _, call := range append(principalCalls, "GET /metrics") {
			if r := rig.Do(token, call+"?access_token="+inHR, "{}"); r.String() != missing.String() {
				t.Errorf("%s with %s token: %s", call, name, r)
			}
		}
	}
	refused(t, rig.Do(inHR, "GET /v1/manifest?as=bob", nil), http.StatusBadRequest, "bad-request")
	refused(t, rig.Do(inHR, "POST /v1/search", object{"query": "salary", "principal": "bob"}), http.StatusBadRequest, "bad-request")

	_, address, _ := strings.Cut(missing.Header.Get("WWW-Authenticate"), `resource_metadata="`+rig.URL)
	metadata := decode[object](t, rig.Do("", "GET "+strings.TrimSuffix(address, `"`), nil), http.StatusOK, "ResourceMetadata")
	if got, want := fmt.Sprint(metadata["resource"], metadata["authorization_servers"]), rig.URL+"/mcp["+idp.URL+"]"; got != want {
		t.Errorf("the metadata says %s, want %s", got, want)
	}
}

func TestMetricsAreForTheOperatorAlone(t *testing.T) {
	t.Parallel()
	rig := servertest.Start(t, servertest.Setup{})
	operator, olivia := rig.Token(""), rig.Token("olivia")
	search(t, rig, olivia, "leave")
	refused(t, rig.Do(olivia, "GET /metrics", nil), http.StatusForbidden, "forbidden")
	for _, call := range principalCalls {
		refused(t, rig.Do(operator, call, "{}"), http.StatusForbidden, "forbidden")
	}
	metrics := rig.Do(operator, "GET /metrics", nil).Body
	for part, want := range map[string]bool{
		`cambium_requests_total{route="/v1/search",status="200"} 1`: true, "cambium_pages 12\n": true, "cambium_sync_failing 0\n": true, "olivia": false,
	} {
		if strings.Contains(metrics, part) != want {
			t.Errorf("whether the metrics hold %q should be %t:\n%s", part, want, metrics)
		}
	}
}

func TestAFailureUnderA200IsRecorded(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "audit.jsonl")
	audit, err := service.OpenAuditLog(path)
	must(t, err)
	rig := servertest.Start(t, servertest.Setup{Service: service.Config{AuditLog: audit}})
	must(t, errors.Join(os.Remove(path), os.Mkdir(path, 0o700)))
	alice := rig.Token("alice")
	if r := rig.Do(alice, "GET /v1/feed?passages=true", nil); r.Status != 0 {
		t.Errorf("the feed was not broken off: %s", r)
	}
	for query, code := range map[string]string{"leave": "failed", "": "bad-request"} {
		if r := rig.Do(alice, "POST /mcp", servertest.ToolCall("search", object{"query": query})); r.Status != http.StatusOK || !strings.Contains(r.Body, code) {
			t.Errorf("over MCP, %q gave %s", query, r)
		}
	}
	must(t, rig.Stop())
	for _, line := range []string{`"route":"/v1/feed","status":500`, `"route":"/mcp","status":500`, `"route":"/mcp","status":400`} {
		if !strings.Contains(rig.Log.String(), line) {
			t.Errorf("the log lacks %s", line)
		}
	}
}

func TestMetricsSeeARenewalByAnotherProcess(t *testing.T) {
	t.Parallel()
	var ahead atomic.Int64
	options := retrieve.Options{Now: func() time.Time { return time.Now().Add(time.Duration(ahead.Load())) }}
	rig := servertest.Start(t, servertest.Setup{Options: options})
	options.State = rig.Retriever.StateDir()
	ahead.Store(int64(time.Hour))
	report, err := servertest.New(t, servertest.Setup{Dir: rig.Dir, Options: options}).Retriever.FullSync(t.Context())
	must(t, err)
	servertest.Eventually(t, "the new expiry", func() bool {
		return strings.Contains(rig.Do(rig.Token(""), "GET /metrics", nil).Body, fmt.Sprintln("timestamp_seconds", float64(report.ExpiresAt.Unix())))
	})
}

func TestForeignHostsAndOriginsAreRefused(t *testing.T) {
	t.Parallel()
	rig := servertest.Start(t, servertest.Setup{Server: server.Config{Hosts: []string{"search.test"}, Origins: []string{"https://app.test"}}})
	alice := rig.Token("alice")
	for header, code := range map[string]string{
		"Host: localhost:80": "", "Host: [::1]:80": "", "Host: Search.Test": "", "Origin: https://app.test": "",
		"Host: other.test": "foreign-host", "Host: localhost.other.test": "foreign-host",
		"Origin: https://other.test": "foreign-origin", "Origin: null": "foreign-origin", "Origin: " + rig.URL: "foreign-origin",
	} {
		for call, body := range map[string]any{"GET /v1/status": nil, "POST /mcp": servertest.ToolCall("search", object{"query": "leave"})} {
			if r := rig.Do(alice, call, body, header); code != "" {
				refused(t, r, http.StatusForbidden, code)
			} else if r.Status != http.StatusOK || r.Header.Get("Cache-Control") != "no-store" {
				t.Errorf("%s with %s: %s", call, header, r)
			}
		}
	}
	for origin, allowed := range map[string]string{"https://app.test": "https://app.test", "https://other.test": ""} {
		if r := rig.Do("", "OPTIONS /v1/search", nil, "Origin: "+origin); r.Header.Get("Access-Control-Allow-Origin") != allowed {
			t.Errorf("a preflight from %s: %s", origin, r)
		}
	}
}

func TestTLSAnswersToTheCertificatesNames(t *testing.T) {
	t.Parallel()
	lender := httptest.NewTLSServer(nil) // for its certificate, which covers 127.0.0.1 and example.com
	lender.Close()
	certificate, roots := lender.TLS.Certificates[0], x509.NewCertPool()
	roots.AddCert(lender.Certificate())
	rig := servertest.New(t, servertest.Setup{Server: server.Config{Certificate: &certificate}})
	rig.Serve()
	alice := rig.Token("alice")
	if r := rig.Do(alice, "GET /v1/manifest", nil); r.Status == http.StatusOK {
		t.Errorf("it answered in clear: %s", r)
	}
	rig.URL = strings.Replace(rig.URL, "http", "https", 1)
	rig.Client.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}
	decode[object](t, rig.Do(alice, "GET /v1/manifest", nil, "Host: example.com"), http.StatusOK, "Manifest")
	refused(t, rig.Do(alice, "GET /v1/manifest", nil, "Host: other.test"), http.StatusForbidden, "foreign-host")
}

func TestBadRequestsSayWhatToMend(t *testing.T) {
	t.Parallel()
	rig := servertest.Start(t, servertest.Setup{})
	alice := rig.Token("alice")
	for _, c := range []struct{ call, body, says string }{
		{"POST /v1/search", ``, "not one JSON value"},
		{"POST /v1/search", `{"query":"a","query":"b"}`, "repeats a member"},
		{"POST /v1/search", "{\"query\":\"\xff\"}", "UTF-8"},
		{"POST /v1/search", strings.Repeat("[", 100_000), "JSON"},
		{"POST /v1/search", `{}`, "the query is empty"},
		{"POST /v1/search", `{"query":"` + strings.Repeat("a", retrieve.MaxQueryBytes+1) + `"}`, "longer than the limit"},
		{"POST /v1/search", `{"query":"a","k":0}`, "1 to 1000"},
		{"POST /v1/search", `{"query":"a","k":1001}`, "1 to 1000"},
		{"POST /v1/search", `{"query":"a","k":"3"}`, `"/k" has the wrong type`},
		{"POST /v1/search", `{"query":"a","k":2.5}`, `"/k" has the wrong type`},
		{"POST /v1/search", `{"query":"a","top_k":3}`, `takes no "/top_k"`},
		{"POST /v1/gate", `{"hits":[{"chunk_id":"7"}]}`, "/hits/0/chunk_id"},
		{"POST /v1/gate", `{"hits":[{}` + strings.Repeat(",{}", retrieve.MaxResults) + `]}`, "at most 1000"},
		{"GET /v1/passages/7", ``, "no chunk ID"},
		{"GET /v1/feed?since=9", ``, "start again from 0"},
		{"GET /v1/feed?since=x", ``, "since is a watermark"},
		{"GET /v1/feed?since=1;wait=1", ``, "cannot be read"},
		{"GET /v1/feed?since=%1", ``, "cannot be read"},
		{"GET /v1/feed?since=0&since=1", ``, "more than once"},
		{"GET /v1/feed?wait=61", ``, "0 to 60"},
		{"POST /mcp", " [" + servertest.ToolCall("search", nil) + "]", "one JSON-RPC message"},
	} {
		if r := refused(t, rig.Do(alice, c.call, c.body), http.StatusBadRequest, "bad-request"); !strings.Contains(r.Message, c.says) {
			t.Errorf("%s %.40q: %q lacks %q", c.call, c.body, r.Message, c.says)
		}
	}
	large := strings.Repeat(" ", 1<<20) + "{}"
	refused(t, rig.Do(alice, "POST /v1/search", large), http.StatusRequestEntityTooLarge, "too-large")
	refused(t, rig.Do(alice, "POST /mcp", io.MultiReader(strings.NewReader(large))), http.StatusRequestEntityTooLarge, "too-large")
	decode[object](t, rig.Do(alice, "POST /v1/search", "\ufeff{\r\n\"query\": \"leave\", \"k\": 3.0\r\n}\r\n"), http.StatusOK, "Results")
	utf16 := "\xff\xfe" + strings.Join(strings.Split(`{"query": "leave"}`, ""), "\x00") + "\x00"
	decode[object](t, rig.Do(alice, "POST /v1/search", utf16), http.StatusOK, "Results")
}

func TestABrokenWorkspaceIsExplainedOnlyToTheOperator(t *testing.T) {
	t.Parallel()
	rig := servertest.Start(t, servertest.Setup{})
	alice, operator := rig.Token("alice"), rig.Token("")
	failing := func(value string) {
		servertest.Eventually(t, "sync_failing "+value, func() bool {
			return strings.Contains(rig.Do(operator, "GET /metrics", nil).Body, "cambium_sync_failing "+value)
		})
	}
	rig.Edit("grants.yaml", "denies:", "denied:")
	r := rig.Do(alice, "GET /v1/manifest", nil)
	if refused(t, r, http.StatusInternalServerError, "failed"); strings.Contains(r.Body, "grants") || !strings.Contains(rig.Log.String(), "grants.yaml:") {
		t.Errorf("the caller got %s, and the log has\n%s", r, &rig.Log)
	}
	failing("1")
	rig.Edit("grants.yaml", "denied:", "denies:")
	failing("0")

	rig.Edit("grants.yaml", "2099-", "2019-")
	r = rig.Do(alice, "GET /v1/manifest", nil)
	if refusal := refused(t, r, http.StatusServiceUnavailable, "unsupported"); refusal.Reasons[0] != envelope.EvidenceExpired || strings.Contains(r.Body, "2019") {
		t.Errorf("the caller got %s", r)
	}
}

// A meddled index has no conformance record, and calls a hook before each write.
type meddled struct {
	adapter.Adapter
	beforeApply func()
}

func (m meddled) open(ctx context.Context, home adapter.Home) (_ adapter.Adapter, err error) {
	m.Adapter, err = lexical.Open(ctx, home)
	return m, err
}

func (m meddled) Close() error { return m.Adapter.(io.Closer).Close() }

func (m meddled) Apply(ctx context.Context, b adapter.Batch) error {
	m.beforeApply()
	return m.Adapter.Apply(ctx, b)
}

func (m meddled) Search(ctx context.Context, q adapter.Query) (adapter.Result, error) {
	if strings.Contains(q.Text, "redundancy") {
		return adapter.Result{}, fmt.Errorf("shard 7 choked on %q and on %s", q.Text, q.Text)
	}
	return m.Adapter.Search(ctx, q)
}

func TestReadinessWaitsForTheFirstSync(t *testing.T) {
	t.Parallel()
	held, release := context.WithCancel(t.Context())
	rig := servertest.New(t, servertest.Setup{Options: retrieve.Options{Index: meddled{beforeApply: func() { <-held.Done() }}.open}})
	rig.Serve()
	refused(t, rig.Do("", "GET /readyz", nil), http.StatusServiceUnavailable, "not-ready")
	if r := rig.Do("", "GET /healthz", nil, "Host: pod.test"); r.Status != http.StatusOK || r.Body != "{}\n" {
		t.Errorf("health: %s", r)
	}
	release()
	servertest.Eventually(t, "ready", func() bool { return rig.Do("", "GET /readyz", nil).Body == "{}\n" })

	r := refused(t, rig.Do(rig.Token("alice"), "POST /v1/search", object{"query": "leave", "require_current": true}), http.StatusConflict, "not-current")
	if *r.Status != envelope.Unverified || r.Reasons[0] != envelope.NoConformanceRecord {
		t.Errorf("an index with no record gave %+v", r)
	}
}

func TestTheLogHoldsNoQueryPageOrToken(t *testing.T) {
	t.Parallel()
	rig := servertest.Start(t, servertest.Setup{Options: retrieve.Options{Index: meddled{beforeApply: func() {}}.open}})
	bob := rig.Token("bob")
	e := search(t, rig, bob, "salary band").Passages[0]
	verify(t, rig, bob, e)
	rig.Do(bob, "GET /v1/passages/"+e.Span.ChunkID.String(), nil)
	rig.Do(bob, "GET /salary?salary", nil)
	rig.Do(bob, "POST /v1/search", `{"salary":1}`)
	rig.Do(bob+"x", "GET /v1/status", nil)
	query := object{"query": `my "redundancy"`}
	refused(t, rig.Do(bob, "POST /v1/search", query), http.StatusInternalServerError, "failed")
	if r := rig.Do(bob, "POST /mcp", servertest.ToolCall("search", query)); strings.Contains(r.Body, "shard") || !strings.Contains(r.Body, "failed") {
		t.Errorf("over MCP: %s", r)
	}
	must(t, rig.Stop())
	for part, want := range map[string]bool{
		`"route":"/v1/search","status":200,"principal":"bob"`: true, "shard 7 choked": true, "token refused": true, `"msg":"synced"`: true,
		"salary": false, "82,000": false, "redundancy": false, e.Span.ChunkID.Hex(): false, bob: false,
	} {
		if strings.Contains(rig.Log.String(), part) != want {
			t.Errorf("whether the log holds %q should be %t:\n%s", part, want, &rig.Log)
		}
	}
}

func FuzzRequests(f *testing.F) {
	rig := servertest.Start(f, servertest.Setup{})
	alice := rig.Token("alice")
	for _, seed := range []string{`{"query":"salary band","k":2}`, `{"hits":[{"score":1e308}]}`, `null`, servertest.ToolCall("verify", object{"envelope": object{}})} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, body string) {
		for _, call := range []string{"POST /v1/search", "POST /v1/gate", "POST /v1/verify", "POST /mcp"} {
			request := httptest.NewRequest(http.MethodPost, rig.URL+call[len("POST "):], strings.NewReader(body))
			request.Header = http.Header{"Authorization": {"Bearer " + alice}, "Content-Type": {"application/json"}, "Accept": {"*/*"}}
			w := httptest.NewRecorder()
			if rig.Server.ServeHTTP(w, request); w.Code >= 500 || strings.Contains(w.Body.String(), "96,000") {
				t.Errorf("%s: %d %s", call, w.Code, w.Body)
			}
		}
	})
}
