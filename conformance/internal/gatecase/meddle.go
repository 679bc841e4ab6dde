package gatecase

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/conformance/internal/oracle"
	"github.com/cambium-retrieve/retrieve/conformance/internal/trial"
	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/host"
)

var errMeddled = errors.New("the suite made this call fail")

// A meddledIndex stands between the gate and the subject, to play the part of
// an accident. It has no Close, so the subject outlasts the gate's restarts.
type meddledIndex struct {
	adapter.Adapter
	sent    oracle.Index // what the gate's batches add up to
	deaf    bool         // pass on each batch's stamp, and nothing else
	failing bool
	model   string // added to the identity of the embedder
}

func (x *meddledIndex) Describe(ctx context.Context) (adapter.Description, error) {
	d, err := x.Adapter.Describe(ctx)
	if x.model != "" {
		layers := map[string]string{}
		maps.Copy(layers, d.Layers)
		layers[adapter.Embedder] += x.model
		d.Layers = layers
	}
	return d, err
}

func (x *meddledIndex) Apply(ctx context.Context, batch adapter.Batch) error {
	if x.failing {
		return errMeddled
	}
	if x.deaf {
		batch.Delete, batch.Put = nil, nil
	}
	x.sent = x.sent.After(batch)
	return x.Adapter.Apply(ctx, batch)
}

// find returns the chunk that was sent with this word in it.
func (x *meddledIndex) find(word string) (adapter.Chunk, bool) {
	chunks := x.sent.Selected(adapter.Selection{All: true})
	if i := slices.IndexFunc(chunks, func(c adapter.Chunk) bool { return strings.Contains(c.Text, word) }); i >= 0 {
		return chunks[i], true
	}
	return adapter.Chunk{}, false
}

// tamper writes to the store behind the gate's back, and leaves its stamp as it is.
func tamper(text string, write func(x *meddledIndex, otter adapter.Chunk, batch *adapter.Batch)) step {
	return newStep("behind the gate's back, "+text, func(b *bench) {
		if otter, ok := b.index.find("otter"); ok {
			batch := adapter.Batch{Stamp: b.index.sent.Stamp}
			write(b.index, otter, &batch)
			b.Succeeds(trial.Applies, "apply", b.index.Adapter.Apply(b.Ctx, batch))
			b.unsure = true
		}
	})
}

var (
	loseChunk = tamper("delete a chunk", func(_ *meddledIndex, otter adapter.Chunk, batch *adapter.Batch) {
		batch.Delete = []digest.Digest{otter.ID}
	})
	plantStray = tamper("put a chunk of no page, with alice's labels", func(_ *meddledIndex, stray adapter.Chunk, batch *adapter.Batch) {
		stray.ID, stray.Object = digest.Of([]byte("stray")), digest.Of([]byte("no page"))
		batch.Put = []adapter.Chunk{stray}
	})
	exposeChunk = tamper("give a hidden chunk alice's labels", func(x *meddledIndex, otter adapter.Chunk, batch *adapter.Batch) {
		if hidden, ok := x.find("saffron"); ok {
			hidden.Labels = otter.Labels
			batch.Put = []adapter.Chunk{hidden}
		}
	})
	dropStore = newStep("behind the gate's back, drop the store", func(b *bench) {
		b.Succeeds(trial.Drops, "drop", b.index.Drop(b.Ctx))
		b.synced, b.index.sent = nil, oracle.Index{}
	})
	swapModel = newStep("restart with another embedder's identity", func(b *bench) {
		b.restart(func() { b.index.model += "another model" })
		b.synced, b.told = nil, map[string]*answer{}
	})
)

// badSync is a sync during which a switch of the index is on.
func badSync(text string, flag func(*meddledIndex) *bool) step {
	return newStep("sync, while "+text, func(b *bench) {
		*flag(b.index) = true
		_, err := b.retriever.Sync(b.Ctx)
		b.Answered(err) // whether it fails or not, what counts is the status afterwards
		*flag(b.index), b.unsure = false, true
	})
}

var (
	deafSync    = badSync("the index acknowledges each batch and stores only its stamp", func(x *meddledIndex) *bool { return &x.deaf })
	failingSync = badSync("the index refuses each batch", func(x *meddledIndex) *bool { return &x.failing })
)

// A meddledHost can fail, or answer in part.
type meddledHost struct {
	host.Host
	down, short bool
}

func (h *meddledHost) Observe(ctx context.Context) (host.Evidence, error) {
	if h.down {
		return host.Evidence{}, errMeddled
	}
	e, err := h.Host.Observe(ctx)
	if h.short { // so that no earlier answer serves
		e.Revision += " in part"
	}
	return e, err
}

func (h *meddledHost) Resolve(ctx context.Context, e host.Evidence, p host.Principal, labels []string) ([]host.Rights, error) {
	rights, err := h.Host.Resolve(ctx, e, p, labels)
	if h.short {
		rights = rights[:len(rights)/2]
	}
	return rights, err
}

var (
	hostDown  = newStep("make the Host fail", func(b *bench) { b.host.down = true })
	hostShort = newStep("make the Host answer in part", func(b *bench) { b.host.short = true })
	hostUp    = newStep("mend the Host", func(b *bench) { b.host.down, b.host.short = false, false })
)
