package faulty

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/digest"
)

var errEmbedding = errors.New("the embedder failed")

// Adapters returns the adapters that have one fault each.
func Adapters() []Adapter {
	return slices.Concat(writeFaults(), storeFaults(), filterFaults(), rankFaults())
}

func applying(name, caseID, rule string, apply func(*engine, adapter.Batch) error) Adapter {
	return Adapter{Name: name, Case: caseID, Rule: rule, hooks: hooks{onApply: apply}}
}

// editing applies each batch soundly, after edit has spoilt it.
func editing(name, caseID, rule string, edit func(*engine, *adapter.Batch)) Adapter {
	return applying(name, caseID, rule, func(e *engine, b adapter.Batch) error {
		edit(e, &b)
		return e.apply(b)
	})
}

func (e *engine) find(id digest.Digest) adapter.Chunk {
	if i := slices.IndexFunc(e.chunks, func(c adapter.Chunk) bool { return c.ID == id }); i >= 0 {
		return e.chunks[i]
	}
	return adapter.Chunk{}
}

// spare takes out of a batch the deletions of the chunks for which one of its puts is kin.
func spare(kin func(old, put adapter.Chunk) bool) func(*engine, *adapter.Batch) {
	return func(e *engine, b *adapter.Batch) {
		b.Delete = without(b.Delete, func(id digest.Digest) bool {
			return slices.ContainsFunc(b.Put, func(put adapter.Chunk) bool { return kin(e.find(id), put) })
		})
	}
}

func writeFaults() []Adapter {
	return []Adapter{
		editing("ack-then-drop", "put", "ADP-4", func(_ *engine, b *adapter.Batch) { b.Put, b.Delete = nil, nil }),
		editing("noop-delete", "delete-only", "ADP-4", func(_ *engine, b *adapter.Batch) { b.Delete = nil }),
		editing("cleanup-needs-upsert", "delete-only", "ADP-4", func(_ *engine, b *adapter.Batch) {
			if len(b.Put) == 0 {
				b.Delete = nil
			}
		}),
		editing("keep-tail", "shrink-page", "ADP-4", spare(func(old, put adapter.Chunk) bool { return old.Object == put.Object })),
		editing("rename-ghost", "rename-page", "ADP-4", spare(func(old, put adapter.Chunk) bool { return old.Text == put.Text })),
		editing("never-prune", "shrink-page", "ADP-4", func(e *engine, b *adapter.Batch) {
			b.Delete = without(b.Delete, func(id digest.Digest) bool { // the pages that would be left empty
				return !slices.ContainsFunc(e.chunks, func(c adapter.Chunk) bool { return c.Object == e.find(id).Object && !slices.Contains(b.Delete, c.ID) })
			})
		}),
		editing("put-replaces-page", "edit-page", "ADP-4", func(e *engine, b *adapter.Batch) {
			for _, put := range b.Put {
				e.chunks = without(e.chunks, func(c adapter.Chunk) bool { return c.Object == put.Object })
			}
		}),
		editing("first-page-only", "delete-101", "ADP-4", func(_ *engine, b *adapter.Batch) { b.Delete = first(b.Delete, 100) }),
		editing("first-thousand-only", "delete-1001", "ADP-4", func(_ *engine, b *adapter.Batch) { b.Put = first(b.Put, 1000) }),
		editing("put-before-delete", "delete-then-put", "ADP-4", func(_ *engine, b *adapter.Batch) {
			b.Put = without(b.Put, func(c adapter.Chunk) bool { return slices.Contains(b.Delete, c.ID) })
		}),
		editing("merge-labels", "relabel", "ADP-4", func(e *engine, b *adapter.Batch) {
			for i, c := range b.Put {
				b.Put[i].Labels = slices.Compact(slices.Sorted(slices.Values(append(c.Labels, e.find(c.ID).Labels...))))
			}
		}),
		editing("dedupe-by-text", "same-text", "ADP-4", func(_ *engine, b *adapter.Batch) {
			b.Put = slices.CompactFunc(b.Put, func(x, y adapter.Chunk) bool { return x.Text == y.Text })
		}),
		editing("random-id", "put", "ADP-4", func(_ *engine, b *adapter.Batch) {
			for i := range b.Put {
				b.Put[i].ID = digest.Of([]byte(rand.Text()))
			}
		}),
		editing("zip-by-position", "finds-itself", "ADP-14", func(_ *engine, b *adapter.Batch) {
			for i, j := 0, len(b.Put)-1; i < j; i, j = i+1, j-1 {
				b.Put[i].Text, b.Put[j].Text = b.Put[j].Text, b.Put[i].Text
			}
		}),
		editing("accept-old-watermark", "late-batch", "ADP-6", func(e *engine, _ *adapter.Batch) { e.stamp.Watermark = 0 }),
		editing("rebuild-keeps-old", "rebuild", "ADP-7", func(e *engine, b *adapter.Batch) { e.stamp = b.Stamp }),
		editing("watermark-wraps", "watermark-gaps", "ADP-8", func(e *engine, b *adapter.Batch) {
			if b.Watermark > 1<<31-1 {
				e.stamp.Watermark, b.Watermark = 0, 0
			}
		}),
		editing("advance-on-error", "embedder-fails", "ADP-8", func(_ *engine, b *adapter.Batch) { b.Put = without(b.Put, unembeddable) }),
		applying("stamp-first", "cancelled-apply", "ADP-8", func(e *engine, b adapter.Batch) error {
			if err := e.ctx.Err(); err != nil {
				e.stamp = b.Stamp
				return err
			}
			return e.apply(b)
		}),
		applying("ack-before-visible", "several-batches", "ADP-4", func(e *engine, b adapter.Batch) error {
			if b.More { // held back for the sync's last batch
				return nil
			}
			return e.apply(b)
		}),
		applying("append-on-repeat", "apply-twice", "ADP-5", func(e *engine, b adapter.Batch) error {
			if b.Stamp == e.stamp {
				e.chunks = append(e.chunks, b.Put...)
				return nil
			}
			return e.apply(b)
		}),
		applying("skip-same-watermark", "same-watermark", "ADP-4", func(e *engine, b adapter.Batch) error {
			if b.Stamp == e.stamp {
				return nil
			}
			return e.apply(b)
		}),
		applying("ignore-late-batch", "late-batch", "ADP-6", func(e *engine, b adapter.Batch) error {
			_ = e.apply(b) // the fault
			return nil
		}),
		applying("absent-is-error", "delete-absent", "ADP-4", func(e *engine, b adapter.Batch) error {
			if slices.ContainsFunc(b.Delete, func(id digest.Digest) bool { return !holds(e.chunks, id) }) {
				return errors.New("no such chunk")
			}
			return e.apply(b)
		}),
		applying("resume-other-rebuild", "rebuild-abandoned", "ADP-7", func(e *engine, b adapter.Batch) error {
			if e.next != nil {
				e.next.stamp = b.Stamp
			}
			return buildAside(e, b)
		}),
		applying("ignore-embedder-id", "embedder-fails", "ADP-2", embedding.onApply),
	}
}

func listing(name, caseID, rule string, spoil func(e *engine, s adapter.Selection, entries *[]adapter.Entry, summary *adapter.Summary)) Adapter {
	return Adapter{Name: name, Case: caseID, Rule: rule, hooks: hooks{onInventory: func(e *engine, s adapter.Selection) ([]adapter.Entry, adapter.Summary, error) {
		entries, summary, err := e.inventory(s)
		spoil(e, s, &entries, &summary)
		return entries, summary, err
	}}}
}

func storeFaults() []Adapter {
	return []Adapter{
		listing("inventory-first-page", "inventory-pages", "ADP-4", func(_ *engine, _ adapter.Selection, entries *[]adapter.Entry, _ *adapter.Summary) {
			*entries = first(*entries, 1000)
		}),
		listing("inventory-page-overlap", "inventory-pages", "ADP-4", func(_ *engine, _ adapter.Selection, entries *[]adapter.Entry, _ *adapter.Summary) {
			if len(*entries) > 256 {
				*entries = append(*entries, (*entries)[256])
			}
		}),
		listing("inventory-hides-unlabelled", "inventory-unlabelled", "ADP-4", func(_ *engine, _ adapter.Selection, entries *[]adapter.Entry, _ *adapter.Summary) {
			*entries = without(*entries, func(e adapter.Entry) bool { return len(e.Labels) == 0 })
		}),
		listing("empty-selects-all", "inventory-none", "ADP-10", func(e *engine, s adapter.Selection, entries *[]adapter.Entry, _ *adapter.Summary) {
			s.All = len(s.Objects) == 0
			*entries, _, _ = e.inventory(s)
		}),
		listing("count-selected", "inventory-selected", "ADP-11", func(_ *engine, _ adapter.Selection, entries *[]adapter.Entry, summary *adapter.Summary) {
			summary.Total = len(*entries)
		}),
		{Name: "inventory-from-ledger", Case: "lost-folder", Rule: "ADP-12", hooks: ledger(nil)},
		{Name: "damage-unnamed", Case: "damaged-files", Rule: "ADP-20", hooks: ledger(errors.New("cannot read the ledger"))},
		{Name: "memory-only", Case: "restart", Rule: "ADP-9", hooks: hooks{onOpen: func(e *engine) { _ = e.drop() }}},
		{Name: "reads-once", Case: "second-writer", Rule: "ADP-9", hooks: hooks{
			onOpen:  func(e *engine) { e.store = &store{stamp: e.stamp, chunks: e.chunks, next: e.store} },
			onApply: func(e *engine, b adapter.Batch) error { return errors.Join(e.apply(b), e.next.take(b)) },
		}},
		{Name: "shared-collection", Case: "two-homes", Rule: "ADP-3", storeKey: func(h adapter.Home) string { return filepath.Dir(h.Dir) }},
		{Name: "noop-drop", Case: "drop", Rule: "ADP-19", hooks: hooks{onDrop: func(*engine) error { return nil }}},
		{Name: "drop-keeps-stamp", Case: "drop", Rule: "ADP-8", hooks: hooks{onDrop: func(e *engine) error { e.chunks = nil; return nil }}},
		{Name: "layers-follow-store", Case: "describe", Rule: "ADP-1", hooks: hooks{onDescribe: func(e *engine, d *adapter.Description) {
			d.Layers["collection"] = e.stamp.Index.String()
		}}},
	}
}

// ledger lists from a file of what was sent, and fails with unreadable if that is spoilt.
func ledger(unreadable error) hooks {
	path := func(e *engine) string { return filepath.Join(e.home.Dir, "ledger.json") }
	return hooks{
		onApply: func(e *engine, b adapter.Batch) error {
			refused := e.apply(b)
			data, err := json.Marshal(adapter.Batch{Stamp: e.stamp, Put: e.chunks})
			return errors.Join(refused, err, os.MkdirAll(e.home.Dir, 0o700), os.WriteFile(path(e), data, 0o600))
		},
		onInventory: func(e *engine, s adapter.Selection) ([]adapter.Entry, adapter.Summary, error) {
			var sent adapter.Batch
			if data, err := os.ReadFile(path(e)); err == nil && json.Unmarshal(data, &sent) != nil {
				return nil, adapter.Summary{}, unreadable
			}
			return (&engine{store: &store{stamp: sent.Stamp, chunks: sent.Put}}).inventory(s)
		},
		onDrop: func(e *engine) error { return errors.Join(e.drop(), os.RemoveAll(e.home.Dir)) },
	}
}
