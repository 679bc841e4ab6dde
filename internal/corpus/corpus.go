// Package corpus turns a workspace into its governed view: every page in scope,
// with its bytes' hash, its chunks, the policy's verdict and the Host's labels.
// It knows nothing of principals or indexes.
//
// A [Corpus] is immutable, and is split into shards by object ID. Observing a
// workspace again shares each shard that did not change, and a shard from the
// cache is not even decoded until someone looks inside. So the cost of
// everything downstream follows what changed.
package corpus

import (
	"iter"
	"slices"
	"sort"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/internal/ident"
	"github.com/cambium-retrieve/retrieve/internal/parallel"
	"github.com/cambium-retrieve/retrieve/internal/policy"
	"github.com/cambium-retrieve/retrieve/manifest"
)

// A Corpus is a workspace at one moment.
type Corpus struct {
	Root
	Shards [ident.Groups]*Shard
	// Changed holds a few of the paths that changed last, as a hint.
	Changed []string
	// OwnerMemo spares the next process from reading the governed state. It grows
	// with the receipts, so it is kept out of the Root, which every sync saves.
	OwnerMemo []byte

	chunksOnce sync.Once
	labelsMu   sync.Mutex
	labels     atomic.Pointer[Labels]
}

// Root is what a corpus holds besides its pages.
type Root struct {
	Basis      Basis
	Name       string
	Governance manifest.Governance
	Chunker    string
	Disclosure policy.Disclosure
}

// Basis identifies every input to a corpus but the pages' own files.
type Basis struct {
	Reading   digest.Digest // this code, the policy and the owner of the facts
	AsOf      string        // empty if no rule can read the date
	Labels    digest.Digest // the Host's way of labelling
	Outsiders digest.Digest // the files out of scope that a link could name
	Site      digest.Digest // what pages inherit in a Hugo site
}

// Equal reports whether two corpora are known to hold the same.
func (c *Corpus) Equal(other *Corpus) bool {
	return c.Basis == other.Basis &&
		slices.EqualFunc(c.Shards[:], other.Shards[:], func(a, b *Shard) bool { return a.Key == b.Key })
}

// Files identifies the paths and bytes of all pages, eligible or not.
func (c *Corpus) Files() digest.Digest {
	var files ident.Tree
	for i, s := range c.Shards {
		files[i] = s.files
	}
	return ident.Snapshot(&files)
}

// Count returns the sum of the shards' counts.
func (c *Corpus) Count() Count {
	var total Count
	for _, s := range c.Shards {
		total.Pages += s.Count.Pages
		total.Eligible += s.Count.Eligible
		total.Chunks += s.Count.Chunks
	}
	return total
}

// Pages yields every page, shard by shard.
func (c *Corpus) Pages() iter.Seq[*Page] {
	return func(yield func(*Page) bool) {
		for _, s := range c.Shards {
			pages := s.Pages()
			for i := range pages {
				if !yield(&pages[i]) {
					return
				}
			}
		}
	}
}

// Page returns the page at path, or nil.
func (c *Corpus) Page(path string) *Page {
	return find(c.Shards[ident.Group(ident.Object(c.Name, path))].Pages(), path)
}

func find(pages []Page, path string) *Page {
	// The pages are large, so search their positions and copy none.
	if i, ok := sort.Find(len(pages), func(i int) int { return strings.Compare(path, pages[i].Path) }); ok {
		return &pages[i]
	}
	return nil
}

// Chunk returns the eligible page that holds a chunk, and the chunk's place in
// its spans. The page is nil if there is none.
func (c *Corpus) Chunk(id digest.Digest) (*Page, int) {
	c.chunksOnce.Do(func() { parallel.Do(len(c.Shards), func(i int) { c.Shards[i].Chunk(id) }) }) // build their tables on every core
	for _, s := range c.Shards {
		if page, span := s.Chunk(id); page != nil {
			return page, span
		}
	}
	return nil, 0
}

// Labels lists at least every label in a corpus.
type Labels struct {
	List  []string // sorted
	Index map[string]int
}

// Labels returns the corpus's labels. Successive corpora share the result until
// a new label appears.
func (c *Corpus) Labels() *Labels {
	c.labelsMu.Lock()
	defer c.labelsMu.Unlock()
	if l := c.labels.Load(); l != nil {
		return l
	}
	l := NewLabels(func(yield func(string) bool) {
		for _, s := range c.Shards {
			slices.Values(s.labels())(yield)
		}
	})
	c.labels.Store(l)
	return l
}

// NewLabels collects labels, which may repeat.
func NewLabels(labels iter.Seq[string]) *Labels {
	l := &Labels{Index: map[string]int{}}
	for label := range labels {
		if _, ok := l.Index[label]; !ok {
			label = strings.Clone(label) // do not pin the shard that it came from
			l.Index[label] = 0
			l.List = append(l.List, label)
		}
	}
	slices.Sort(l.List)
	for i, label := range l.List {
		l.Index[label] = i
	}
	return l
}

func (c *Corpus) inheritLabels(old *Corpus) {
	l := old.labels.Load()
	if l == nil || c.Basis.Labels != old.Basis.Labels {
		return
	}
	for i, s := range c.Shards {
		if s == old.Shards[i] {
			continue
		}
		for _, label := range s.labels() {
			if _, ok := l.Index[label]; !ok {
				return
			}
		}
	}
	c.labels.Store(l)
}
