package rawcase

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/conformance/internal/oracle"
	"github.com/cambium-retrieve/retrieve/conformance/internal/trial"
	"github.com/cambium-retrieve/retrieve/digest"
)

type step = trial.Step[*bench]

func newStep(text string, do func(*bench)) step { return step{Text: text, Do: do} }

// The labels that every audit searches with.
const red, blue = "red", "blue"

// A part is something to do to a batch.
type part struct {
	text string
	add  func(*bench, *adapter.Batch)
}

func (b *bench) identify(kind, name string) digest.Digest {
	id := digest.Of([]byte(kind + " " + name))
	b.names[id] = name
	return id
}

// chunk returns the chunk called "page/words", or "page/heading/words".
func (b *bench) chunk(name string, labels []string) adapter.Chunk {
	parts := strings.Split(name, "/")
	return adapter.Chunk{
		Entry:    adapter.Entry{ID: b.identify("chunk", name), Object: b.identify("page", parts[0]), Labels: labels},
		Headings: parts[1 : len(parts)-1],
		Text:     parts[len(parts)-1] + " " + oracle.Everywhere,
	}
}

// series returns n names, made by putting 1 to n in place of each # in pattern.
func series(pattern string, n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = strings.ReplaceAll(pattern, "#", fmt.Sprint(i+1))
	}
	return names
}

func put(name string, labels ...string) part { return putAll([]string{name}, labels...) }

func putAll(names []string, labels ...string) part {
	return part{"put " + trial.Quotes(names) + " labelled " + trial.Quotes(labels), func(b *bench, batch *adapter.Batch) {
		for _, name := range names {
			batch.Put = append(batch.Put, b.chunk(name, labels))
		}
	}}
}

func del(names ...string) part {
	return part{"delete " + trial.Quotes(names), func(b *bench, batch *adapter.Batch) {
		for _, name := range names {
			batch.Delete = append(batch.Delete, b.identify("chunk", name))
		}
	}}
}

var (
	rebuild = part{"name a new index", func(b *bench, batch *adapter.Batch) { batch.Stamp = b.newBuild() }}
	more    = part{"more follows", func(_ *bench, batch *adapter.Batch) { batch.More = true }}
)

// advance moves the watermark by n, in place of the usual 1.
func advance(n int) part {
	return part{fmt.Sprint("advance the watermark by ", n), func(_ *bench, batch *adapter.Batch) { batch.Watermark += n - 1 }}
}

func (b *bench) newBuild() adapter.Stamp {
	b.builds++
	return adapter.Stamp{Index: b.identify("index", fmt.Sprint("build ", b.builds)), Watermark: 1}
}

func (b *bench) batch(parts []part) adapter.Batch {
	batch := adapter.Batch{Stamp: adapter.Stamp{Index: b.want.Index, Watermark: b.want.Watermark + 1}}
	if batch.Index.IsZero() {
		batch.Stamp = b.newBuild()
	}
	for _, p := range parts {
		p.add(b, &batch)
	}
	return batch
}

func describeParts(parts []part) string {
	texts := make([]string, len(parts))
	for i, p := range parts {
		texts[i] = p.text
	}
	if len(parts) == 0 {
		return "an empty batch"
	}
	return strings.Join(texts, "; ")
}

// send applies a copy of the batch, so that the adapter cannot reach the oracle's.
func (b *bench) send(ctx context.Context, batch adapter.Batch) error {
	batch.Delete, batch.Put = slices.Clone(batch.Delete), slices.Clone(batch.Put)
	for i, c := range batch.Put {
		batch.Put[i].Labels, batch.Put[i].Headings = slices.Clone(c.Labels), slices.Clone(c.Headings)
	}
	return b.store.Apply(ctx, batch)
}

// took tells the oracle of a batch, and returns the rule that governs it.
func (b *bench) took(batch adapter.Batch) trial.Rule {
	rule := trial.Applies
	if batch.Index != b.want.Index {
		if !b.want.Index.IsZero() {
			rule = trial.Rebuilds
		}
		if old := b.want; b.old == nil {
			b.old = &old
		}
		b.history = nil
	}
	if !batch.More {
		b.old = nil
	}
	b.want, b.history = b.want.After(batch), append(b.history, batch)
	return rule
}

func (b *bench) write(batch adapter.Batch) {
	err := b.send(b.Ctx, batch)
	rule := b.took(batch)
	b.Succeeds(rule, "apply", err)
	b.audit(rule)
}

func apply(parts ...part) step {
	return newStep("apply: "+describeParts(parts), func(b *bench) { b.write(b.batch(parts)) })
}

var repeat = newStep("apply the last batch again", func(b *bench) {
	if len(b.history) > 0 {
		b.Succeeds(trial.Idempotent, "the repeat", b.send(b.Ctx, b.history[len(b.history)-1]))
		b.audit(trial.Idempotent)
	}
})

var replay = newStep("apply the batch before the last again", func(b *bench) {
	if len(b.history) < 2 || b.old != nil {
		return
	}
	late := b.history[len(b.history)-2]
	if late.Watermark == b.want.Watermark {
		return
	}
	err := b.send(b.Ctx, late)
	b.Answered(err)
	b.Expect(trial.InOrder, errors.Is(err, adapter.ErrOutOfOrder), "the error out-of-order",
		"apply at watermark %d, on a store at %d, returned %v", late.Watermark, b.want.Watermark, err)
	b.audit(trial.InOrder)
})

// attempt sends a batch that may fail, and reports whether it did. A failed
// batch may be applied in part, but then it must not be stamped.
func (b *bench) attempt(ctx context.Context, batch adapter.Batch) (failed bool) {
	err := b.send(ctx, batch)
	b.Answered(err)
	_, summary, readErr := b.read(adapter.Selection{})
	b.Succeeds(trial.Lists, "inventory", readErr)
	if err == nil || summary.Stamp == batch.Stamp {
		b.took(batch)
		b.audit(trial.Stamps)
		return false
	}
	b.Expect(trial.Stamps, summary.Stamp == b.want.Stamp, b.stamp(b.want.Stamp), "after a failed apply, %s", b.stamp(summary.Stamp))
	return true
}

func applyCancelled(parts ...part) step {
	return newStep("apply with a cancelled context, then again: "+describeParts(parts), func(b *bench) {
		batch := b.batch(parts)
		ctx, cancel := context.WithCancel(b.Ctx)
		cancel()
		b.attempt(ctx, batch)
		b.write(batch)
	})
}

func applyUnembeddable(parts ...part) step {
	const name = "odd/" + oracle.Unembeddable
	return newStep("apply with a chunk that the suite's embedder fails on, then without: "+describeParts(parts), func(b *bench) {
		failed := b.attempt(b.Ctx, b.batch(append([]part{put(name, red)}, parts...)))
		layers := b.describe().Layers
		b.Expect(trial.NamesEmbedder, !failed || layers[adapter.Embedder] != "",
			`a layer named "embedder", since only an embedder has cause to refuse this batch`, "the layers are %v", layers)
		b.write(b.batch(append([]part{del(name)}, parts...)))
	})
}

var drop = newStep("drop", func(b *bench) { b.drop(trial.Drops) })

func (b *bench) drop(rule trial.Rule) {
	b.Succeeds(rule, "drop", b.store.Drop(b.Ctx))
	b.forget()
	b.audit(rule)
}

func (b *bench) forget() { b.want, b.old, b.history = oracle.Index{}, nil, nil }
