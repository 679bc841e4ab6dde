package vector

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/cambium-retrieve/retrieve/digest"
)

const (
	// probeText is embedded to tell models apart. Changing it rebuilds every index.
	probeText = "On 14 March the harbour pilot logged fog, two late ferries and a disputed invoice; nobody was hurt."
	// sameModel is the least cosine between two probes of one model. Vectors are
	// not reproducible bit for bit, but rounding moves them far less than this.
	sameModel = 0.999
	// fingerprintBits is small, since each bit is a chance for rounding to give
	// one model two names on two machines.
	fingerprintBits = 16
)

// A space is the vectors of one model. A model's name proves nothing, since a
// server answers with whatever it loaded, so a space is known by its probe.
type space struct {
	name     string // what the embedder calls itself
	identity string
	probe    []float32
	dir      string // its cache
}

// findSpace returns the space of a probe: one that is cached under root if the
// probe is like its own, and otherwise a new one.
func findSpace(root, name string, probe []float32) *space {
	named := func(tag string, probe []float32) *space {
		return &space{
			name:     name,
			identity: fmt.Sprintf("%s dimensions=%d probe=%s", name, len(probe), tag),
			probe:    probe,
			dir:      filepath.Join(root, shortHash(fmt.Appendf(nil, "%s %d", name, len(probe))), tag),
		}
	}
	s := named(fingerprint(probe), probe)
	family := filepath.Dir(s.dir)
	entries, _ := os.ReadDir(family) // with no cache, there are none
	for _, entry := range entries {
		switch anchor := readVector(filepath.Join(family, entry.Name(), probeFile)); {
		case alike(anchor, probe):
			return named(entry.Name(), anchor)
		case anchor != nil && entry.Name() == filepath.Base(s.dir):
			// A close relative, such as a fine-tuned copy, has this fingerprint.
			s = named(shortHash(encodeVector(probe)), probe)
		}
	}
	return s
}

const probeFile = "probe"

// anchor keeps the probe, so that later ones are compared with it and not
// with a fingerprint that rounding could change.
func (s *space) anchor() error {
	path := filepath.Join(s.dir, probeFile)
	if readVector(path) != nil {
		return nil
	}
	return writeVector(path, s.probe)
}

// path is where the vector of a text is cached.
func (s *space) path(text string) string {
	key := digest.Of([]byte(text)).Hex()
	return filepath.Join(s.dir, key[:2], key[2:])
}

func (s *space) check(vector []float32) error {
	if len(vector) != len(s.probe) {
		return fmt.Errorf("the embedder gave a vector of %d dimensions, after one of %d", len(vector), len(s.probe))
	}
	if !finite(norm(vector)) {
		return errors.New("the embedder gave a vector that is not finite")
	}
	return nil
}

// fingerprint says on which side of some fixed planes a vector lies. Unlike a
// hash of its bytes, that is all but blind to rounding.
func fingerprint(vector []float32) string {
	planes := rand.NewPCG(1, 1)
	bits := 0
	for range fingerprintBits {
		side := 0.0
		for _, x := range vector {
			side += float64(x) * float64(int64(planes.Uint64()))
		}
		if bits <<= 1; side > 0 {
			bits++
		}
	}
	return fmt.Sprintf("%04x", bits)
}

func shortHash(data []byte) string { return digest.Of(data).Hex()[:16] }

func alike(a, b []float32) bool {
	return len(a) == len(b) && dot(a, b) >= sameModel*norm(a)*norm(b)
}

func norm(vector []float32) float64 { return math.Sqrt(dot(vector, vector)) }

func dot(a, b []float32) float64 {
	sum := 0.0
	for i, x := range a {
		sum += float64(x) * float64(b[i])
	}
	return sum
}
