// Package hybrid joins two adapters, such as a lexical and a vector one, into
// one that fuses their hits by reciprocal rank. Both legs hold every chunk and
// filter every search, and the pair is current only when both are.
package hybrid

import (
	"context"
	_ "embed" // for the conformance record
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"sync"

	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/attest"
	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/manifest"
)

const version = "1"

//go:embed conformance.json
var record []byte

// A pair is the two legs.
type pair [2]adapter.Adapter

// Of returns the opener of the hybrid of a and b. Each gets a home of its own,
// derived from the hybrid's.
func Of(a, b adapter.Opener) adapter.Opener {
	return func(ctx context.Context, home adapter.Home) (adapter.Adapter, error) {
		var p pair
		for i, open := range []adapter.Opener{a, b} {
			leg, err := open(ctx, legHome(home, i))
			if err != nil {
				return nil, errors.Join(err, p.Close())
			}
			p[i] = leg
		}
		return &p, nil
	}
}

func legHome(home adapter.Home, i int) adapter.Home {
	leg := fmt.Sprint("leg", i+1)
	// A name has at most 63 characters. The hash keeps a shortened one unique.
	name := fmt.Sprintf("%.41s-%.16s-%s", home.Name, digest.Of([]byte(home.Name)).Hex(), leg)
	if home.Dir == "" {
		return adapter.Home{Name: name}
	}
	return adapter.Home{Dir: filepath.Join(home.Dir, leg), Name: name}
}

// both calls f on the legs at once. Neither is cut short when the other fails,
// so a deletion reaches whichever leg can take it.
func (p *pair) both(f func(i int, leg adapter.Adapter) error) error {
	var second error
	var wg sync.WaitGroup
	wg.Go(func() { second = f(1, p[1]) })
	first := f(0, p[0])
	wg.Wait()
	return errors.Join(first, second)
}

// component names the legs too, so that the record of one pair covers no other.
func component(a, b manifest.Component) manifest.Component {
	return manifest.Component{Name: fmt.Sprintf("cambium-hybrid(%s, %s)", a, b), Version: version}
}

func common(a, b []manifest.Mode) []manifest.Mode {
	return slices.DeleteFunc(slices.Clone(a), func(mode manifest.Mode) bool { return !slices.Contains(b, mode) })
}

func (p *pair) Describe(ctx context.Context) (adapter.Description, error) {
	var legs [2]adapter.Description
	err := p.both(func(i int, leg adapter.Adapter) (err error) {
		legs[i], err = leg.Describe(ctx)
		return err
	})
	if err != nil {
		return adapter.Description{}, err
	}
	layers := map[string]string{}
	for _, part := range []map[string]string{legs[0].Layers, legs[1].Layers, {"fusion": fusionID}} {
		for key, identity := range part {
			if other, taken := layers[key]; taken {
				identity = other + " + " + identity
			}
			layers[key] = identity
		}
	}
	return adapter.Description{
		Component: component(legs[0].Component, legs[1].Component),
		Modes:     common(legs[0].Modes, legs[1].Modes),
		Layers:    layers,
	}, nil
}

// Conformance implements [attest.Certified]. The fusion passed the suite on the
// two reference adapters; the record holds for other legs as far as theirs do.
func (p *pair) Conformance() attest.Conformance {
	c, _ := attest.DecodeConformance(record) // the zero record covers nothing
	var legs [2]manifest.Component
	for i, leg := range p {
		certified, ok := leg.(attest.Certified)
		if !ok || c.Component.Version != version {
			return attest.Conformance{}
		}
		own := certified.Conformance()
		legs[i] = own.Component
		c.Modes = slices.DeleteFunc(c.Modes, func(mode manifest.Mode) bool { return !own.Covers(attest.Retriever, own.Component, mode) })
	}
	c.Component = component(legs[0], legs[1])
	return c
}

// Apply keeps the legs on one build. In a rebuild, a leg may show the new build
// at its first batch or only at its last; once one shows it, so must the other.
func (p *pair) Apply(ctx context.Context, batch adapter.Batch) error {
	var took [2]bool
	err := p.both(func(i int, leg adapter.Adapter) error {
		err := leg.Apply(ctx, batch)
		took[i] = err == nil
		return err
	})
	if errors.Is(err, adapter.ErrOutOfOrder) && took[0] != took[1] {
		// The pair reports the earlier watermark, so every retry would end here.
		return fmt.Errorf("%w: one leg has moved past a batch that the other took", adapter.ErrDamaged)
	}
	if err != nil || !batch.More {
		return err
	}
	legs, err := p.search(ctx, adapter.Query{Limit: 1}) // with no labels, only for the stamps
	if err != nil || legs[0].Index == legs[1].Index {
		return err
	}
	return p.Apply(ctx, adapter.Batch{Stamp: batch.Stamp})
}

func (p *pair) Drop(ctx context.Context) error {
	return p.both(func(_ int, leg adapter.Adapter) error { return leg.Drop(ctx) })
}

func (p *pair) Close() error {
	return p.both(func(_ int, leg adapter.Adapter) error {
		if closer, ok := leg.(io.Closer); ok {
			return closer.Close()
		}
		return nil
	})
}
