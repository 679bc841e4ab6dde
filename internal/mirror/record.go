// Package mirror keeps an index in step with a corpus, and proves it by reading
// the index back. What it proves is a [Record].
//
// The write order is what makes a crash harmless. Before an index is touched,
// the record is saved with the objects about to change marked as in doubt. Only
// a read-back takes the marks off.
package mirror

import (
	"maps"
	"time"

	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/attest"
	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/host"
	"github.com/cambium-retrieve/retrieve/internal/corpus"
	"github.com/cambium-retrieve/retrieve/manifest"
)

// ScopeLabel is the one label of every chunk in an index that has one audience.
const ScopeLabel = "scope"

// A Target is what an index is to hold.
type Target struct {
	Corpus   *corpus.Corpus `json:"-"`
	Evidence host.Evidence
	Mode     manifest.Mode
	// Scope holds the rights of the index's one audience, by label, in every mode
	// but filtered.
	Scope   map[string]host.Rights
	Adapter adapter.Description
}

// labels returns the labels that a page's chunks carry, and whether it has any
// chunks in the index.
func (t *Target) labels(p *corpus.Page) ([]string, bool) {
	if p == nil || !p.Eligible() {
		return nil, false
	}
	if t.Mode == manifest.Filtered {
		return p.Labels, true
	}
	for _, label := range p.Labels {
		if t.Scope[label].Has(host.Read) {
			return []string{ScopeLabel}, true
		}
	}
	return nil, false
}

func (t *Target) chunks() int {
	if t.Mode == manifest.Filtered {
		return t.Corpus.Count().Chunks
	}
	n := 0
	for p := range t.Corpus.Pages() {
		if _, held := t.labels(p); held {
			n += len(p.Spans)
		}
	}
	return n
}

// BuiltBy reports whether the index's content suits this adapter and mode.
func (t *Target) BuiltBy(d adapter.Description, mode manifest.Mode) bool {
	return t.Mode == mode && t.Adapter.Component == d.Component && maps.Equal(t.Adapter.Layers, d.Layers)
}

// A Record is a target that an index was read back as holding, apart from its
// doubts. It is immutable.
type Record struct {
	Target
	Stamp  adapter.Stamp
	Chunks int

	Method     attest.Method
	ObservedAt time.Time
	FullAt     time.Time // of the last full read-back
	Fulls      int       // counts those, since two can fall in one second
	Whole      Whole

	// Doubts are the objects that the index may hold otherwise, and DoubtLabels
	// all the labels that they may carry there. Only the principals who hold one
	// of those are affected.
	Doubts      []digest.Digest
	DoubtLabels []string
	// Mismatches counts what a sync could not repair. That affects everyone.
	Mismatches int
}

// Whole is the identity of a whole corpus, and what it was worked out from.
type Whole struct {
	attest.Corpus
	Reading digest.Digest
	Head    string // of the Git checkout, clean or not
}

// Accepts reports whether a store with this stamp is the one that was read back.
func (r *Record) Accepts(s adapter.Stamp) bool {
	return s == r.Stamp || len(r.Doubts) > 0 && s.Index == r.Stamp.Index && s.Watermark > r.Stamp.Watermark
}

// Live reports whether the last full read-back, which is good for ttl, stands at now.
func (r *Record) Live(now time.Time, ttl time.Duration) bool {
	return !now.Before(r.ObservedAt) && now.Before(r.FullAt.Add(ttl))
}
