package service

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"github.com/go-json-experiment/json"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/envelope"
)

// A Refusal is all that a remote caller learns of a failure.
type Refusal struct {
	HTTPStatus int    `json:"-"`
	Code       string `json:"error" jsonschema:"A fixed code, to branch on."`
	Message    string `json:"message" jsonschema:"For people."`
	// With the codes unsupported and not-current:
	Status  *envelope.Status  `json:"retrieval_snapshot_status,omitzero"`
	Reasons []envelope.Reason `json:"reasons,omitempty"`
}

func (r *Refusal) Error() string { return r.Code + ": " + r.Message }

// Fixed refusals.
var (
	ErrNotFound = &Refusal{HTTPStatus: http.StatusNotFound, Code: "not-found", Message: "there is no such passage that you may retrieve now"}
	ErrBusy     = &Refusal{HTTPStatus: http.StatusServiceUnavailable, Code: "busy", Message: "the server is busy; try again shortly"}
	errFailed   = &Refusal{HTTPStatus: http.StatusInternalServerError, Code: "failed", Message: "the server could not answer; its log says why"}
)

// BadRequest refuses a request for a fault in the request alone.
func BadRequest(message string) *Refusal {
	return &Refusal{HTTPStatus: http.StatusBadRequest, Code: "bad-request", Message: message}
}

func notCurrent(c retrieve.Currency) *Refusal {
	return &Refusal{http.StatusConflict, "not-current", "the index is not known to hold your present view", &c.SnapshotStatus, c.Reasons}
}

func unsupported(httpStatus int, reason envelope.Reason) *Refusal {
	return &Refusal{httpStatus, "unsupported", "there is no valid evidence or policy to answer from", new(envelope.Unsupported), []envelope.Reason{reason}}
}

// Refuse returns what a caller may be told of err, and logs what they may not.
func (s *Service) Refuse(err error) *Refusal {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return refusal
	}
	if e, ok := errors.AsType[*retrieve.UnsupportedError](err); ok {
		switch e.Reason {
		case envelope.UnknownPrincipal, envelope.NotAuthorised, envelope.ModeUnsupported:
			return unsupported(http.StatusForbidden, e.Reason)
		}
		s.Log.Warn("unsupported", "error", e)
		return unsupported(http.StatusServiceUnavailable, e.Reason)
	}
	if e, ok := errors.AsType[*retrieve.InputError](err); ok && e.File == "" {
		return BadRequest(e.Error())
	}
	if errors.Is(err, context.Canceled) { // the caller has gone
		return ErrBusy
	}
	s.Log.Error("call failed", "error", err)
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, retrieve.ErrBusy) {
		return ErrBusy
	}
	return errFailed
}

// wholeNumbers takes 3.0 for 3, as JSON Schema does and some models write it.
var wholeNumbers = json.WithUnmarshalers(json.UnmarshalFunc(func(data []byte, n *int) error {
	f, err := strconv.ParseFloat(string(data), 64)
	if *n = int(f); err != nil || float64(*n) != f {
		return strconv.ErrSyntax
	}
	return nil
}))

// Decode reads a call's arguments strictly, so that a misspelt one, or an attempt
// to name a principal, is refused and not ignored.
func Decode(data []byte, arguments any) error {
	err := json.Unmarshal(data, arguments, json.RejectUnknownMembers(true), wholeNumbers)
	if err == nil {
		return nil
	}
	e, ok := errors.AsType[*json.SemanticError](err)
	switch {
	case !ok:
		return BadRequest("the request is not one JSON value in UTF-8, or it repeats a member")
	case errors.Is(e, json.ErrUnknownName):
		return BadRequest(fmt.Sprintf("this call takes no %.100q", e.JSONPointer))
	case e.JSONPointer == "":
		return BadRequest("the request is not a JSON object")
	}
	return BadRequest(fmt.Sprintf("%.100q has the wrong type or form", e.JSONPointer))
}
