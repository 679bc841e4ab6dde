package embedding

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"

	"github.com/cambium-retrieve/retrieve/internal/problem"
	"github.com/cambium-retrieve/retrieve/internal/remote"
)

type request struct {
	Model      string   `json:"model"`
	Input      []string `json:"input"`
	Format     string   `json:"encoding_format"`
	Dimensions int      `json:"dimensions"`
}

// answer embeds each input as (its length, 1), and lists them last first.
func answer(w http.ResponseWriter, r *http.Request) (got request) {
	_ = json.UnmarshalRead(r.Body, &got)
	var items []string
	for i, input := range slices.Backward(got.Input) {
		items = append(items, fmt.Sprintf(`{"index":%d,"embedding":[%d,1]}`, i, len(input)))
	}
	fmt.Fprintf(w, `{"data":[%s]}`, strings.Join(items, ","))
	return got
}

func clientOf(t *testing.T, config Config, handler http.HandlerFunc) *Client {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	config.URL, config.Model = server.URL+config.URL, "m"
	client, err := NewClient(config)
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got the error %v, want one with %q", err, part)
	}
}

func TestBatchesRunTogetherAndArePlacedByIndex(t *testing.T) {
	var arrived sync.WaitGroup
	arrived.Add(3)
	client := clientOf(t, Config{}, func(w http.ResponseWriter, r *http.Request) {
		arrived.Done()
		arrived.Wait()
		if got := answer(w, r); len(got.Input) > DefaultBatchSize {
			t.Errorf("a request has %d inputs", len(got.Input))
		}
	})
	var texts []string
	var want [][]float32
	for n := 1; n <= 70; n++ {
		texts, want = append(texts, strings.Repeat("x", n)), append(want, []float32{float32(n), 1})
	}
	got, err := client.Documents(t.Context(), texts)
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestRequest(t *testing.T) {
	sent := make(chan request, 2)
	config := Config{APIKey: "key\n", DocumentPrefix: "passage: ", QueryPrefix: "query: ", Dimensions: 2}
	client := clientOf(t, config, func(w http.ResponseWriter, r *http.Request) {
		if auth := r.Header.Get("Authorization"); auth != "Bearer key" {
			t.Errorf("Authorization: %q", auth)
		}
		sent <- answer(w, r)
	})
	_, err := client.Documents(t.Context(), []string{"a\xff", ""})
	if _, queryErr := client.Query(t.Context(), "b"); err != nil || queryErr != nil {
		t.Fatal(err, queryErr)
	}
	want := []request{{"m", []string{"passage: a\uFFFD", "passage:  "}, "float", 2}, {"m", []string{"query: b"}, "float", 2}}
	if diff := cmp.Diff(want, []request{<-sent, <-sent}); diff != "" {
		t.Error(diff)
	}
}

func TestURLForms(t *testing.T) {
	for given, want := range map[string]string{
		"": "/v1/embeddings", "/": "/v1/embeddings", "/v1": "/v1/embeddings", "/v1/\n": "/v1/embeddings",
		"/v1/embeddings": "/v1/embeddings", "/embeddings": "/embeddings", "/openai/v1?version=2": "/openai/v1/embeddings?version=2",
	} {
		client := clientOf(t, Config{URL: given}, func(w http.ResponseWriter, r *http.Request) {
			if r.RequestURI != want {
				t.Errorf("%q led to %s, want %s", given, r.RequestURI, want)
			}
			answer(w, r)
		})
		if _, err := client.Query(t.Context(), "a"); err != nil {
			t.Error(err)
		}
	}
}

func TestLongTextIsTheMeanOfItsParts(t *testing.T) {
	client := clientOf(t, Config{MaxBytes: 90}, func(w http.ResponseWriter, r *http.Request) { answer(w, r) })
	got, err := client.Documents(t.Context(), []string{"a", strings.Repeat("word ", 24), "bc"})
	if diff := cmp.Diff([][]float32{{1, 1}, {90*0.75 + 30*0.25, 1}, {2, 1}}, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestIdentityCoversWhatShapesVectors(t *testing.T) {
	identity := func(c Config) string {
		c.URL, c.Model = "https://localhost"+c.URL, "m"+c.Model
		client, err := NewClient(c)
		if err != nil {
			t.Fatal(err)
		}
		return client.Identity()
	}
	seen := map[string]bool{}
	for _, c := range []Config{{}, {Model: "2"}, {DocumentPrefix: "a"}, {QueryPrefix: "a"}, {MaxBytes: 500}} {
		if seen[identity(c)] {
			t.Errorf("%+v has the identity of another", c)
		}
		seen[identity(c)] = true
	}
	if got := identity(Config{URL: ":8080", APIKey: "k", BatchSize: 1}); got != identity(Config{}) {
		t.Errorf("the identity %q depends on how the model is reached", got)
	}
}

func TestBadReplies(t *testing.T) {
	const first = `{"data":[{"index":0,"embedding":[1,2]}`
	for reply, want := range map[string]string{
		`<html>`:     "not a list",
		first + `]}`: "1 vectors for 2 texts",
		first + `,{"index":0,"embedding":[1,2]}]}`:      "each vector once",
		first + `,{"index":2,"embedding":[1,2]}]}`:      "each vector once",
		first + `,{"embedding":[1,2]}]}`:                "each vector once",
		first + `,{"index":1,"embedding":[0,0]}]}`:      "all-zero",
		first + `,{"index":1,"embedding":[1]}]}`:        "1 dimensions, not 2",
		first + `,{"index":1,"embedding":[1,1e999]}]}`:  "not a list",
		first + `,{"index":1,"embedding":[1,null]}]}`:   "not a list",
		first + `,{"index":1,"embedding":"AACAPw=="}]}`: "not a list",
		strings.Repeat(" ", 2*maxReplyBytes+1):          "is over",
	} {
		client := clientOf(t, Config{}, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, reply) })
		_, err := client.Documents(t.Context(), []string{"a", "b"})
		wantError(t, err, want)
	}
}

func TestIgnoredDimensions(t *testing.T) {
	client := clientOf(t, Config{Dimensions: 8}, func(w http.ResponseWriter, r *http.Request) { answer(w, r) })
	_, err := client.Query(t.Context(), "a")
	wantError(t, err, "2 dimensions, not 8")
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		code                   int
		body, retryAfter, want string
		attempts               int32
	}{
		{429, `{"error":{"code":"insufficient_quota"}}`, "", "quota is spent", 1},
		{500, `{"error":{"message":"input is too large to process"}}`, "", "too long for the model", 1},
		{501, "", "", "turn on", 1},
		{401, "", "", "API key", 1},
		{404, "", "", "model's name", 1},
		{422, "", "", "batch size", 1},
		{307, "", "", "redirects are not followed", 1},
		{429, "", "3600", "gave up after attempt 1", 1},
		{503, "", "", "busy", remote.Attempts},
	} {
		t.Run(strconv.Itoa(c.code), func(t *testing.T) {
			t.Parallel()
			var attempts atomic.Int32
			client := clientOf(t, Config{URL: "/v1?key=secret"}, func(w http.ResponseWriter, _ *http.Request) {
				attempts.Add(1)
				w.Header().Set("Location", "/elsewhere")
				w.Header().Set("Retry-After", c.retryAfter)
				http.Error(w, c.body+" secret", c.code)
			})
			_, err := client.Query(t.Context(), "secret")
			wantError(t, err, c.want)
			if attempts.Load() != c.attempts || strings.Contains(fmt.Sprint(err), "secret") {
				t.Errorf("%d attempts, want %d, and an error that quotes nothing: %v", attempts.Load(), c.attempts, err)
			}
		})
	}
}

func TestPassingFaultsAreRetried(t *testing.T) {
	t.Parallel()
	var attempts atomic.Int32
	client := clientOf(t, Config{}, func(w http.ResponseWriter, r *http.Request) {
		switch attempts.Add(1) {
		case 1:
			panic(http.ErrAbortHandler)
		case 2:
			w.Header().Set("Content-Length", "100") // and no body
		case 3:
			w.WriteHeader(http.StatusTooManyRequests)
		default:
			answer(w, r)
		}
	})
	if got, err := client.Query(t.Context(), "abc"); err != nil || !slices.Equal(got, []float32{3, 1}) {
		t.Error(got, err)
	}
}

func TestRetryAfter(t *testing.T) {
	for want, header := range map[time.Duration]http.Header{
		0:                       {"Retry-After": {"soon"}},
		2 * time.Second:         {"Retry-After": {"2"}},
		1500 * time.Millisecond: {"Retry-After": {"2"}, "Retry-After-Ms": {"1500"}},
	} {
		if got := retryAfter(header); got != want {
			t.Errorf("%v: got %v, want %v", header, got, want)
		}
	}
	date := time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)
	if got := retryAfter(http.Header{"Retry-After": {date}}); got.Round(time.Hour) != time.Hour {
		t.Errorf("got %v for a date an hour away", got)
	}
}

func TestSilentServer(t *testing.T) {
	client := clientOf(t, Config{Timeout: 50 * time.Millisecond}, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	})
	_, err := client.Query(t.Context(), "a")
	wantError(t, err, "the embedder at 127.0.0.1")
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Error(err)
	}
}

func TestBadConfig(t *testing.T) {
	const local = "http://localhost"
	for want, config := range map[string]Config{
		"URL is not valid":   {Model: "m"},
		"no embedding model": {URL: local},
		"sent in clear":      {URL: "http://models.invalid", Model: "m", APIKey: "k"},
		"at least 67 bytes":  {URL: local, Model: "m", MaxBytes: 66, QueryPrefix: "q: "},
		"negative":           {URL: local, Model: "m", BatchSize: -1},
	} {
		_, err := NewClient(config) // which contacts nobody
		wantError(t, err, want)
		if _, ok := errors.AsType[*problem.Input](err); !ok {
			t.Errorf("%v is not an input error", err)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte(`{"data":[{"index":1,"embedding":[1]},{"index":0,"embedding":[0.5]}]}`))
	f.Add([]byte(`{"data":[{"index":-1},null]}`))
	f.Fuzz(func(t *testing.T, reply []byte) {
		vectors, err := decode(reply, 2)
		if err == nil && (len(vectors) != 2 || len(vectors[0]) == 0 || len(vectors[1]) == 0) {
			t.Errorf("accepted %v", vectors)
		}
	})
}

func FuzzSplit(f *testing.F) {
	f.Add(strings.Repeat("two words ", 30))
	f.Add("a " + strings.Repeat("出差🧾", 40))
	f.Fuzz(func(t *testing.T, text string) {
		text = "x" + strings.ToValidUTF8(text, "")
		parts := split(text, minBytes)
		for _, part := range parts {
			if part == "" || len(part) > minBytes || !utf8.ValidString(part) {
				t.Errorf("a part is %q", part)
			}
		}
		if strings.Join(parts, "") != text {
			t.Errorf("the parts %q are not the text", parts)
		}
	})
}
