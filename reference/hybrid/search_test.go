package hybrid

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/digest"
)

func ranking(chunks ...int) (hits []adapter.Hit) {
	for _, n := range chunks {
		hits = append(hits, adapter.Hit{ID: digest.Digest{byte(n)}})
	}
	return hits
}

func TestFuse(t *testing.T) {
	want := ranking(2, 1, 3, 4)
	for i, score := range []float64{2.0 / 62, 1.0 / 61, 1.0 / 61, 1.0 / 63} {
		want[i].Score = score
	}
	if got := fuse(ranking(3, 2, 4), ranking(1, 2)); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// The gate refills by asking again, so what it has seen must not move.
func TestALargerLimitOnlyAddsHits(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		a, b := ranking(random.Perm(200)[:random.IntN(200)]...), ranking(random.Perm(200)[:random.IntN(200)]...)
		all := fuse(a, b)
		limit := random.IntN(len(all) + 1)
		fetch := max(limit, depth)
		if got := fuse(a[:min(fetch, len(a))], b[:min(fetch, len(b))]); !slices.Equal(got[:limit], all[:limit]) {
			t.Fatalf("the first %d hits change when the legs give more", limit)
		}
	}
}
