package corpus

import (
	"slices"

	"github.com/cambium-retrieve/retrieve/host"
	"github.com/cambium-retrieve/retrieve/internal/policy"
)

// The reasons of a [Block].
const (
	SourceMissing     = "source-missing"
	SourceCycle       = "source-cycle"
	SourceUnsupported = "source-unsupported"
	SourceIneligible  = "source-ineligible"
)

// A node is a page in the graph of dependencies.
type node struct {
	page       *Page // the page as it was; never written
	shard, at  int
	names      []Name
	block      Block
	waiting    int // sources not yet settled
	dependants []int
}

func (n *node) outcome() policy.Outcome {
	if n.block.Reason != "" {
		return n.block.Outcome
	}
	return n.page.Own.Outcome
}

// link resolves every name and spreads exclusion from sources to the pages that
// depend on them.
func (d *draft) link() {
	var nodes []node
	dir := directory{paths: map[string]int{}, byStem: map[string]string{}, outsiders: d.outsiders, target: d.target}
	for _, name := range d.outsiders.paths {
		dir.addStem(name)
	}
	for shard := range d.pages {
		pages := d.view(shard)
		for at := range pages {
			dir.add(pages[at].Path, len(nodes))
			nodes = append(nodes, node{page: &pages[at], shard: shard, at: at})
		}
	}

	var ready []int
	for i := range nodes {
		n := &nodes[i]
		n.names = slices.Clone(n.page.Names)
		for j := range n.names {
			name := &n.names[j]
			if name.Kind != Opaque {
				name.Path, name.Kind = dir.resolve(n.page.Path, name.Text)
			}
			if name.Kind == Found && d.depends(name) {
				source := &nodes[dir.paths[name.Path]]
				source.dependants = append(source.dependants, i)
				n.waiting++
			}
		}
		if n.waiting == 0 {
			ready = append(ready, i)
		}
	}

	// Settle sources before their dependants. What never gets ready lies on a
	// cycle, or behind one.
	for ; len(ready) > 0; ready = ready[1:] {
		n := &nodes[ready[0]]
		n.block = d.block(n, nodes, &dir)
		for _, i := range n.dependants {
			if nodes[i].waiting--; nodes[i].waiting == 0 {
				ready = append(ready, i)
			}
		}
	}
	for i := range nodes {
		n := &nodes[i]
		if n.waiting > 0 {
			n.block = d.block(n, nodes, &dir)
		}
		sameTarget := func(a, b Name) bool { return a.Kind == b.Kind && a.Path == b.Path }
		if n.block != n.page.Block || !slices.EqualFunc(n.names, n.page.Names, sameTarget) {
			p := &d.edit(n.shard)[n.at]
			p.Names, p.Block, p.unlabelled = n.names, n.block, true
		}
	}
}

func (r *reader) depends(name *Name) bool {
	return name.Field == host.Sources && r.policy.SourcesDepend || name.Field == host.Claims && r.policy.ClaimsDepend
}

// block returns the worst that n's sources do to it, if that is worse than its
// own verdict.
func (d *draft) block(n *node, nodes []node, dir *directory) Block {
	var worst Block
	limit := n.page.Own.Outcome
	for i := range n.names {
		name := &n.names[i]
		if !d.depends(name) {
			continue
		}
		b := Block{Outcome: policy.Unsupported, Source: i}
		switch source := &nodes[dir.paths[name.Path]]; {
		case name.Kind != Found:
			b.Reason = SourceMissing
		case source.waiting > 0:
			b.Reason = SourceCycle
		case source.outcome() == policy.Unsupported:
			b.Reason = SourceUnsupported
		case source.outcome() != policy.Eligible:
			b.Reason, b.Outcome = SourceIneligible, policy.Ineligible
		default:
			continue
		}
		if b.Outcome < limit {
			worst, limit = b, b.Outcome
		}
	}
	return worst
}
