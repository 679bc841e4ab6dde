// Package view derives what one principal may see of a corpus: their manifest,
// its identities, the fields disclosed to them and their diagnostics.
//
// Nothing here reads a page that the principal may not, except to count it for
// an authorised aggregate. That is why hidden pages change nothing.
package view

import (
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/cespare/xxhash/v2"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/host"
	"github.com/cambium-retrieve/retrieve/internal/canon"
	"github.com/cambium-retrieve/retrieve/internal/corpus"
	"github.com/cambium-retrieve/retrieve/internal/ident"
	"github.com/cambium-retrieve/retrieve/internal/parallel"
	"github.com/cambium-retrieve/retrieve/manifest"
)

// A View is a [Lens] with the identities of all that it shows. It is immutable.
type View struct {
	Lens
	*Summary
	deriver *Deriver
}

// A Summary is a view without its corpus. It is cheap to keep for an idle
// principal, and lets their next view cost only what changed.
type Summary struct {
	Header    manifest.Header
	ID        digest.Digest
	Inventory digest.Digest // of the chunks that an index of this view holds
	Objects   int
	Chunks    int

	access  *Access
	reading digest.Digest
	parts   [ident.Groups]*part
}

// A part is one shard's share of a view's identities. Principals with equal
// rights over a shard share one.
type part struct {
	shard                             uint64
	entries, files, rights, inventory digest.Digest
	objects, chunks                   int
}

// A Deriver derives views, sharing the work that they have in common.
type Deriver struct {
	parts       *lru.Cache[partKey, *part]
	disclosures *lru.Cache[disclosureKey, digest.Digest]
}

type partKey struct{ shard, rights uint64 }

// NewDeriver returns a deriver with nothing cached.
func NewDeriver() *Deriver {
	parts, _ := lru.New[partKey, *part](64 * ident.Groups) // fails only for a size below 1
	disclosures, _ := lru.New[disclosureKey, digest.Digest](1 << 14)
	return &Deriver{parts, disclosures}
}

// Derive returns the view through a lens. audience supplies the header's
// tenant, mode, principal or boundary, Host and embedder. previous, which may
// be nil, is an earlier view whose unchanged parts can stand.
func (d *Deriver) Derive(lens Lens, audience manifest.Header, previous *Summary) *View {
	c, access := lens.Corpus, lens.Access
	sameRights := previous != nil && previous.reading == c.Basis.Reading && previous.access.equal(access)
	var changed []int
	for i, s := range c.Shards {
		if !sameRights || previous.parts[i].shard != s.Key {
			changed = append(changed, i)
		}
	}
	if len(changed) == 0 && sameAudience(&previous.Header, &audience) {
		if previous.access != access { // so that the next comparison is one of pointers
			previous = new(*previous)
			previous.access = access
		}
		return &View{lens, previous, d}
	}
	v := &View{lens, &Summary{Header: audience, access: access, reading: c.Basis.Reading}, d}
	if sameRights {
		v.parts = previous.parts
	}
	parallel.Do(len(changed), func(i int) { v.parts[changed[i]] = v.part(c.Shards[changed[i]]) })

	var entries, files, rights, inventory ident.Tree
	for i, p := range v.parts {
		entries[i], files[i], rights[i], inventory[i] = p.entries, p.files, p.rights, p.inventory
		v.Objects += p.objects
		v.Chunks += p.chunks
	}
	v.Header.Corpus, v.Header.Governance, v.Header.Chunker = c.Name, c.Governance, c.Chunker
	v.Header.PermissionEpoch = rights.Sum("epoch", audience.Tenant, audience.Principal)
	v.Header.SnapshotID = ident.Snapshot(&files)
	v.Inventory = inventory.Sum("inventory")
	v.ID = ident.Manifest(v.Header, &entries)
	return v
}

func sameAudience(a, b *manifest.Header) bool {
	return a.Tenant == b.Tenant && a.Mode == b.Mode && a.Principal == b.Principal && a.Host == b.Host && a.Embedder == b.Embedder &&
		(a.Boundary == b.Boundary || a.Boundary != nil && b.Boundary != nil && *a.Boundary == *b.Boundary)
}

func (v *View) part(s *corpus.Shard) *part {
	// Everything that the part depends on besides the shard, a byte for each item.
	pages := s.Pages()
	rights, names := make([]byte, len(pages), 2*len(pages)), []byte(nil)
	for i := range pages {
		if r := v.Rights(pages[i].Labels); r.Has(host.Read) {
			rights[i] = byte(r)
			for _, name := range pages[i].Names {
				names = append(names, byte(v.Access.on(name.Labels)&host.Read))
			}
		}
	}
	key := partKey{s.Key, xxhash.Sum64(append(rights, names...))}
	if p, ok := v.deriver.parts.Get(key); ok {
		return p
	}

	p, lists := &part{shard: s.Key}, scratch.Get().(*[4]canon.List)
	defer scratch.Put(lists)
	entries, files, held, inventory := lists[0][:0], lists[1][:0], lists[2][:0], lists[3][:0]
	for i := range pages {
		page, r := &pages[i], host.Rights(rights[i])
		if r == 0 {
			continue
		}
		held = held.Text(page.Path).Int(int(r))
		if !page.Eligible() {
			continue
		}
		p.objects++
		p.chunks += len(page.Spans)
		entries = entries.Digest(v.entry(page, r))
		files = files.Text(page.Path).Digest(page.Hash)
		for _, span := range page.Spans {
			inventory = inventory.Digest(span.ChunkID)
		}
	}
	p.entries, p.files, p.rights, p.inventory = ident.Leaf(entries), ident.Leaf(files), ident.Leaf(held), ident.Leaf(inventory)
	*lists = [4]canon.List{entries, files, held, inventory}
	v.deriver.parts.Add(key, p)
	return p
}

var scratch = sync.Pool{New: func() any { return new([4]canon.List) }}

// Group returns the digest of one group's entries, or zero if it has none.
func (v *View) Group(group int) digest.Digest { return v.parts[group].entries }

// Entries yields the path and entry digest of each object in a group, in order.
func (v *View) Entries(group int) iter.Seq2[string, digest.Digest] {
	return func(yield func(string, digest.Digest) bool) {
		pages := v.Corpus.Shards[group].Pages()
		for i := range pages {
			if p := &pages[i]; v.Holds(p) && !yield(p.Path, v.entry(p, v.Rights(p.Labels))) {
				return
			}
		}
	}
}

// Object returns the manifest's object for a page that the view holds.
func (v *View) Object(p *corpus.Page) manifest.Object {
	return manifest.Object{
		ID:          p.ID,
		Path:        strings.Clone(p.Path), // a caller who keeps it must not pin the shard
		ContentHash: p.Hash,
		Spans:       append([]manifest.Span{}, p.Spans...),
		Disclosure:  v.Disclose(p),
	}
}

// Manifest returns the view written out.
func (v *View) Manifest() *manifest.Manifest {
	pages := make([]*corpus.Page, 0, v.Objects)
	for p := range v.Corpus.Pages() {
		if v.Holds(p) {
			pages = append(pages, p)
		}
	}
	slices.SortFunc(pages, func(a, b *corpus.Page) int { return strings.Compare(a.Path, b.Path) })
	objects := make([]manifest.Object, len(pages))
	parallel.Do(len(pages), func(i int) { objects[i] = v.Object(pages[i]) })
	return &manifest.Manifest{Format: manifest.Format, ID: v.ID, Header: v.Header, Objects: objects}
}
