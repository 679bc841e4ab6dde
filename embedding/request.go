package embedding

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/cambium-retrieve/retrieve/internal/remote"
)

// maxReplyBytes bounds a reply, for each input: ample for 16,384 dimensions.
const maxReplyBytes = 1 << 20

// request makes one attempt to embed inputs.
func (c *Client) request(ctx context.Context, inputs []string) ([][]float32, error) {
	body, err := json.Marshal(struct {
		Model      string   `json:"model"`
		Input      []string `json:"input"`
		Format     string   `json:"encoding_format"`
		Dimensions int      `json:"dimensions,omitzero"`
	}{c.config.Model, inputs, "float", c.config.Dimensions})
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.endpoint.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if c.config.APIKey != "" {
		request.Header.Set("Authorization", "Bearer "+c.config.APIKey)
	}

	response, err := c.http.Do(request)
	if err != nil {
		err = errors.Unwrap(err) // the wrapper quotes the URL, whose query may hold a secret
		if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
			return nil, err
		}
		return nil, &remote.Transient{Err: fmt.Errorf("cannot be reached: %w", err)}
	}
	defer response.Body.Close()
	limit := len(inputs) * maxReplyBytes
	reply, err := io.ReadAll(io.LimitReader(response.Body, int64(limit)+1))
	switch {
	case err != nil:
		return nil, &remote.Transient{Err: fmt.Errorf("the reply broke off: %w", err)}
	case response.StatusCode != http.StatusOK:
		return nil, refusal(response, reply)
	case len(reply) > limit:
		return nil, fmt.Errorf("the reply is over %d bytes", limit)
	}
	return decode(reply, len(inputs))
}

// refuseNull catches servers that write NaN as null, which would be read as 0.
var refuseNull = json.UnmarshalFromFunc(func(d *jsontext.Decoder, _ *float32) error {
	if d.PeekKind() == 'n' {
		return errors.New("not a number")
	}
	return errors.ErrUnsupported // decode it as usual
})

// decode reads a reply to n inputs. Servers may answer in any order, so each
// vector goes where its index says.
func decode(reply []byte, n int) ([][]float32, error) {
	var list struct {
		Data []struct {
			Index     *int      `json:"index"`
			Embedding []float32 `json:"embedding"`
		} `json:"data"`
	}
	if json.Unmarshal(reply, &list, json.WithUnmarshalers(refuseNull)) != nil {
		return nil, errors.New("the reply is not a list of embeddings; check the URL")
	}
	if len(list.Data) != n {
		return nil, fmt.Errorf("the reply has %d vectors for %d texts", len(list.Data), n)
	}
	vectors := make([][]float32, n)
	for _, item := range list.Data {
		if item.Index == nil || *item.Index < 0 || *item.Index >= n || vectors[*item.Index] != nil {
			return nil, errors.New("the reply does not number each vector once")
		}
		if !slices.ContainsFunc(item.Embedding, func(x float32) bool { return x != 0 }) {
			return nil, errors.New("the reply has an empty or all-zero vector")
		}
		vectors[*item.Index] = item.Embedding
	}
	return vectors, nil
}

// refusal explains a failed request. It never quotes the body, which can echo
// the text of a page.
func refusal(response *http.Response, body []byte) error {
	code := response.StatusCode
	explain := func(remedy string) error {
		return fmt.Errorf("HTTP %d %s; %s", code, http.StatusText(code), remedy)
	}
	switch {
	case code == http.StatusTooManyRequests && bytes.Contains(body, []byte("insufficient_quota")):
		return explain("the account's quota is spent")
	case code == http.StatusInternalServerError && bytes.Contains(body, []byte("too large")): // llama.cpp
		return explain("an input is too long for the model: lower the longest input")
	case code == http.StatusNotImplemented:
		return explain("turn on the server's embeddings")
	case code == http.StatusRequestTimeout || code == http.StatusTooManyRequests || code >= 500:
		return &remote.Transient{Err: explain("the server is busy or failing"), After: retryAfter(response.Header)}
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		return explain("check the API key")
	case code == http.StatusNotFound || code == http.StatusMethodNotAllowed:
		return explain("check the URL and the model's name")
	case code < 400:
		return explain("redirects are not followed: name the endpoint itself")
	}
	return explain("check the model's name, the batch size and the longest input against the server's log")
}

func retryAfter(header http.Header) time.Duration {
	if wait, err := time.ParseDuration(header.Get("Retry-After-Ms") + "ms"); err == nil {
		return wait
	}
	if wait, err := time.ParseDuration(header.Get("Retry-After") + "s"); err == nil {
		return wait
	}
	if at, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return time.Until(at)
	}
	return 0
}
