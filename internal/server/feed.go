package server

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/feed"
	"github.com/cambium-retrieve/retrieve/internal/service"
)

// passageBatch is how many of a feed's passages are in memory at once.
const passageBatch = 256

func (s *Server) feed(x *exchange) error {
	query := x.URL.Query()
	since, err1 := strconv.Atoi(cmp.Or(query.Get("since"), "0"))
	seconds, err2 := strconv.Atoi(cmp.Or(query.Get("wait"), "0"))
	passages, err3 := strconv.ParseBool(cmp.Or(query.Get("passages"), "false"))
	if cmp.Or(err1, err2, err3) != nil || seconds < 0 || seconds > int(maxWait.Seconds()) {
		return service.BadRequest(fmt.Sprintf("since is a watermark, wait is 0 to %.0f seconds, and passages is true or false", maxWait.Seconds()))
	}
	patience, cancel := context.WithTimeout(s.draining, min(time.Duration(seconds)*time.Second, time.Until(x.identity.Expires)))
	defer cancel()
	f, err := x.caller.Feed(x.Context(), patience, since)
	// The token may have ended during the wait, or may end during a long download.
	stillValid := func() error {
		_, err := s.authenticate(x.Header(), x.Request)
		return err
	}
	if err = cmp.Or(err, stillValid()); err != nil || !passages {
		return x.reply(f, err)
	}
	x.Header().Set("Content-Type", "application/json")
	x.WriteHeader(http.StatusOK)
	p := &passageStream{x: x, feed: f, stillValid: stillValid}
	if err := json.MarshalWrite(x, feedWithPassages[*passageStream, *[]digest.Digest]{f, p, &p.missing}, json.Deterministic(true)); err != nil {
		return cmp.Or(p.err, context.Canceled) // or else the caller has gone
	}
	return nil
}

// feedWithPassages is generic so that it can be written as a stream, and read
// and described as lists.
type feedWithPassages[Results, Missing any] struct {
	Feed    *feed.Feed `json:"feed"`
	Results Results    `json:"results" jsonschema:"An envelope for each chunk of each object that was added or replaced."`
	Missing Missing    `json:"missing" jsonschema:"Chunks that left the view while this was being sent."`
}

// A passageStream gates a feed's chunks batch by batch as they are written, so a
// revocation holds part of the way through.
type passageStream struct {
	x          *exchange
	feed       *feed.Feed
	stillValid func() error

	missing []digest.Digest
	err     error
}

// MarshalJSONTo implements [json.MarshalerTo].
func (p *passageStream) MarshalJSONTo(enc *jsontext.Encoder) error {
	var hits []adapter.Hit
	for _, event := range p.feed.Events {
		if event.Object != nil {
			for _, span := range event.Object.Spans {
				hits = append(hits, adapter.Hit{ID: span.ChunkID})
			}
		}
	}
	if err := enc.WriteToken(jsontext.BeginArray); err != nil {
		return err
	}
	for batch := range slices.Chunk(hits, passageBatch) {
		var passed []envelope.Envelope
		if passed, p.err = p.gate(batch); p.err != nil {
			return p.err
		}
		for _, hit := range batch { // the gate keeps their order
			if len(passed) == 0 || passed[0].Span.ChunkID != hit.ID {
				p.missing = append(p.missing, hit.ID)
				continue
			}
			if err := json.MarshalEncode(enc, &passed[0]); err != nil {
				return err
			}
			passed = passed[1:]
		}
	}
	return enc.WriteToken(jsontext.EndArray)
}

func (p *passageStream) gate(batch []adapter.Hit) ([]envelope.Envelope, error) {
	if err := cmp.Or(p.stillValid(), http.NewResponseController(p.x).SetWriteDeadline(time.Now().Add(writeTimeout))); err != nil {
		return nil, err
	}
	results, err := p.x.caller.Gate(p.x.Context(), batch)
	return results.Passages, err
}
