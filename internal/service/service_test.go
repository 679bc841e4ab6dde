package service_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/host"
	"github.com/cambium-retrieve/retrieve/internal/server/servertest"
	"github.com/cambium-retrieve/retrieve/internal/service"
)

var (
	must  = servertest.Must
	alice = host.Principal{Name: "alice"}
	leave = service.Search{Query: "leave", K: new(2)}
)

func TestNoEnvelopeLeavesBeforeTheAuditLogHasIt(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "audit.jsonl")
	audit, err := service.OpenAuditLog(path)
	must(t, err)
	rig := servertest.Start(t, servertest.Setup{Service: service.Config{AuditLog: audit}})
	c := rig.Server.Service.For(alice)
	searchAndRead := func(skip int) {
		t.Helper()
		results, err := c.Search(t.Context(), leave)
		must(t, err)
		data, err := os.ReadFile(path)
		must(t, err)
		lines := strings.Split(strings.TrimSpace(string(data)), "\n")[skip:]
		if len(lines) != 2 {
			t.Fatalf("the log is\n%s", data)
		}
		for i, line := range lines {
			if e, err := envelope.Open([]byte(line), rig.Retriever.PublicKey()); err != nil || e.Signature != results.Passages[i].Signature {
				t.Errorf("line %d is not envelope %d: %v", skip+i+1, i, err)
			}
		}
	}
	searchAndRead(0)
	must(t, os.Rename(path, path+".1"))
	searchAndRead(0)
	must(t, os.Truncate(path, 100)) // as a crash would leave it
	searchAndRead(1)

	must(t, errors.Join(os.Remove(path), os.Mkdir(path, 0o700)))
	if results, err := c.Search(t.Context(), leave); err == nil || len(results.Passages) > 0 {
		t.Errorf("with no log, a search gave %d passages and %v", len(results.Passages), err)
	}
}

// A turnstile is a reranker that counts its callers, and holds them until it opens.
type turnstile struct {
	inside atomic.Int32
	open   chan struct{}
}

func (*turnstile) Identity() string { return "turnstile" }

func (r *turnstile) Rerank(_ context.Context, _ string, passages []string) ([]float64, error) {
	r.inside.Add(1)
	<-r.open
	return make([]float64, len(passages)), nil
}

func TestWorkIsBounded(t *testing.T) {
	t.Parallel()
	stile := &turnstile{open: make(chan struct{})}
	rig := servertest.Start(t, servertest.Setup{Service: service.Config{Workers: 2}, Options: retrieve.Options{Reranker: stile}})
	s := rig.Server.Service
	var wg sync.WaitGroup
	for range 5 {
		wg.Go(func() {
			if _, err := s.For(alice).Search(t.Context(), leave); err != nil {
				t.Error(err)
			}
		})
	}
	servertest.Eventually(t, "two at work", func() bool { return stile.inside.Load() >= 2 })
	hurried, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := s.For(alice).Manifest(hurried); err == nil || s.Refuse(err) != service.ErrBusy || stile.inside.Load() != 2 {
		t.Errorf("with %d at work, one more got %v", stile.inside.Load(), err)
	}
	close(stile.open)
	wg.Wait()
}
