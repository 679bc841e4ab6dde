package vector

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/embedding"
)

const (
	// probeLife is how long a process that only searches trusts its last probe.
	probeLife = time.Minute
	// recentQueries is how many query vectors are kept, since the gate refills a
	// result by asking again.
	recentQueries = 256
)

var errSwapped = errors.New("the embedding model changed during the sync; sync again")

// A model is an embedder that is not taken at its word, with its caches.
type model struct {
	embedder embedding.Embedder
	dir      string
	last     atomic.Pointer[sighting]
	queries  *lru.Cache[queryKey, []float32]
}

type sighting struct {
	*space
	at time.Time
}

// A queryKey covers the labels too, since a hit shows that the query was asked before.
type queryKey struct {
	space *space
	query digest.Digest
}

func newModel(embedder embedding.Embedder, dir string) *model {
	queries, _ := lru.New[queryKey, []float32](recentQueries) // fails only for a size below 1
	return &model{embedder: embedder, dir: dir, queries: queries}
}

// current returns the embedder's space, as recently seen.
func (m *model) current(ctx context.Context) (*space, error) {
	if last := m.last.Load(); last != nil && time.Since(last.at) < probeLife {
		return last.space, nil
	}
	return m.probe(ctx)
}

// probe finds out which space the embedder is in now.
func (m *model) probe(ctx context.Context) (*space, error) {
	vector, err := m.embedder.Query(ctx, probeText)
	if err != nil {
		return nil, err
	}
	if n := norm(vector); n == 0 || !finite(n) {
		return nil, errors.New("the embedder gave no usable vector for a plain sentence")
	}
	name := m.embedder.Identity()
	now := &sighting{at: time.Now()}
	if last := m.last.Load(); last != nil && last.name == name && alike(last.probe, vector) {
		now.space = last.space
	} else {
		now.space = findSpace(m.dir, name, vector)
	}
	m.last.Store(now)
	return now.space, nil
}

func (m *model) query(ctx context.Context, s *space, text string, labels []string) ([]float32, error) {
	key := queryKey{s, digest.Of(fmt.Appendf(nil, "%q%s", labels, text))}
	if vector, ok := m.queries.Get(key); ok {
		return vector, nil
	}
	vector, err := m.embedder.Query(ctx, text)
	if err != nil {
		return nil, err
	}
	if err := s.check(vector); err != nil {
		m.last.Store(nil) // the next call probes again
		return nil, err
	}
	m.queries.Add(key, vector)
	return vector, nil
}

// documents returns the vectors of texts, and embeds only those never seen before.
func (m *model) documents(ctx context.Context, s *space, texts []string) ([][]float32, error) {
	known := make(map[string][]float32, len(texts))
	var missing []string
	for _, text := range texts {
		if _, ok := known[text]; !ok {
			if known[text] = readVector(s.path(text)); len(known[text]) != len(s.probe) {
				missing = append(missing, text)
			}
		}
	}
	if len(missing) > 0 {
		fresh, err := m.embed(ctx, s, missing)
		if err != nil {
			return nil, err
		}
		for i, text := range missing {
			known[text] = fresh[i]
		}
	}
	vectors := make([][]float32, len(texts))
	for i, text := range texts {
		vectors[i] = known[text]
	}
	return vectors, nil
}

// embed fills the cache. It probes again first, since one vector of a model
// swapped in mid-sync would spoil every later build.
func (m *model) embed(ctx context.Context, s *space, texts []string) ([][]float32, error) {
	vectors, err := m.embedder.Documents(ctx, slices.Clone(texts))
	if err != nil {
		return nil, err
	}
	if len(vectors) != len(texts) {
		return nil, fmt.Errorf("the embedder gave %d vectors for %d texts", len(vectors), len(texts))
	}
	if now, err := m.probe(ctx); err != nil {
		return nil, err
	} else if now.identity != s.identity {
		return nil, errSwapped
	}
	if err := s.anchor(); err != nil {
		return nil, err
	}
	for i, vector := range vectors {
		if err := s.check(vector); err != nil {
			return nil, err
		}
		if err := writeVector(s.path(texts[i]), vector); err != nil {
			return nil, err
		}
	}
	return vectors, nil
}

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }
