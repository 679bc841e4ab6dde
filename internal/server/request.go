package server

import (
	"cmp"
	"log/slog"
	"net/http"
	"strconv"
	"time"

	"github.com/cambium-retrieve/retrieve/internal/bearer"
	"github.com/cambium-retrieve/retrieve/internal/canon"
	"github.com/cambium-retrieve/retrieve/internal/service"
)

// statusCallerLeft is only recorded, so that an abandoned long poll raises no alarm.
const statusCallerLeft = 499

// An exchange is one request and its response.
type exchange struct {
	http.ResponseWriter
	*http.Request
	identity bearer.Identity
	caller   *service.Caller // on a route for principals
	body     []byte

	route  string // never the path as sent, which could hold anything
	status int    // as sent, or of a refusal that came under a 200
	quiet  bool
}

func (x *exchange) Header() http.Header         { return x.ResponseWriter.Header() }
func (x *exchange) Unwrap() http.ResponseWriter { return x.ResponseWriter }

func (x *exchange) Write(p []byte) (int, error) {
	if x.status == 0 {
		x.WriteHeader(http.StatusOK)
	}
	return x.ResponseWriter.Write(p)
}

func (x *exchange) WriteHeader(status int) {
	x.status = status
	x.Header().Set("Cache-Control", "no-store") // whatever a library's handler chose
	x.ResponseWriter.WriteHeader(status)
}

// ServeHTTP implements [http.Handler].
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	x := &exchange{ResponseWriter: w, Request: r, route: "none"}
	defer s.record(x, time.Now())
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	switch err := s.checkOrigin(w.Header(), r); {
	case err != nil:
		s.refuse(x, err)
	case r.Method == http.MethodOptions: // an allowed origin's preflight
		x.WriteHeader(http.StatusNoContent)
	default:
		s.mux.ServeHTTP(x, r)
	}
}

func (s *Server) handler(route route) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		x := w.(*exchange)
		x.route, x.quiet = route.path, route.access != principals
		if err := s.admit(x, route); err != nil {
			s.refuse(x, err)
		}
	}
}

// admit lets a request through to its route, if every guard does.
func (s *Server) admit(x *exchange, route route) error {
	err := s.checkHost(x.Request)
	switch {
	case route.access == probes || err == nil && route.access == anyone:
		return route.serve(x)
	case err != nil:
		return err
	}
	if x.identity, err = s.authenticate(x.Header(), x.Request); err != nil {
		return err
	}
	if x.identity.Metrics != (route.access == operator) {
		return errScope
	}
	if route.access == operator { // they must see an overload, so it does not turn them away
		return route.serve(x)
	}
	if err := s.inFlight.enter(x.identity.Principal.Name); err != nil {
		return err
	}
	defer s.inFlight.leave(x.identity.Principal.Name)
	s.metrics.inFlight.Inc()
	defer s.metrics.inFlight.Dec()
	if err := checkParameters(x.URL.RawQuery, route.parameters); err != nil {
		return err
	}
	if x.body, err = readBody(x.Request); err != nil {
		return err
	}
	x.caller = s.Service.For(x.identity.Principal)
	return route.serve(x)
}

func (s *Server) refuse(x *exchange, err error) {
	refusal := s.Service.Refuse(err)
	if x.status != 0 {
		x.status = refusal.HTTPStatus
		panic(http.ErrAbortHandler) // only a broken connection can still say that the body is incomplete
	}
	if refusal == service.ErrBusy || refusal == errTooMany {
		x.Header().Set("Retry-After", "1")
	}
	_ = x.send(refusal.HTTPStatus, refusal) // a refusal always encodes
}

// reply sends v, unless there was an error.
func (x *exchange) reply(v any, err error) error {
	if err != nil {
		return err
	}
	return x.send(http.StatusOK, v)
}

// send writes v as the command line does: one line of canonical JSON.
func (x *exchange) send(status int, v any) error {
	data, err := canon.Marshal(v)
	if err != nil {
		return err
	}
	data = append(data, '\n')
	x.Header().Set("Content-Type", "application/json")
	x.Header().Set("Content-Length", strconv.Itoa(len(data)))
	x.WriteHeader(status)
	_, _ = x.Write(data) // if the caller has gone, there is nobody to tell
	return nil
}

func (s *Server) record(x *exchange, began time.Time) {
	took, status := time.Since(began), cmp.Or(x.status, http.StatusOK)
	if status >= http.StatusInternalServerError && x.Context().Err() != nil {
		status = statusCallerLeft
	}
	s.metrics.answered(x.route, status, took)
	if !x.quiet {
		s.Service.Log.LogAttrs(x.Context(), slog.LevelInfo, "request", slog.String("route", x.route), slog.Int("status", status),
			slog.String("principal", x.identity.Principal.Name), slog.Float64("seconds", took.Seconds()))
	}
}
