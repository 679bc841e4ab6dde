package retrieve_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/reference/lexical"
)

// Readers in two retrievers race two syncing ones, while pages are edited. A
// current answer must hold the last edit that finished before it was asked for.
func TestNoFalseCurrentUnderRaces(t *testing.T) {
	t.Parallel()
	first := syncedHandbook(t)
	processes := []*workspace{first, first.open()}
	ctx, stop := context.WithCancel(t.Context())
	var wg sync.WaitGroup
	defer wg.Wait()
	defer stop()

	var finished, current atomic.Int64
	for _, w := range processes {
		wg.Go(func() {
			w.Follow(ctx, func(_ retrieve.SyncReport, err error) {
				if err != nil {
					t.Error(err)
				}
			})
		})
		for range 2 {
			wg.Go(func() {
				for watermark := 0; ctx.Err() == nil; time.Sleep(time.Millisecond) {
					least := finished.Load()
					results, err := w.As("alice").Search(t.Context(), "walrus", 5)
					if err != nil || results.Watermark < watermark {
						t.Errorf("error %v; watermark %d after %d", err, results.Watermark, watermark)
						return
					}
					watermark = results.Watermark
					var version int64
					for _, e := range results.Passages {
						if _, err := fmt.Sscanf(e.Passage, "walrus %d", &version); err != nil || version < least || !strings.HasPrefix(e.Path, "handbook/") {
							t.Errorf("got %s %q after edit %d", e.Path, e.Passage, least)
						}
					}
					if results.SnapshotStatus == envelope.Current && version < least {
						t.Errorf("current with version %d after edit %d", version, least)
					} else if results.SnapshotStatus == envelope.Current {
						current.Store(version)
					}
				}
			})
		}
	}
	for version := int64(1); version <= 30 && !t.Failed(); version++ {
		for _, folder := range []string{"hr", "handbook"} {
			first.guide(".draft", fmt.Sprint("walrus ", version))
			first.ok(os.Rename(first.file(".draft"), first.file(folder+"/walrus.md")))
		}
		finished.Store(version)
		// Every third edit is waited for, with no sync but those that Follow starts.
		for version%3 == 0 && current.Load() < version && !t.Failed() {
			time.Sleep(time.Millisecond)
		}
		time.Sleep(time.Duration(version) * time.Millisecond)
	}
}

func TestACallCanGiveUpOnAnIndexThatHangs(t *testing.T) {
	t.Parallel()
	w, hung, resume := newHandbook(t), make(chan bool), make(chan bool)
	w.opts.Index = func(ctx context.Context, home adapter.Home) (adapter.Adapter, error) {
		close(hung)
		<-resume
		return lexical.Open(ctx, home)
	}
	w = w.open()
	synced := make(chan error)
	go func() {
		_, err := w.Sync(t.Context())
		synced <- err
	}()
	<-hung
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if _, err := w.As("alice").Search(ctx, "leave", 1); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("the search ended with %v", err)
	}
	close(resume)
	w.ok(<-synced)
}
