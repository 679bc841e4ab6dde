package server_test

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/sync/errgroup"

	"github.com/cambium-retrieve/retrieve/internal/server/servertest"
	"github.com/cambium-retrieve/retrieve/internal/service"
	"github.com/cambium-retrieve/retrieve/internal/synth"
)

var (
	loadPages   = flag.Int("load.pages", 100, "the size of the corpus under load")
	loadChanges = flag.Int("load.changes", 6, "how many edits and revocations to make under load")
	loadBetween = flag.Int64("load.between", 64, "the fewest requests between two changes")
)

const (
	clients      = 32
	loadDeadline = 5 * time.Minute
	maxRequests  = 2_000_000
)

// serveSynthetic serves a generated corpus. Its log is formatted, and then dropped.
func serveSynthetic(t testing.TB, corpus synth.Corpus) *servertest.Rig {
	dir := filepath.Join(t.TempDir(), "corpus")
	must(t, corpus.Write(dir))
	null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	must(t, err)
	t.Cleanup(func() { _ = null.Close() })
	return servertest.Start(t, servertest.Setup{Dir: dir, Service: service.Config{Log: slog.New(slog.NewJSONHandler(null, nil))}})
}

// A load is clients searching while the world goes through numbered versions.
// Odd ones edit the notice, and even ones change who may read the vault, so that
// each answer can be checked against the versions that its request overlapped.
type load struct {
	*servertest.Rig
	frontmatter string
	queries     []string

	begun, done atomic.Int64 // the last version whose writing has begun, and ended
	requests    atomic.Int64
	sawCurrent  atomic.Int64 // the last version that some answer was surely current for

	current, vaults atomic.Int64
	latencies       [clients][]time.Duration
}

func notice(version int64) string { return fmt.Sprintf("# Notice\n\nbeacon edition %d", (version+1)/2) }

// Half of the clients may read the vault at a time, except that every fifth never may.
func readsVault(client int, version int64) bool {
	return client%5 != 4 && (int64(client)+version/2)%2 == 0
}

func (l *load) writeGrants(version int64) {
	grants := "schema: cambium-grants/v1\ntenant: synth\nprincipals:\n"
	for client := range clients {
		grants += fmt.Sprintf("  client%d: [staff, vault-%t]\n", client, readsVault(client, version))
	}
	l.Write("grants.yaml", grants+`grants:
  - {to: ["group:staff"], paths: ["broad/**", "notice.md"]}
  - {to: ["group:vault-true"], paths: ["vault.md"]}
  - {to: ["group:leads"], paths: ["teams/**"]}
`)
}

func TestLoad(t *testing.T) {
	corpus := synth.Corpus{Pages: *loadPages}
	_, page := corpus.Page(0)
	frontmatter, _, _ := bytes.Cut(page, []byte("\n#"))
	l := &load{Rig: serveSynthetic(t, corpus), frontmatter: string(frontmatter), queries: corpus.Queries(256)}
	l.Write("notice.md", l.frontmatter+notice(0))
	l.Write("vault.md", l.frontmatter+"# Vault\n\nbeacon secret")
	l.Write("teams/beacon.md", l.frontmatter+"# Never\n\nbeacon")
	l.writeGrants(0)
	ctx, cancel := context.WithTimeout(t.Context(), loadDeadline)
	defer cancel()

	l.run(ctx, t, *loadChanges/3) // fill the caches
	l.latencies = [clients][]time.Duration{}
	heap, goroutines := l.settle()
	began := time.Now()
	l.run(ctx, t, *loadChanges-*loadChanges/3)
	took := time.Since(began)
	all := slices.Sorted(slices.Values(slices.Concat(l.latencies[:]...)))
	t.Logf("%d requests in %v: %.0f a second, p50 %v, p99 %v", len(all), took.Round(time.Millisecond), float64(len(all))/took.Seconds(),
		all[len(all)/2].Round(time.Microsecond), all[len(all)*99/100].Round(time.Microsecond))
	l.latencies = [clients][]time.Duration{}
	heapAfter, goroutinesAfter := l.settle()
	t.Logf("%d of all %d answers were current; the heap went from %.1f to %.1f MiB, and goroutines from %d to %d",
		l.current.Load(), l.requests.Load(), heap, heapAfter, goroutines, goroutinesAfter)
	if heapAfter > heap*1.1+2 || goroutinesAfter > goroutines+clients {
		t.Error("memory is not flat")
	}
	if l.vaults.Load() == 0 {
		t.Error("nobody ever found the vault")
	}
}

// settle returns the live heap in MiB, and the number of goroutines, at rest.
func (l *load) settle() (float64, int) {
	l.Client.CloseIdleConnections()
	time.Sleep(200 * time.Millisecond)
	var m runtime.MemStats
	runtime.GC()
	runtime.GC() // pools take two
	runtime.ReadMemStats(&m)
	return float64(m.HeapAlloc) / (1 << 20), runtime.NumGoroutine()
}

// run makes changes under load. Before each, the server must have caught up with the last.
func (l *load) run(ctx context.Context, t *testing.T, changes int) {
	g, ctx := errgroup.WithContext(ctx)
	var finished atomic.Bool
	for client := range clients {
		token := l.Token(fmt.Sprint("client", client))
		g.Go(func() (err error) {
			for n := 0; err == nil && !finished.Load(); n++ {
				if ctx.Err() != nil || l.requests.Add(1) > maxRequests {
					return errors.New("the load reached its bound")
				}
				err = l.ask(client, token, n)
			}
			return err
		})
	}
	for range changes {
		due, version := l.requests.Load()+*loadBetween, l.begun.Add(1)
		if version%2 == 1 {
			l.Write("notice.md", l.frontmatter+notice(version))
		} else {
			l.writeGrants(version)
		}
		l.done.Store(version)
		for ctx.Err() == nil && (l.requests.Load() < due || l.sawCurrent.Load() < version) {
			time.Sleep(time.Millisecond)
		}
	}
	finished.Store(true)
	must(t, g.Wait())
}

// An answer is what a search over either interface says.
type answer struct {
	Status  string `json:"retrieval_snapshot_status"`
	Results []struct {
		Path    string `json:"path"`
		Passage string `json:"passage"`
		URL     string `json:"url"`
		Text    string `json:"text"`
	} `json:"results"`
	MCP *struct {
		Answer answer `json:"structuredContent"`
	} `json:"result"`
}

// ask makes a client's nth request. A quarter of the clients speak MCP.
func (l *load) ask(client int, token string, n int) error {
	query, forBeacon := object{"query": l.queries[(client*31+n/2)%len(l.queries)], "k": 10}, n%2 == 0
	if forBeacon {
		query["query"] = "beacon"
	}
	call, body := "POST /v1/search", any(query)
	if client >= clients*3/4 {
		call, body = "POST /mcp", servertest.ToolCall("search", query)
	}
	from, began := l.done.Load(), time.Now()
	r := l.Do(token, call, body)
	l.latencies[client] = append(l.latencies[client], time.Since(began))
	to := l.begun.Load()
	fault := func(what string) error {
		return fmt.Errorf("%s for client %d at versions %d to %d: %s", what, client, from, to, r)
	}
	atSome := func(holds func(version int64) bool) bool {
		for version := from; version <= to; version++ {
			if holds(version) {
				return true
			}
		}
		return false
	}

	var a answer
	if err := json.Unmarshal([]byte(r.Body), &a); err == nil && a.MCP != nil {
		a = a.MCP.Answer
	}
	if r.Status != http.StatusOK || a.Status != "current" && a.Status != "stale" {
		return fault("an error")
	}
	var hasNotice, hasVault bool
	for _, result := range a.Results {
		switch path, _, _ := strings.Cut(result.Path+result.URL, "#"); {
		case path == "notice.md" && atSome(func(v int64) bool { return result.Passage+result.Text == notice(v) }):
			hasNotice = true
		case path == "vault.md" && atSome(func(v int64) bool { return readsVault(client, v) }):
			hasVault = true
			l.vaults.Add(1)
		case !strings.HasPrefix(path, "broad/"):
			return fault("a leak or an old passage")
		}
	}
	if a.Status != "current" {
		return nil
	}
	if forBeacon && (!hasNotice || !atSome(func(v int64) bool { return readsVault(client, v) == hasVault })) {
		return fault("a false current")
	}
	l.current.Add(1)
	if from == to && client%5 != 4 {
		l.sawCurrent.CompareAndSwap(from-1, from)
	}
	return nil
}
