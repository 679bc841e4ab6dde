package conformance

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/cambium-retrieve/retrieve/embedding"
)

var _ embedding.Embedder = Embedder{}

type embeddings struct {
	Data []struct {
		Index     int       `json:"index"`
		Embedding []float32 `json:"embedding"`
	} `json:"data"`
}

func post(t *testing.T, body string) (reply embeddings) {
	w := httptest.NewRecorder()
	Embedder{}.ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/v1/embeddings", strings.NewReader(body)))
	if err := json.Unmarshal(w.Body.Bytes(), &reply); err != nil && w.Code == http.StatusOK {
		t.Fatal(err)
	}
	return reply
}

func TestEmbeddingsComeReversedAndShort(t *testing.T) {
	want, err := Embedder{}.Documents(t.Context(), []string{"otter", "violin"})
	if err != nil || slices.Equal(want[0], want[1]) {
		t.Fatal("two words need two vectors:", err)
	}
	got := post(t, `{"model":"any","input":["Otter!","unembeddable","violin"]}`)
	if d := got.Data; len(d) != 2 || d[0].Index != 2 || !slices.Equal(d[0].Embedding, want[1]) || d[1].Index != 0 || !slices.Equal(d[1].Embedding, want[0]) {
		t.Errorf("got %v", got)
	}
}

func FuzzEmbeddings(f *testing.F) {
	for _, seed := range []string{`{"input":""}`, `{"input":["a",1]}`, `{}`, `[`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, body string) {
		reply := post(t, body)
		for _, item := range reply.Data {
			if len(item.Embedding) != dimensions {
				t.Errorf("a vector of %d", len(item.Embedding))
			}
		}
	})
}
