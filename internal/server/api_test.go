package server_test

import (
	"bytes"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/google/jsonschema-go/jsonschema"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/feed"
	"github.com/cambium-retrieve/retrieve/internal/server"
	"github.com/cambium-retrieve/retrieve/internal/server/servertest"
	"github.com/cambium-retrieve/retrieve/internal/service"
	"github.com/cambium-retrieve/retrieve/manifest"
)

var must = servertest.Must

type object = map[string]any

var documented = sync.OnceValues(func() (map[string]*jsonschema.Schema, error) {
	var document struct {
		Components struct {
			Schemas map[string]*jsonschema.Schema `json:"schemas"`
		} `json:"components"`
	}
	data, _ := os.ReadFile(server.OpenAPIFile)
	err := json.Unmarshal(bytes.ReplaceAll(data, []byte("#/components/schemas/"), []byte("#/$defs/")), &document)
	return document.Components.Schemas, err
})

// decode checks a response's status, that it cannot be cached, and that it fits
// the OpenAPI document's schema of this name.
func decode[T any](t *testing.T, r servertest.Response, status int, name string) (v T) {
	t.Helper()
	if r.Status != status || r.Header.Get("Cache-Control") != "no-store" || r.Header.Get("Content-Type") != "application/json" {
		t.Fatalf("want status %d, got %s", status, r)
	}
	schemas, err := documented()
	must(t, err)
	resolved, err := (&jsonschema.Schema{Ref: "#/$defs/" + name, Defs: schemas}).CloneSchemas().Resolve(nil)
	must(t, err)
	var plain any
	must(t, json.Unmarshal([]byte(r.Body), &plain))
	must(t, resolved.Validate(plain))
	must(t, json.Unmarshal([]byte(r.Body), &v))
	return v
}

func refused(t *testing.T, r servertest.Response, status int, code string) service.Refusal {
	t.Helper()
	refusal := decode[service.Refusal](t, r, status, "Refusal")
	if refusal.Code != code {
		t.Errorf("want the code %s, got %s", code, r)
	}
	return refusal
}

func search(t *testing.T, rig *servertest.Rig, token, query string) retrieve.Results {
	t.Helper()
	return decode[retrieve.Results](t, rig.Do(token, "POST /v1/search", object{"query": query}), http.StatusOK, "Results")
}

func cites(r retrieve.Results, path string) bool {
	return slices.ContainsFunc(r.Passages, func(e envelope.Envelope) bool { return e.Path == path })
}

func verify(t *testing.T, rig *servertest.Rig, token string, e any) retrieve.Verdict {
	t.Helper()
	return decode[retrieve.Verdict](t, rig.Do(token, "POST /v1/verify", e), http.StatusOK, "Verdict")
}

const salaries = "hr/salary-bands.md"

func TestFromQuestionToVerifiedCitation(t *testing.T) {
	t.Parallel()
	rig := servertest.Start(t, servertest.Setup{})
	alice, bob := rig.Token("alice"), rig.Token("bob")
	results := search(t, rig, bob, "salary band")
	if results.SnapshotStatus != envelope.Current || !cites(results, salaries) || cites(search(t, rig, alice, "salary band"), salaries) {
		t.Fatalf("bob alone should find the salaries: %+v", results)
	}
	e := results.Passages[0]
	must(t, e.Verify(rig.Retriever.PublicKey()))
	altered := e
	altered.Passage = strings.Replace(e.Passage, "82", "92", 1)
	for _, c := range []struct {
		token    string
		envelope any
		want     retrieve.Finding
	}{{bob, e, retrieve.FindingCurrent}, {alice, e, retrieve.FindingWithheld}, {bob, altered, retrieve.FindingInvalid}, {bob, object{}, retrieve.FindingInvalid}} {
		if v := verify(t, rig, c.token, c.envelope); v.Finding != c.want || v.Authentic == (c.want == retrieve.FindingInvalid) {
			t.Errorf("got %+v, want %s", v, c.want)
		}
	}

	fetch := "GET /v1/passages/" + e.Span.ChunkID.String()
	if again := decode[envelope.Envelope](t, rig.Do(bob, fetch, nil), http.StatusOK, "Envelope"); again.Passage != e.Passage {
		t.Errorf("fetched %q", again.Passage)
	}
	hidden, absent := rig.Do(alice, fetch, nil), rig.Do(alice, "GET /v1/passages/"+digest.Of(nil).String(), nil)
	if refused(t, hidden, http.StatusNotFound, "not-found"); hidden.String() != absent.String() {
		t.Errorf("a hidden passage gives\n%s\nand an absent one\n%s", hidden, absent)
	}
	if s := decode[retrieve.StatusReport](t, rig.Do(bob, "GET /v1/status", nil), http.StatusOK, "Status"); s.Attestation.Digest() != e.Index.Attestation {
		t.Errorf("the status has another attestation than the envelope names: %+v", s)
	}
}

func TestGateCitesAnotherRetrieversHits(t *testing.T) {
	t.Parallel()
	rig := servertest.Start(t, servertest.Setup{})
	var hits []adapter.Hit
	for i, o := range decode[manifest.Manifest](t, rig.Do(rig.Token("bob"), "GET /v1/manifest", nil), http.StatusOK, "Manifest").Objects {
		hits = append(hits, adapter.Hit{ID: o.Spans[0].ChunkID, Score: float64(i)})
	}
	for name, seesSalaries := range map[string]bool{"bob": true, "carl": false} {
		r := decode[retrieve.Results](t, rig.Do(rig.Token(name), "POST /v1/gate", object{"hits": hits}), http.StatusOK, "Results")
		if r.SnapshotStatus != envelope.Unverified || !cites(r, "hr/hiring.md") || cites(r, salaries) != seesSalaries || r.Passages[1].Score != 1 {
			t.Errorf("%s got %+v", name, r)
		}
	}
}

func TestARevocationHoldsOnTheNextRequest(t *testing.T) {
	t.Parallel()
	rig := servertest.Start(t, servertest.Setup{})
	bob := rig.Token("bob")
	e := search(t, rig, bob, "salary band").Passages[0]
	rig.Edit("grants.yaml", "bob: [staff, hr]", "bob: [staff]")
	if r := search(t, rig, bob, "salary band leave"); cites(r, salaries) || !cites(r, "handbook/time-off.md") {
		t.Errorf("after the revocation bob got %+v", r)
	}
	refused(t, rig.Do(bob, "GET /v1/passages/"+e.Span.ChunkID.String(), nil), http.StatusNotFound, "not-found")
	if v := verify(t, rig, bob, e); v.Finding != retrieve.FindingWithheld {
		t.Errorf("his old citation is %+v", v)
	}
	rig.Edit("grants.yaml", "  bob: [staff]\n", "")
	if r := refused(t, rig.Do(bob, "GET /v1/status", nil), http.StatusForbidden, "unsupported"); r.Reasons[0] != envelope.UnknownPrincipal {
		t.Errorf("once he has left, he gets %+v", r)
	}
}

func TestAnEditBecomesCurrentByItself(t *testing.T) {
	t.Parallel()
	rig := servertest.Start(t, servertest.Setup{})
	alice := rig.Token("alice")
	old := search(t, rig, alice, "twenty-eight days").Passages[0]
	rig.Edit("handbook/time-off.md", "twenty-eight", "umpteen")
	if v := verify(t, rig, alice, old); v.Finding != retrieve.FindingStale {
		t.Errorf("the old citation is %+v", v)
	}
	servertest.Eventually(t, "current", func() bool {
		r := search(t, rig, alice, "umpteen")
		if r.SnapshotStatus == envelope.Current && !cites(r, "handbook/time-off.md") {
			t.Fatalf("current without the edit: %+v", r)
		}
		return r.SnapshotStatus == envelope.Current
	})
}

func TestAnOutsideIndexFollowsTheFeed(t *testing.T) {
	t.Parallel()
	rig := servertest.Start(t, servertest.Setup{})
	bob := rig.Token("bob")
	var held *manifest.Manifest
	index, since := map[digest.Digest]string{}, 0
	follow := func(change func()) {
		t.Helper()
		answer := make(chan servertest.Response)
		go func() { answer <- rig.Do(bob, "GET /v1/feed?passages=true&wait=60&since="+strconv.Itoa(since), nil) }()
		change()
		got := decode[server.FeedWithPassages](t, <-answer, http.StatusOK, "FeedWithPassages")
		var err error
		held, err = got.Feed.Apply(held)
		if must(t, err); got.Feed.Watermark != since+1 || len(got.Missing) > 0 {
			t.Fatalf("since %d: %+v", since, got)
		}
		since++
		for _, e := range got.Results {
			index[e.Span.ChunkID] = e.Passage
		}
		for _, o := range held.Objects {
			data, _ := os.ReadFile(rig.Dir + "/" + o.Path)
			for _, span := range o.Spans {
				if index[span.ChunkID] != string(data[span.Start:span.End]) {
					t.Fatalf("for %s:%d the index holds %q", o.Path, span.Line, index[span.ChunkID])
				}
			}
		}
	}
	follow(func() {})
	follow(func() { awaitOpen(t, rig, 1); rig.Edit("hr/hiring.md", "Two", "Three") })
	follow(func() { // more than one batch
		page := "---\ntype: guide\nstatus: approved\n---\n"
		for i := range 600 {
			page += fmt.Sprintf("\n# Term %d\n\nIts meaning.\n", i)
		}
		rig.Write("handbook/glossary.md", page)
	})
	before := len(held.Objects)
	follow(func() { rig.Edit("grants.yaml", "user:carl", "user:bob") })
	if len(index) < 600 || len(held.Objects) != before-1 {
		t.Errorf("the index got %d chunks, and the manifest went from %d to %d objects", len(index), before, len(held.Objects))
	}
	if f := decode[feed.Feed](t, rig.Do(bob, "GET /v1/feed?since="+strconv.Itoa(since), nil), http.StatusOK, "Feed"); len(f.Events) > 0 {
		t.Errorf("nothing changed, yet %+v", f.Events)
	}
}

// awaitOpen waits until the server has n requests open.
func awaitOpen(t *testing.T, rig *servertest.Rig, n int) {
	t.Helper()
	operator := rig.Token("")
	servertest.Eventually(t, "that many open requests", func() bool {
		return strings.Contains(rig.Do(operator, "GET /metrics", nil).Body, fmt.Sprintf("cambium_requests_in_flight %d\n", n))
	})
}

// longPoll starts one that nothing has answered yet.
func longPoll(t *testing.T, rig *servertest.Rig, token string) <-chan servertest.Response {
	t.Helper()
	rig.Do(token, "GET /v1/feed", nil)
	awaitOpen(t, rig, 0)
	answer := make(chan servertest.Response, 1)
	go func() { answer <- rig.Do(token, "GET /v1/feed?since=1&wait=60", nil) }()
	awaitOpen(t, rig, 1)
	return answer
}

func TestShutdownAnswersALongPollThatHiddenEditsDidNot(t *testing.T) {
	t.Parallel()
	rig := servertest.Start(t, servertest.Setup{Service: service.Config{Workers: 1}})
	answer := longPoll(t, rig, rig.Token("alice"))
	rig.Edit(salaries, "Band four", "Band umpteen")
	// This also shows that a long poll holds no worker.
	servertest.Eventually(t, "synced", func() bool { return cites(search(t, rig, rig.Token("bob"), "umpteen"), salaries) })
	awaitOpen(t, rig, 1)
	must(t, rig.Stop())
	if f := decode[feed.Feed](t, <-answer, http.StatusOK, "Feed"); f.Watermark != 1 || len(f.Events) > 0 {
		t.Errorf("the long poll got %+v", f)
	}
}

func TestAnAbandonedLongPollIsNoServerError(t *testing.T) {
	t.Parallel()
	rig := servertest.Start(t, servertest.Setup{})
	alice := rig.Token("alice")
	rig.Do(alice, "GET /v1/feed", nil)
	awaitOpen(t, rig, 0)
	conn, err := net.Dial("tcp", strings.TrimPrefix(rig.URL, "http://"))
	must(t, err)
	fmt.Fprintf(conn, "GET /v1/feed?since=1&wait=60 HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\n\r\n", alice)
	awaitOpen(t, rig, 1)
	must(t, conn.Close())
	servertest.Eventually(t, "recorded as 499", func() bool { return strings.Contains(rig.Log.String(), `"route":"/v1/feed","status":499`) })
}

func TestALongPollDoesNotOutliveItsToken(t *testing.T) {
	t.Parallel()
	rig := servertest.Start(t, servertest.Setup{})
	answer := longPoll(t, rig, rig.Token("alice"))
	must(t, rig.Issuer.RevokeAll())
	rig.Edit("handbook/time-off.md", "Five", "Six")
	refused(t, <-answer, http.StatusUnauthorized, "unauthenticated")
}
