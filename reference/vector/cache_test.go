package vector

import (
	"bytes"
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func FuzzDecodeVector(f *testing.F) {
	f.Add(encodeVector([]float32{1, -0.5}))
	f.Add(encodeVector([]float32{1, -0.5})[:8])
	f.Add([]byte{0, 0, 0, 0})
	f.Fuzz(func(t *testing.T, data []byte) {
		if vector := decodeVector(data); vector != nil && finite(norm(vector)) && !bytes.Equal(encodeVector(vector), data) {
			t.Errorf("%x was read as %v", data, vector)
		}
	})
}

// constant embeds every text alike.
type constant []float32

func (constant) Identity() string                                         { return "constant" }
func (constant) Documents(context.Context, []string) ([][]float32, error) { return nil, nil }
func (c constant) Query(context.Context, string) ([]float32, error)       { return slices.Clone(c), nil }

func TestReaderNoticesASwapWithinAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		embedder := constant{1, 0}
		m := newModel(embedder, t.TempDir())
		before, _ := m.current(t.Context())
		slices.Reverse(embedder)
		soon, _ := m.current(t.Context())
		time.Sleep(time.Minute)
		if later, _ := m.current(t.Context()); soon != before || later.identity == before.identity {
			t.Errorf("saw %v, %v and %v", before, soon, later)
		}
	})
}
