package server

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/cambium-retrieve/retrieve/internal/bearer"
	"github.com/cambium-retrieve/retrieve/internal/service"
	"github.com/cambium-retrieve/retrieve/internal/text"
)

// How many requests may be open, long polls included.
const (
	maxInFlight     = 1024
	maxInFlightEach = 256 // for one principal, so that none can shut out the rest
)

func refusal(status int, code, message string) *service.Refusal {
	return &service.Refusal{HTTPStatus: status, Code: code, Message: message}
}

var (
	errNoProvider = refusal(http.StatusNotFound, "not-found", "this server takes only tokens that its operator issues")
	errNotReady   = refusal(http.StatusServiceUnavailable, "not-ready", "the server is starting or stopping")
	errToken      = refusal(http.StatusUnauthorized, "unauthenticated", "send a valid bearer token in the Authorization header")
	errScope      = refusal(http.StatusForbidden, "forbidden", "this token is not for this call")
	errHost       = refusal(http.StatusForbidden, "foreign-host", "this server does not go by that name; its operator can allow it with --allow-host")
	errOrigin     = refusal(http.StatusForbidden, "foreign-origin", "pages of that origin may not call; the operator can allow it with --allow-origin")
	errTooLarge   = refusal(http.StatusRequestEntityTooLarge, "too-large", fmt.Sprintf("the body is over the limit of %d bytes", maxBodyBytes))
	errTooMany    = refusal(http.StatusTooManyRequests, "too-many", fmt.Sprintf("you have %d requests open already", maxInFlightEach))
)

// checkHost stops DNS rebinding. That needs a name, so any address will do.
func (s *Server) checkHost(r *http.Request) error {
	name := (&url.URL{Host: r.Host}).Hostname()
	is := func(other string) bool { return strings.EqualFold(name, other) }
	if _, err := netip.ParseAddr(name); err == nil || is("localhost") || slices.ContainsFunc(s.Hosts, is) ||
		s.Certificate != nil && s.Certificate.Leaf.VerifyHostname(name) == nil {
		return nil
	}
	return errHost
}

// checkOrigin refuses a browser's request unless its origin is listed. The server
// has no pages, so none is its own.
func (s *Server) checkOrigin(h http.Header, r *http.Request) error {
	origin := r.Header.Get("Origin")
	if origin == "" {
		return nil
	}
	if !slices.Contains(s.Origins, origin) {
		return errOrigin
	}
	h.Set("Access-Control-Allow-Origin", origin)
	h.Set("Access-Control-Allow-Headers", "Authorization, *")
	h.Set("Access-Control-Expose-Headers", "WWW-Authenticate, Retry-After")
	return nil
}

// authenticate reads the Authorization header, and nothing else.
func (s *Server) authenticate(h http.Header, r *http.Request) (bearer.Identity, error) {
	words := strings.Fields(r.Header.Get("Authorization"))
	if len(words) == 2 && strings.EqualFold(words[0], "Bearer") {
		id, err := s.Tokens.Verify(r.Context(), words[1])
		if err == nil {
			return id, nil
		}
		s.Service.Log.Info("token refused", "error", fmt.Sprintf("%.200s", err))
	}
	challenge := `Bearer realm="cambium-retrieve"`
	if s.Tokens.ProviderURL() != "" {
		challenge += fmt.Sprintf(", resource_metadata=%q", baseURL(r)+resourceMetadataPath)
	}
	h.Set("WWW-Authenticate", challenge)
	return bearer.Identity{}, errToken
}

// baseURL returns the address by which the caller knows the server.
func baseURL(r *http.Request) string {
	if r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https" {
		return "https://" + r.Host
	}
	return "http://" + r.Host
}

// checkParameters refuses any that [url.URL.Query] or the route would pass over.
func checkParameters(query string, known []string) error {
	parameters, err := url.ParseQuery(query)
	if err != nil {
		return service.BadRequest("the parameters cannot be read; write them as name=value&name=value")
	}
	for name, values := range parameters {
		switch {
		case !slices.Contains(known, name):
			return service.BadRequest(fmt.Sprintf("this call takes no parameter %.100q", name))
		case len(values) > 1:
			return service.BadRequest(fmt.Sprintf("the parameter %q is given more than once", name))
		}
	}
	return nil
}

// readBody returns the body as UTF-8, since it may be a file as an editor saved it.
func readBody(r *http.Request) ([]byte, error) {
	body, err := io.ReadAll(http.MaxBytesReader(nil, r.Body, maxBodyBytes))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, errTooLarge
	}
	if err != nil {
		return nil, service.BadRequest("the body was cut short")
	}
	return text.Clean(body), nil
}

// inFlight counts open requests.
type inFlight struct {
	mu    sync.Mutex
	total int
	each  map[string]int
}

func (f *inFlight) enter(principal string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case f.each[principal] == maxInFlightEach:
		return errTooMany
	case f.total == maxInFlight:
		return service.ErrBusy
	case f.each == nil:
		f.each = map[string]int{}
	}
	f.total++
	f.each[principal]++
	return nil
}

func (f *inFlight) leave(principal string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.total--
	if f.each[principal]--; f.each[principal] == 0 {
		delete(f.each, principal)
	}
}
