package conformance

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/cambium-retrieve/retrieve/conformance/internal/oracle"
	"github.com/cambium-retrieve/retrieve/digest"
)

// EmbeddingsURL is the environment variable that tells a child process where the
// suite serves its [Embedder]: the base URL of an OpenAI-compatible API.
const EmbeddingsURL = "CAMBIUM_EMBEDDINGS_URL"

const dimensions = 256

// Embedder lets a vector adapter be tested without a model. A text's vector is
// the sum of a fixed random vector for each word, so it knows nothing of meaning
// and is of no use for search. It fails on the word "unembeddable", so that a
// case can see what an adapter makes of a failure.
type Embedder struct{}

// Identity names the embedder.
func (Embedder) Identity() string { return "cambium-conformance-words/v1" }

// Documents returns a vector for each text.
func (e Embedder) Documents(ctx context.Context, texts []string) ([][]float32, error) {
	vectors := make([][]float32, len(texts))
	for i, text := range texts {
		var err error
		if vectors[i], err = e.Query(ctx, text); err != nil {
			return nil, err
		}
	}
	return vectors, nil
}

// Query returns the vector of a text, which has unit length.
func (Embedder) Query(_ context.Context, text string) ([]float32, error) {
	words := oracle.Words(strings.ToLower(text))
	if slices.Contains(words, oracle.Unembeddable) {
		return nil, errors.New("the suite's embedder fails on this text, on purpose")
	}
	if len(words) == 0 {
		words = []string{""}
	}
	var sum [dimensions]float64
	for _, word := range words {
		random := rand.NewChaCha8(digest.Of([]byte(word)))
		for i := range sum {
			sum[i] += float64(int16(random.Uint64()))
		}
	}
	var squares float64
	for _, x := range sum {
		squares += x * x
	}
	vector := make([]float32, dimensions)
	for i, x := range sum {
		vector[i] = float32(x / math.Sqrt(squares))
	}
	return vector, nil
}

// serve serves the embedder on loopback, and returns the API's base URL.
func (e Embedder) serve() (url string, stop func() error, err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", nil, err
	}
	server := &http.Server{Handler: e}
	go server.Serve(listener) //nolint:errcheck // it ends when it is stopped
	return "http://" + listener.Addr().String() + "/v1", server.Close, nil
}

// ServeHTTP answers as an OpenAI-compatible /v1/embeddings does, in two ways
// that catch a careless client: the items come last first, and the one for a
// text that fails is left out.
func (e Embedder) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Input any `json:"input"`
	}
	if err := json.UnmarshalRead(http.MaxBytesReader(w, r.Body, 32<<20), &request); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	inputs, ok := request.Input.([]any)
	if !ok {
		inputs = []any{request.Input}
	}
	var data []map[string]any
	for i, input := range slices.Backward(inputs) {
		text, ok := input.(string)
		if !ok {
			http.Error(w, "input must be a string or a list of strings", http.StatusBadRequest)
			return
		}
		if vector, err := e.Query(r.Context(), text); err == nil {
			data = append(data, map[string]any{"object": "embedding", "index": i, "embedding": vector})
		}
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.MarshalWrite(w, map[string]any{"object": "list", "model": e.Identity(), "data": data}) // the client has gone
}
