// Package server is the HTTP interface: the JSON API under /v1, MCP at /mcp,
// and the operator's health checks and metrics. schemas/openapi.json describes it.
package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/internal/bearer"
	"github.com/cambium-retrieve/retrieve/internal/mcpserver"
	"github.com/cambium-retrieve/retrieve/internal/service"
)

// The limits on a request.
const (
	maxBodyBytes   = 1 << 20
	maxHeaderBytes = 64 << 10
	maxWait        = time.Minute // of a long poll
	readTimeout    = 30 * time.Second
	writeTimeout   = 3 * time.Minute
	shutdownGrace  = 10 * time.Second
)

// Config configures a [Server]. Service and Tokens are required.
type Config struct {
	Service *service.Service
	Tokens  *bearer.Verifier
	Version string
	// Certificate turns TLS on. Without one, only loopback is served.
	Certificate *tls.Certificate
	// Hosts are the names that a request may give, besides addresses, localhost
	// and those in the certificate.
	Hosts []string
	// Origins are the browser origins that may call. All others are refused.
	Origins []string
}

// A Server is an [http.Handler] that can also run itself.
type Server struct {
	Config
	mux      *http.ServeMux
	mcp      *mcpserver.Server
	metrics  *metrics
	inFlight inFlight

	synced   atomic.Bool
	draining context.Context // ends when a shutdown begins
	drain    context.CancelFunc
}

// New returns a server.
func New(c Config) *Server {
	s := &Server{Config: c, mux: http.NewServeMux(), mcp: mcpserver.New(c.Service, c.Version), metrics: newMetrics()}
	s.draining, s.drain = context.WithCancel(context.Background())
	for _, route := range s.routes() {
		s.mux.Handle(route.method+" "+route.path, s.handler(route))
	}
	return s
}

// Listen listens on a TCP address, which must be loopback unless there is TLS.
func (s *Server) Listen(address string) (net.Listener, error) {
	addr, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, &retrieve.InputError{Problem: "--listen: " + err.Error(), Remedy: "write it as HOST:PORT"}
	}
	if err := s.mayListen(addr); err != nil {
		return nil, err
	}
	l, err := net.ListenTCP("tcp", addr)
	if err != nil {
		return nil, &retrieve.InputError{Problem: err.Error(), Remedy: "give another address with --listen"}
	}
	return l, nil
}

func (s *Server) mayListen(addr *net.TCPAddr) error {
	if s.Certificate == nil && !addr.IP.IsLoopback() {
		return &retrieve.InputError{
			Problem: fmt.Sprintf("%s is not loopback, so tokens and passages would cross the network in clear", addr),
			Remedy:  "give --tls-cert and --tls-key, or listen on 127.0.0.1",
		}
	}
	return nil
}

// Serve keeps the index current and answers requests until ctx ends. Then it
// answers its long polls, and lets other requests finish.
func (s *Server) Serve(ctx context.Context, l net.Listener) error {
	stop := s.Service.Follow(context.WithoutCancel(ctx), func(report retrieve.SyncReport, err error) {
		s.metrics.synced(report, err)
		s.synced.CompareAndSwap(false, err == nil)
	})
	defer stop()

	server := &http.Server{
		Handler: s, ErrorLog: slog.NewLogLogger(s.Service.Log.Handler(), slog.LevelWarn), MaxHeaderBytes: maxHeaderBytes,
		ReadHeaderTimeout: readTimeout / 3, ReadTimeout: readTimeout, WriteTimeout: writeTimeout, IdleTimeout: 2 * time.Minute,
	}
	scheme, serve := "http", server.Serve
	if s.Certificate != nil {
		server.TLSConfig = &tls.Config{Certificates: []tls.Certificate{*s.Certificate}}
		scheme, serve = "https", func(l net.Listener) error { return server.ServeTLS(l, "", "") }
	}
	s.Service.Log.Info("listening", "url", scheme+"://"+l.Addr().String())
	failed := make(chan error, 1)
	go func() { failed <- serve(l) }()
	select {
	case err := <-failed:
		return errors.Join(err, server.Close())
	case <-ctx.Done():
	}

	s.Service.Log.Info("stopping")
	s.drain()
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	if server.Shutdown(grace) != nil {
		s.Service.Log.Warn("requests were cut short")
		return server.Close()
	}
	return nil
}
