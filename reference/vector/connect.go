package vector

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/qdrant/go-client/qdrant"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/cambium-retrieve/retrieve/internal/problem"
	"github.com/cambium-retrieve/retrieve/internal/remote"
)

const (
	grpcPort      = "6334"
	maxReplyBytes = 256 << 20 // gRPC's own limit is 4 MiB
)

// connect returns a connection on which every call has a deadline and retries,
// and on which a write fails unless Qdrant completed it. It does without
// [qdrant.NewClient], whose pool lets consecutive calls reach different nodes.
func connect(config Config) (*grpc.ClientConn, error) {
	key := strings.TrimSpace(config.APIKey)
	u, err := remote.ParseURL("Qdrant", config.URL, key)
	if err != nil {
		return nil, err
	}
	if strings.Trim(u.Path, "/") != "" || u.RawQuery != "" {
		return nil, &problem.Input{Problem: "the Qdrant URL has a path or query", Remedy: "give only its scheme, host and port"}
	}
	transport := insecure.NewCredentials()
	if u.Scheme == "https" {
		transport = credentials.NewTLS(config.TLS)
	} else if config.TLS != nil {
		return nil, &problem.Input{Problem: "the Qdrant URL is http, yet TLS is configured", Remedy: "use an https URL"}
	}
	address := net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), grpcPort))

	call := func(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
		if key != "" {
			ctx = metadata.AppendToOutgoingContext(ctx, "api-key", key)
		}
		// Every call that this package makes is safe to repeat.
		err := remote.Retry(ctx, config.Timeout, func(ctx context.Context) error {
			var trailer metadata.MD
			if err := invoke(ctx, method, request, reply, conn, append(options, grpc.Trailer(&trailer))...); err != nil {
				return explain(err, trailer)
			}
			return completed(reply)
		})
		if err != nil {
			return fmt.Errorf("the Qdrant server at %s: %w", address, err)
		}
		return nil
	}
	return grpc.NewClient("dns:///"+address,
		grpc.WithTransportCredentials(transport),
		grpc.WithUnaryInterceptor(call),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxReplyBytes)),
		grpc.WithDisableServiceConfig(),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 30 * time.Second, Timeout: 10 * time.Second}),
		// By default gRPC waits up to two minutes before it tries a server again.
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 50 * time.Millisecond, Multiplier: 2, Jitter: 0.2, MaxDelay: 500 * time.Millisecond},
			MinConnectTimeout: 10 * time.Second,
		}))
}

// completed refuses a write that Qdrant only queued or tired of waiting for.
// Both arrive as ordinary replies.
func completed(reply any) error {
	write, ok := reply.(*qdrant.PointsOperationResponse)
	if outcome := write.GetResult().GetStatus(); ok && outcome != qdrant.UpdateStatus_Completed {
		return &remote.Transient{Err: fmt.Errorf("a write was not completed (%s)", outcome)}
	}
	return nil
}

// A refusal is a gRPC error in plain words.
type refusal struct {
	status  *status.Status
	message string
}

func (r *refusal) Error() string              { return r.message }
func (r *refusal) GRPCStatus() *status.Status { return r.status }

// explain words a failed call, and marks those worth repeating.
func explain(err error, trailer metadata.MD) error {
	s := status.Convert(err)
	r := &refusal{s, s.Message()}
	switch s.Code() {
	case codes.Unavailable:
		if strings.Contains(r.message, "HTTP/1.1") {
			r.message = "this port speaks HTTP/1.1; name the gRPC port, usually " + grpcPort + ", and not the REST one"
			return r
		}
		r.message = "cannot be reached: " + r.message
		return &remote.Transient{Err: r}
	case codes.DeadlineExceeded, codes.Aborted:
		return &remote.Transient{Err: r}
	case codes.ResourceExhausted: // a rate limit has a hint; an oversized message has none
		if wait, err := time.ParseDuration(strings.Join(trailer.Get("retry-after"), "") + "s"); err == nil {
			return &remote.Transient{Err: r, After: wait}
		}
	case codes.Unauthenticated, codes.PermissionDenied:
		r.message += "; check the API key"
	}
	return r
}
