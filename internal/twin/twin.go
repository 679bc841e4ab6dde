// Package twin tests that hidden pages change nothing. It plays one random
// history in two worlds that differ only in what one principal may never see,
// and compares every byte that this principal gets from each.
package twin

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/cambium-retrieve/retrieve/internal/state"
)

// The names that both worlds share.
const (
	Principal = "alice" // whose answers are compared
	Tenant    = "twins"
	Corpus    = "twin-world"
)

const steps = 12

// A World is one of the two workspaces. Their state folders start out equal, so
// they have the same stream and key.
type World struct {
	Dir, State string
	Now        func() time.Time
	Scoped     bool // use an index of Principal's own
}

// A Question is what the principal asks after a step.
type Question struct {
	Query string
	K     int
	Since int    // a watermark, which may lie ahead
	Path  string // of a page that may be hidden, or not exist
}

// A Probe is one way of reaching a world: the SDK, the command line, a server.
// Each method returns every byte that the principal got, errors included.
type Probe interface {
	Sync(ctx context.Context) string
	Ask(ctx context.Context, q Question) string
	Close() error
}

// Run plays the histories with seeds from first up to last, and fails the test
// at the first difference.
func Run(t *testing.T, first, last uint64, open func(*testing.T, World) Probe) {
	t.Helper()
	for seed := first; seed < last; seed++ {
		if difference := Play(t, seed, open); difference != "" {
			t.Fatalf("seed %d: %s", seed, difference)
		}
	}
}

// Play plays one history, and returns the first difference, or "".
func Play(t *testing.T, seed uint64, open func(*testing.T, World) Probe) string {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	root, err := os.MkdirTemp("", "twin") //nolint:usetesting // t.TempDir would keep thousands until the test ends
	must(err)
	defer os.RemoveAll(root)
	_, err = state.Open(t.Context(), filepath.Join(root, "state0"), Tenant, Corpus)
	must(err)
	must(os.CopyFS(filepath.Join(root, "state1"), os.DirFS(filepath.Join(root, "state0"))))

	var clock atomic.Int64
	clock.Store(time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC).Unix())
	shared := newShared(rand.New(rand.NewPCG(seed, 0)))
	scoped := shared.IntN(8) == 0
	var worlds [2]*world
	var probes [2]Probe
	for i := range worlds {
		worlds[i] = newWorld(filepath.Join(root, fmt.Sprint("world", i)), rand.New(rand.NewPCG(seed, uint64(i+1))))
		must(worlds[i].write(shared))
		probes[i] = open(t, World{
			Dir: worlds[i].dir, State: filepath.Join(root, fmt.Sprint("state", i)),
			Now: func() time.Time { return time.Unix(clock.Load(), 0) }, Scoped: scoped,
		})
		defer func() { must(probes[i].Close()) }()
	}

	for step := range steps {
		if step > 0 {
			shared.change()
		}
		if shared.IntN(5) == 0 {
			clock.Add(int64(shared.IntN(20 * 3600)))
		}
		sync, question := shared.IntN(5) < 2 || step == 1, shared.question()
		var got [2]string
		for i, w := range worlds {
			w.change()
			must(w.write(shared))
			if sync {
				got[i] = probes[i].Sync(t.Context())
			}
			got[i] += probes[i].Ask(t.Context(), question)
		}
		if got[0] != got[1] {
			return fmt.Sprintf("at step %d, asked %+v, the worlds differ:\n%s", step, question, cmp.Diff(got[0], got[1]))
		}
	}
	return ""
}
