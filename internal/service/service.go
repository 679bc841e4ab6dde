// Package service is what HTTP and MCP share: the calls that a remote caller may
// make, a bound on their work, the audit log, and what a caller is told of a
// failure. Every rule about who sees what stays in the root package.
package service

import (
	"cmp"
	"context"
	"log/slog"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/host"
)

// workTimeout bounds one call to the retriever, with its wait for a turn.
const workTimeout = 30 * time.Second

// Config configures a [Service]. Its zero value works.
type Config struct {
	// Workers is how many calls may work at once. The default is 8 for each core.
	Workers int
	// AuditLog, if set, gets each envelope before its caller does.
	AuditLog *AuditLog
	// Log gets syncs and failures, and never a query or a page's text.
	Log *slog.Logger
}

// A Service answers remote callers from one retriever.
type Service struct {
	Log *slog.Logger

	r       *retrieve.Retriever
	audit   *AuditLog
	workers chan struct{}
	// starting is set until the first sync has been tried.
	starting atomic.Bool
}

// New returns the service of r.
func New(r *retrieve.Retriever, c Config) *Service {
	return &Service{
		Log: cmp.Or(c.Log, slog.New(slog.DiscardHandler)), r: r, audit: c.AuditLog,
		workers: make(chan struct{}, cmp.Or(c.Workers, 8*runtime.GOMAXPROCS(0))),
	}
}

// Follow keeps the index current until stop is called, which waits for that to
// end. It logs each sync and each failure, and tells report.
func (s *Service) Follow(ctx context.Context, report func(retrieve.SyncReport, error)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	s.starting.Store(true)
	go func() {
		defer close(done)
		s.r.Follow(ctx, func(r retrieve.SyncReport, err error) {
			if err != nil {
				s.Log.Error("sync failed", "error", err)
			} else {
				s.Log.Info("synced", "method", r.Method, "put", r.Put, "deleted", r.Deleted, "chunks", r.Chunks, "expires_at", r.ExpiresAt)
			}
			s.starting.Store(false)
			report(r, err)
		})
	}()
	return func() { cancel(); <-done }
}

// A Caller is a [Service] bound to a principal. Its errors are for [Service.Refuse].
type Caller struct {
	s      *Service
	caller *retrieve.Caller
}

// For returns the caller for a principal whose identity was verified.
func (s *Service) For(p host.Principal) *Caller { return &Caller{s, s.r.For(p)} }

// work makes a call once a worker is free.
func work[T any](ctx context.Context, c *Caller, call func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, workTimeout)
	defer cancel()
	select {
	case c.s.workers <- struct{}{}:
		defer func() { <-c.s.workers }()
		return call(ctx)
	case <-ctx.Done():
		return *new(T), ctx.Err()
	}
}

// poll repeats a call until it fails, its answer will do or patience ends. It
// holds no worker between calls, and spends a tenth of its time in them at most.
func poll[T any](ctx, patience context.Context, c *Caller, call func(context.Context) (T, error), willDo func(T) bool) (T, error) {
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, 160*time.Millisecond) {
		began := time.Now()
		answer, err := work(ctx, c, call)
		if err != nil || willDo(answer) || patience.Err() != nil {
			return answer, err
		}
		select {
		case <-time.After(max(pause, 9*time.Since(began))):
		case <-patience.Done(): // ask once more, so that the answer is fresh
		case <-ctx.Done():
			return answer, ctx.Err()
		}
	}
}
