// Package backends gives tests a Qdrant and a real embedding model on loopback.
// Each starts on first use, is shared by the tests of a package, and ends with
// their process. A test that needs one that cannot be had is skipped.
package backends

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/qdrant/go-client/qdrant"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/cambium-retrieve/retrieve/internal/remote"
)

// ModelName is the model that [Model] serves.
const ModelName = "all-MiniLM-L6-v2"

var errAbsent = errors.New("run the tests through scripts/test-backends")

// A Server is a running Qdrant, or the bridge that stands in for one.
type Server struct {
	URL  string
	Name string // its own title and version
	Conn *grpc.ClientConn
}

// Qdrant returns the server at QDRANT_URL, or else the qdrant program on PATH,
// or else the bridge over Qdrant's in-process engine. It logs which.
func Qdrant(t testing.TB) *Server {
	t.Helper()
	server := need(t, "Qdrant", startQdrant)
	t.Log("back end:", server.Name)
	return server
}

// Collections returns the names of the collections that start with prefix, in order.
func (s *Server) Collections(t testing.TB, prefix string) (names []string) {
	t.Helper()
	reply, err := qdrant.NewCollectionsClient(s.Conn).List(context.WithoutCancel(t.Context()), &qdrant.ListCollectionsRequest{})
	if err != nil {
		t.Fatal(err)
	}
	for _, collection := range reply.GetCollections() {
		if strings.HasPrefix(collection.GetName(), prefix) {
			names = append(names, collection.GetName())
		}
	}
	slices.Sort(names)
	return names
}

// Alias returns a fresh name. Collections that start with it are deleted after the test.
func (s *Server) Alias(t testing.TB) string {
	alias := "test-" + strings.ToLower(rand.Text())
	s.DeleteAfter(t, alias)
	return alias
}

// DeleteAfter deletes the collections that start with prefix, after the test.
func (s *Server) DeleteAfter(t testing.TB, prefix string) {
	t.Cleanup(func() {
		for _, name := range s.Collections(t, prefix) {
			_, err := qdrant.NewCollectionsClient(s.Conn).Delete(context.WithoutCancel(t.Context()), &qdrant.DeleteCollection{CollectionName: name})
			if err != nil {
				t.Error(err)
			}
		}
	})
}

// Model returns the base URL of an OpenAI-compatible server of [ModelName].
func Model(t testing.TB) string {
	t.Helper()
	return need(t, "embedding model", startModel) + "/v1"
}

func need[T any](t testing.TB, what string, start func() (T, error)) T {
	t.Helper()
	backend, err := start()
	if errors.Is(err, errAbsent) {
		t.Skipf("no %s: %v", what, err)
	} else if err != nil {
		t.Fatalf("starting the %s: %v", what, err)
	}
	return backend
}

var startModel = sync.OnceValues(func() (string, error) { return startPython("model_server.py") })

var startQdrant = sync.OnceValues(func() (*Server, error) {
	address, err := qdrantURL()
	if err != nil {
		return nil, err
	}
	u, err := remote.ParseURL("Qdrant", address, "")
	if err != nil || u.Scheme != "http" || !remote.Loopback(u) {
		return nil, errors.New("QDRANT_URL must be a gRPC port on this machine, such as http://127.0.0.1:6334")
	}
	conn, err := grpc.NewClient(u.Host,
		grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)))
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	health, err := qdrant.NewQdrantClient(conn).HealthCheck(ctx, &qdrant.HealthCheckRequest{}, grpc.WaitForReady(true))
	if err != nil {
		return nil, err
	}
	return &Server{address, health.GetTitle() + " " + health.GetVersion(), conn}, nil
})

// runQdrant gives the real server the manners of the Python ones.
const runQdrant = `cd "$(mktemp -d)" || exit
qdrant --disable-telemetry >log 2>&1 &
echo "http://127.0.0.1:$QDRANT__SERVICE__GRPC_PORT"
read -r _; kill $!; wait; rm -r "$PWD"`

func qdrantURL() (string, error) {
	if address := os.Getenv("QDRANT_URL"); address != "" {
		return address, nil
	}
	if _, err := exec.LookPath("qdrant"); err != nil {
		return startPython("qdrant_bridge.py")
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	listener.Close()
	cmd := exec.Command("sh", "-c", runQdrant)
	cmd.Env = append(os.Environ(),
		"QDRANT__SERVICE__HOST=127.0.0.1", "QDRANT__SERVICE__HTTP_PORT=0", "QDRANT__SERVICE__GRPC_PORT="+port)
	return start(cmd)
}

func startPython(script string) (string, error) {
	python := os.Getenv("CAMBIUM_TEST_PYTHON")
	if python == "" {
		return "", errAbsent
	}
	_, here, _, _ := runtime.Caller(0)
	return start(exec.Command(python, filepath.Join(here, "../../../testing", script)))
}

// lifelines keeps the servers' standard inputs from being collected and closed.
var lifelines sync.Map

// start runs a server that prints its URL and ends when its standard input does.
func start(cmd *exec.Cmd) (string, error) {
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return "", err
	}
	lifelines.Store(cmd, stdin)
	line, err := bufio.NewReader(stdout).ReadString('\n')
	if errors.Is(err, io.EOF) {
		return "", fmt.Errorf("%s ended early: %w\n%s", cmd, cmd.Wait(), &stderr)
	}
	return strings.TrimSpace(line), err
}
