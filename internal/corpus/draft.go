package corpus

import (
	"context"
	"slices"
	"sync"

	"github.com/cambium-retrieve/retrieve/internal/ident"
	"github.com/cambium-retrieve/retrieve/internal/parallel"
	"github.com/cambium-retrieve/retrieve/internal/tree"
)

const maxChangedHints = 8

// A draft is a corpus being made from the one before. It copies a shard's pages
// only when one of them must change.
type draft struct {
	reader
	tree      tree.Tree
	old       *Corpus
	outsiders outsiders
	pages     [ident.Groups][]Page
	edited    [ident.Groups]bool

	mu      sync.Mutex
	relink  bool // the graph of names or outcomes may have changed
	changed []string
}

func (d *draft) view(shard int) []Page {
	if d.edited[shard] {
		return d.pages[shard]
	}
	return d.old.Shards[shard].Pages()
}

func (d *draft) edit(shard int) []Page {
	if !d.edited[shard] {
		d.pages[shard], d.edited[shard] = slices.Clone(d.view(shard)), true
	}
	return d.pages[shard]
}

// update returns the corpus with this root that the listing leads to: read,
// decide, link, label, and seal, each only where its input changed.
func (d *draft) update(ctx context.Context, root Root, l *listing, label Labeller) (*Corpus, error) {
	if root.Basis.AsOf != d.old.Basis.AsOf {
		if err := parallel.Try(ctx, ident.Groups, func(shard int) error { return d.decideAgain(ctx, shard) }); err != nil {
			return nil, err
		}
	}
	if err := d.refresh(ctx, l); err != nil {
		return nil, err
	}
	if (d.relink || root.Basis.Outsiders != d.old.Basis.Outsiders) && d.hasNames() {
		d.link()
	}
	if root.Basis.Labels != d.old.Basis.Labels {
		parallel.Do(ident.Groups, func(shard int) {
			for i := range d.edit(shard) {
				d.pages[shard][i].unlabelled = true
			}
		})
	}
	if err := d.label(ctx, label); err != nil {
		return nil, err
	}

	c := &Corpus{Root: root, Shards: d.old.Shards, Changed: d.changed}
	parallel.Do(ident.Groups, func(shard int) {
		if d.edited[shard] {
			if s := newShard(d.pages[shard]); s.Key != c.Shards[shard].Key {
				c.Shards[shard] = s
			}
		}
	})
	c.inheritLabels(d.old)
	return c, nil
}

func (d *draft) decideAgain(ctx context.Context, shard int) error {
	pages := d.view(shard)
	for i := range pages {
		p := pages[i]
		if err := d.decide(ctx, &p); err != nil {
			return err
		}
		if p.Own != pages[i].Own {
			d.carry(&pages[i], &p)
			d.edit(shard)[i] = p
		}
	}
	return nil
}

// carry notes that the page was became p; either may be nil. If the change
// cannot affect the graph, p keeps its place in it.
func (d *draft) carry(was, p *Page) {
	if was == nil && p == nil {
		return
	}
	sameText := func(a, b Name) bool { return a.Field == b.Field && a.Text == b.Text }
	linked := was != nil && p != nil && was.Own.Outcome == p.Own.Outcome && slices.EqualFunc(was.Names, p.Names, sameText)
	if linked {
		p.Names, p.Block = was.Names, was.Block
		if p.Hash == was.Hash {
			return
		}
	}
	if p == nil {
		p = was
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.relink = d.relink || !linked
	if len(d.changed) < maxChangedHints {
		d.changed = append(d.changed, p.Path)
	}
}

func (d *draft) hasNames() bool {
	for shard, s := range d.old.Shards {
		if s.named > 0 || slices.ContainsFunc(d.pages[shard], func(p Page) bool { return len(p.Names) > 0 }) {
			return true
		}
	}
	return false
}

// label asks the Host about every unlabelled page, and all that it names.
func (d *draft) label(ctx context.Context, label Labeller) error {
	return parallel.Try(ctx, ident.Groups, func(shard int) error {
		pages := d.pages[shard]
		var paths []string
		var into []*[]string
		for i := range pages {
			p := &pages[i]
			if !p.unlabelled {
				continue
			}
			paths, into = append(paths, p.Path), append(into, &p.Labels)
			p.Names = slices.Clone(p.Names) // the old corpus shares them
			for j := range p.Names {
				name := &p.Names[j]
				if name.Labels = nil; name.Path != "" {
					paths, into = append(paths, name.Path), append(into, &name.Labels)
				}
			}
		}
		if len(paths) == 0 {
			return nil
		}
		labels, err := label(ctx, paths)
		for i := range labels {
			*into[i] = labels[i]
		}
		return err
	})
}
