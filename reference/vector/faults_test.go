package vector_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/qdrant/go-client/qdrant"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/conformance"
	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/internal/backends"
	"github.com/cambium-retrieve/retrieve/internal/problem"
	"github.com/cambium-retrieve/retrieve/internal/remote"
	"github.com/cambium-retrieve/retrieve/reference/vector"
)

var change = adapter.Batch{Stamp: stamp("a", 2), Delete: []digest.Digest{id("otter")}, Put: chunks(numbered(3)...)}

func TestOnlyCompletedCountsAsWritten(t *testing.T) {
	for _, outcome := range []qdrant.UpdateStatus{qdrant.UpdateStatus_Acknowledged, qdrant.UpdateStatus_WaitTimeout, qdrant.UpdateStatus_ClockRejected} {
		t.Run(outcome.String(), func(t *testing.T) {
			t.Parallel()
			r := newRig(t, vector.Config{})
			r.put(stamp("a", 1), "otter")
			var attempts atomic.Int32
			r.proxy.Inject(func(_ context.Context, request proto.Message, forward backends.Forward) (proto.Message, error) {
				if _, ok := request.(*qdrant.DeletePoints); !ok {
					return forward()
				}
				attempts.Add(1)
				return &qdrant.PointsOperationResponse{Result: &qdrant.UpdateResult{Status: outcome}}, nil
			})
			wantError(t, r.Apply(t.Context(), change), "not completed ("+outcome.String())
			if attempts.Load() != remote.Attempts {
				t.Errorf("%d attempts", attempts.Load())
			}
			r.holds(stamp("a", 1), "otter")
		})
	}
}

// Each call of an update and of a rebuild fails in turn, having half happened.
func TestEveryInterruptionConverges(t *testing.T) {
	rebuild := adapter.Batch{Stamp: stamp("b", 1), Put: change.Put}
	for name, batch := range map[string]adapter.Batch{"update": change, "rebuild": rebuild} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, vector.Config{PageSize: 2})
			for failing := int32(1); ; failing++ {
				must(t, r.Drop(t.Context()))
				r.put(stamp("a", 1), "otter")
				var calls atomic.Int32
				r.proxy.Inject(func(_ context.Context, request proto.Message, forward backends.Forward) (proto.Message, error) {
					if calls.Add(1) != failing {
						return forward()
					}
					if upsert, ok := request.(*qdrant.UpsertPoints); ok {
						upsert.Points = upsert.GetPoints()[:1]
					}
					_, _ = forward()
					return nil, status.Error(codes.Internal, "a shard failed")
				})
				err := r.Apply(t.Context(), batch)
				r.proxy.Inject(nil)
				if calls.Load() < failing {
					must(t, err)
					t.Log(calls.Load(), "calls")
					return
				}
				wantError(t, err, "a shard failed")
				if _, summary, _ := r.inventory(); summary.Stamp != stamp("a", 1) {
					r.holds(batch.Stamp, numbered(3)...) // a new stamp has all of its points
				}
				must(t, r.Apply(t.Context(), batch))
				r.holds(batch.Stamp, numbered(3)...)
				if builds := r.builds(); len(builds) != 1 {
					t.Errorf("after a failure of call %d, the server keeps %q", failing, builds)
				}
			}
		})
	}
}

func TestEveryReplyIsLostOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t, vector.Config{})
	r.put(stamp("a", 1), "otter")
	var calls atomic.Int32
	r.proxy.Inject(func(_ context.Context, _ proto.Message, forward backends.Forward) (proto.Message, error) {
		if calls.Add(1)%2 == 1 {
			defer r.proxy.Cut()
		}
		return forward()
	})
	r.put(stamp("b", 1), "violin")
	r.holds(stamp("b", 1), "violin")
}

func TestRateLimit(t *testing.T) {
	for hint, attempts := range map[string]int32{"0": 2, "3600": 1, "": 1} {
		r := newRig(t, vector.Config{})
		var calls atomic.Int32
		r.proxy.Inject(func(ctx context.Context, _ proto.Message, forward backends.Forward) (proto.Message, error) {
			if calls.Add(1) > 1 {
				return forward()
			}
			_ = grpc.SetTrailer(ctx, metadata.Pairs("retry-after", hint))
			return nil, status.Error(codes.ResourceExhausted, "too much")
		})
		if err := r.Drop(t.Context()); calls.Load() != attempts || (err == nil) != (attempts == 2) {
			t.Errorf("with the hint %q: %v after %d attempts", hint, err, calls.Load())
		}
	}
}

func TestOutage(t *testing.T) {
	silence := func(ctx context.Context, _ proto.Message, _ backends.Forward) (proto.Message, error) {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	for want, begin := range map[string]func(*backends.Proxy){
		"cannot be reached": func(p *backends.Proxy) { p.SetDown(true) },
		"no answer in time": func(p *backends.Proxy) { p.Inject(silence) },
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, vector.Config{})
			r.put(stamp("a", 1), "otter")
			hasty := r.config
			hasty.Timeout = 500 * time.Millisecond
			a := open(t, hasty, r.home)

			begin(r.proxy)
			_, searchErr := a.Search(t.Context(), adapter.Query{Text: "otter", Labels: []string{"staff"}, Limit: 1})
			_, inventoryErr := a.Inventory(t.Context(), adapter.Selection{}, nil)
			for _, err := range []error{searchErr, inventoryErr, a.Apply(t.Context(), change), a.Drop(t.Context())} {
				wantError(t, err, "the Qdrant server at "+r.proxy.Address+": ")
				if errors.Is(err, adapter.ErrDamaged) {
					t.Errorf("an outage is no damage: %v", err)
				}
			}
			wantError(t, searchErr, want)

			r.proxy.SetDown(false)
			r.proxy.Inject(nil)
			must(t, r.Apply(t.Context(), change))
			r.holds(change.Stamp, numbered(3)...)
		})
	}
}

func TestTLSAndKey(t *testing.T) {
	t.Parallel()
	donor := httptest.NewTLSServer(nil) // for its certificate
	donor.Close()
	roots := x509.NewCertPool()
	roots.AddCert(donor.Certificate())
	server := backends.Qdrant(t)
	proxy := server.Proxy(t, grpc.Creds(credentials.NewServerTLSFromCert(&donor.TLS.Certificates[0])))
	proxy.Inject(func(ctx context.Context, _ proto.Message, forward backends.Forward) (proto.Message, error) {
		if !slices.Equal(metadata.ValueFromIncomingContext(ctx, "api-key"), []string{"right"}) {
			return nil, status.Error(codes.Unauthenticated, "invalid key")
		}
		return forward()
	})
	drop := func(key string, settings *tls.Config) error {
		config := vector.Config{URL: "https://" + proxy.Address, APIKey: key, TLS: settings, Embedder: conformance.Embedder{}}
		return open(t, config, adapter.Home{Dir: t.TempDir(), Name: server.Alias(t)}).Drop(t.Context())
	}
	must(t, drop("right\n", &tls.Config{RootCAs: roots}))
	wantError(t, drop("wrong", &tls.Config{RootCAs: roots}), "check the API key")
	wantError(t, drop("right", nil), "certificate")
}

func TestRESTPort(t *testing.T) {
	rest := httptest.NewServer(http.NotFoundHandler())
	defer rest.Close()
	a := open(t, vector.Config{URL: rest.URL, Embedder: conformance.Embedder{}}, adapter.Home{Dir: t.TempDir(), Name: "name"})
	wantError(t, a.Drop(t.Context()), "name the gRPC port")
}

func TestBadConfig(t *testing.T) {
	for want, spoil := range map[string]func(*vector.Config){
		"URL is not valid":  func(c *vector.Config) { c.URL = "" },
		"path or query":     func(c *vector.Config) { c.URL += "/dashboard" },
		"sent in clear":     func(c *vector.Config) { c.URL, c.APIKey = "http://qdrant.invalid", "secret" },
		"TLS is configured": func(c *vector.Config) { c.TLS = &tls.Config{} },
		"needs an embedder": func(c *vector.Config) { c.Embedder = nil },
		"alias is not":      func(c *vector.Config) { c.Alias = "a_b" },
		"majority, quorum":  func(c *vector.Config) { c.ReadConsistency = "most" },
		"more than":         func(c *vector.Config) { c.Replicas, c.WriteConsistency = 2, 3 },
		"negative":          func(c *vector.Config) { c.PageSize = -1 },
	} {
		config := vector.Config{URL: "http://localhost", Embedder: conformance.Embedder{}}
		spoil(&config)
		_, err := vector.Opener(config)(t.Context(), adapter.Home{Dir: t.TempDir(), Name: "name"}) // which contacts nobody
		wantError(t, err, want)
		// One with no file would be shown to a remote caller, as a fault of theirs.
		if e, ok := errors.AsType[*problem.Input](err); !ok || e.File == "" || strings.Contains(fmt.Sprint(err), "secret") {
			t.Errorf("%v is not a discreet input error", err)
		}
	}
}
