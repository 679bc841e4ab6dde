package vector_test

import (
	"errors"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/reference/vector"
)

func (r *rig) embedded(why string, want ...string) {
	r.t.Helper()
	if got := r.embedder.taken(); !slices.Equal(got, want) {
		r.t.Errorf("%s embedded %q, want %q", why, got, want)
	}
}

func TestEachTextIsEmbeddedOnce(t *testing.T) {
	r := newRig(t, vector.Config{})
	batch := adapter.Batch{Stamp: stamp("a", 1), Put: chunks("otter", "violin", "otter", "otter")}
	batch.Put[2].ID = id("a twin")
	batch.Put[3].ID, batch.Put[3].Headings = id("a section"), []string{"Zoo", "Rivers"}
	must(t, r.Apply(t.Context(), batch))
	r.embedded("the first batch", "otter", "violin", "Zoo > Rivers\n\notter")
	if hits := r.search("rivers", 1).Hits; hits[0].ID != id("a section") {
		t.Errorf("a heading found %v", hits)
	}

	moved := chunks("otter", "violin")
	moved[0].ID, moved[1].Labels = id("renamed"), []string{"hr"}
	must(t, r.Apply(t.Context(), adapter.Batch{Stamp: stamp("a", 2), Delete: []digest.Digest{id("otter")}, Put: moved}))
	r.embedded("a rename and a new label")

	must(t, r.Drop(t.Context()))
	r.reopen()
	r.put(stamp("b", 1), "otter", "violin", "zebra")
	r.embedded("a rebuild in a new process", "zebra")
}

func TestDamagedCacheIsAMiss(t *testing.T) {
	r := newRig(t, vector.Config{})
	r.put(stamp("a", 1), "otter")
	before := r.search("otter", 1).Hits
	must(t, filepath.WalkDir(r.home.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		data[3] ^= 0x40
		return errors.Join(err, os.WriteFile(path, data, 0o600))
	}))
	r.reopen()
	r.put(stamp("b", 1), "otter")
	r.embedded("two builds", "otter", "otter")
	if after := r.search("otter", 1).Hits; !slices.Equal(before, after) {
		t.Errorf("found %v, then %v", before, after)
	}
}

// noise moves a unit vector by about the given angle, differently each time.
func noise(angle float64) func([]float32) []float32 {
	random := rand.New(rand.NewPCG(1, 2))
	return func(vector []float32) []float32 {
		for i := range vector {
			vector[i] += float32(random.NormFloat64() * angle / math.Sqrt(float64(len(vector))))
		}
		return vector
	}
}

func TestIdentity(t *testing.T) {
	r := newRig(t, vector.Config{})
	want := r.identity()
	if want != "cambium-conformance-words/v1 dimensions=256 probe=5e65" {
		t.Errorf("the identity is %q; a change here rebuilds every index", want)
	}
	// differing counts the new processes, of 100, that give the model another name.
	differing := func(angle float64) (n int) {
		r.embedder.alter = noise(angle)
		for range 100 {
			if r.reopen(); r.identity() != want {
				n++
			}
		}
		r.embedder.alter = nil
		r.reopen()
		return n
	}
	if n := differing(1e-4); n != 0 {
		t.Errorf("with no cache, rounding gave %d machines another identity", n)
	}
	r.put(stamp("a", 1), "otter")
	if n := differing(0.03); n != 0 {
		t.Errorf("with a cache, heavy rounding changed the identity %d times", n)
	}
	if n := differing(0.07); n != 100 {
		t.Errorf("only %d of 100 close relatives of the model were told apart", n)
	}
}

func TestSwappedModel(t *testing.T) {
	for name, other := range map[string]func([]float32) []float32{"the same size": reversed, "another size": halved} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, vector.Config{})
			r.put(stamp("a", 1), "otter", "violin")
			first := r.identity()
			r.embedder.taken()

			r.embedder.alter = other
			if r.identity() == first {
				t.Error("the identity is unchanged")
			}
			if result := r.search("otter", 1); len(result.Hits) > 0 || result.Stamp != (adapter.Stamp{}) {
				t.Errorf("a query of one model searched the vectors of another: %v", result)
			}
			r.holds(adapter.Stamp{}, "otter", "violin")
			if err := r.Apply(t.Context(), change); !errors.Is(err, adapter.ErrDamaged) {
				t.Errorf("mixing two models gave %v", err)
			}

			r.put(stamp("b", 1), "otter", "violin")
			r.embedded("the new model", "otter", "violin")
			if hits := r.search("otter", 1).Hits; len(hits) != 1 || hits[0].Score < 0.999 {
				t.Errorf("found %v", hits)
			}

			r.embedder.alter = nil
			if r.identity() != first {
				t.Error("the first model came back under another identity")
			}
			r.put(stamp("c", 1), "otter", "violin")
			r.embedded("the first model again")
		})
	}
}

func TestModelSwappedInMidSync(t *testing.T) {
	r := newRig(t, vector.Config{})
	r.put(stamp("a", 1), "otter")
	r.embedder.afterDocuments = func() { r.embedder.alter = reversed }
	wantError(t, r.Apply(t.Context(), adapter.Batch{Stamp: stamp("a", 2), Put: chunks("violin")}), "changed during the sync")

	r.embedder.afterDocuments, r.embedder.alter = nil, nil
	r.reopen()
	r.holds(stamp("a", 1), "otter")
	r.put(stamp("a", 2), "violin")
	r.embedded("with nothing cached from the failure, three batches", "otter", "violin", "violin")
}

func TestUnusableVectors(t *testing.T) {
	r := newRig(t, vector.Config{})
	r.put(stamp("a", 1), "otter")
	for want, spoil := range map[string]func([]float32) []float32{
		"not finite":     func(v []float32) []float32 { return append(v[1:], float32(math.NaN())) },
		"128 dimensions": halved,
	} {
		r.embedder.alter, r.embedder.afterDocuments = spoil, func() { r.embedder.alter = nil }
		wantError(t, r.Apply(t.Context(), adapter.Batch{Stamp: stamp("a", 2), Put: chunks("violin")}), want)
		r.holds(stamp("a", 1), "otter")
	}
}
