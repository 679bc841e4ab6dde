package embedding

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/cambium-retrieve/retrieve/internal/problem"
	"github.com/cambium-retrieve/retrieve/internal/remote"
)

// The defaults of a [Config].
const (
	// DefaultMaxBytes always fits OpenAI's 8,192 tokens: a token is at least a byte.
	DefaultMaxBytes    = 8000
	DefaultBatchSize   = 32
	DefaultConcurrency = 4
	DefaultTimeout     = 2 * time.Minute
)

// minBytes is the least room that an input must leave for text after its prefix.
const minBytes = 64

// A Config says which model a [Client] uses, and where. Only URL and Model are required.
type Config struct {
	// URL is the API's base, such as http://localhost:11434/v1. Text is sent
	// there and nowhere else: there is no default, and no redirect is followed.
	URL   string
	Model string
	// APIKey is sent as a bearer token, and only over TLS or to this machine.
	APIKey string

	// DocumentPrefix and QueryPrefix go before each text, for models that were
	// trained with them, such as "passage: " and "query: " for E5.
	DocumentPrefix, QueryPrefix string
	// Dimensions asks for shortened vectors, from a model that offers them.
	Dimensions int
	// MaxBytes is the longest input to send. Several servers silently cut what
	// the model cannot hold, so a longer text is embedded in parts, and its
	// vector is their mean.
	MaxBytes int

	BatchSize   int           // inputs in a request
	Concurrency int           // requests at once, for each call
	Timeout     time.Duration // for a request and its retries
}

// A Client is the [Embedder] behind an OpenAI-compatible /v1/embeddings, as
// served by OpenAI, Ollama, llama.cpp and Text Embeddings Inference.
type Client struct {
	config   Config
	endpoint *url.URL
	http     *http.Client
}

// NewClient checks config and returns its client. It does not contact the server.
func NewClient(config Config) (*Client, error) {
	config.Model, config.APIKey = strings.TrimSpace(config.Model), strings.TrimSpace(config.APIKey)
	config.MaxBytes = cmp.Or(config.MaxBytes, DefaultMaxBytes)
	config.BatchSize = cmp.Or(config.BatchSize, DefaultBatchSize)
	config.Concurrency = cmp.Or(config.Concurrency, DefaultConcurrency)
	config.Timeout = cmp.Or(config.Timeout, DefaultTimeout)
	endpoint, err := remote.ParseURL("embedder", config.URL, config.APIKey)
	if err != nil {
		return nil, err
	}
	switch least := minBytes + max(len(config.DocumentPrefix), len(config.QueryPrefix)); {
	case config.Model == "":
		return nil, &problem.Input{Problem: "no embedding model is named", Remedy: "name the one that the server runs"}
	case config.MaxBytes < least:
		return nil, &problem.Input{Problem: "the embedder's longest input is too short", Remedy: fmt.Sprintf("allow at least %d bytes", least)}
	case min(config.Dimensions, config.BatchSize, config.Concurrency) < 0 || config.Timeout < 0:
		return nil, &problem.Input{Problem: "the embedder's dimensions, batch size, concurrency and timeout cannot be negative"}
	}

	// People paste the bare host, the base or the whole endpoint.
	base := strings.TrimSuffix(strings.TrimRight(endpoint.Path, "/"), "/embeddings")
	if strings.Trim(endpoint.Path, "/") == "" {
		base = "/v1"
	}
	endpoint.Path = base + "/embeddings"

	transport := &http.Transport{ForceAttemptHTTP2: true, MaxIdleConnsPerHost: config.Concurrency, IdleConnTimeout: time.Minute}
	if endpoint.Scheme == "https" { // a proxy could read plain HTTP
		transport.Proxy = http.ProxyFromEnvironment
	}
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{config, endpoint, &http.Client{Transport: transport, CheckRedirect: stay}}, nil
}

// Identity implements [Embedder].
func (c *Client) Identity() string {
	identity := fmt.Sprintf("%s max-bytes=%d", c.config.Model, c.config.MaxBytes)
	if c.config.DocumentPrefix != "" || c.config.QueryPrefix != "" {
		identity += fmt.Sprintf(" document-prefix=%q query-prefix=%q", c.config.DocumentPrefix, c.config.QueryPrefix)
	}
	return identity
}

// Documents implements [Embedder].
func (c *Client) Documents(ctx context.Context, texts []string) ([][]float32, error) {
	return c.embed(ctx, c.config.DocumentPrefix, texts)
}

// Query implements [Embedder].
func (c *Client) Query(ctx context.Context, text string) ([]float32, error) {
	vectors, err := c.embed(ctx, c.config.QueryPrefix, []string{text})
	if err != nil {
		return nil, err
	}
	return vectors[0], nil
}

func (c *Client) embed(ctx context.Context, prefix string, texts []string) ([][]float32, error) {
	var inputs []string
	parts := make([][]string, len(texts))
	for i, text := range texts {
		parts[i] = split(strings.ToValidUTF8(text, "\uFFFD"), c.config.MaxBytes-len(prefix))
		for _, part := range parts[i] {
			inputs = append(inputs, prefix+part)
		}
	}
	embedded, err := c.requestAll(ctx, inputs)
	if err != nil {
		return nil, fmt.Errorf("the embedder at %s: %w", c.endpoint.Host, err)
	}
	vectors := make([][]float32, len(texts))
	for i := range texts {
		vectors[i], embedded = mean(parts[i], embedded), embedded[len(parts[i]):]
	}
	return vectors, nil
}

// requestAll returns a vector for each input, all of one length.
func (c *Client) requestAll(ctx context.Context, inputs []string) ([][]float32, error) {
	vectors := make([][]float32, len(inputs))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(c.config.Concurrency)
	for start := 0; start < len(inputs); start += c.config.BatchSize {
		end := min(start+c.config.BatchSize, len(inputs))
		group.Go(func() error {
			return remote.Retry(ctx, c.config.Timeout, func(ctx context.Context) error {
				batch, err := c.request(ctx, inputs[start:end])
				copy(vectors[start:end], batch)
				return err
			})
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for _, vector := range vectors {
		if want := cmp.Or(c.config.Dimensions, len(vectors[0])); len(vector) != want {
			return nil, fmt.Errorf("a vector has %d dimensions, not %d", len(vector), want)
		}
	}
	return vectors, nil
}
