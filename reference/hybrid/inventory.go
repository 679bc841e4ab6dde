package hybrid

import (
	"context"
	"fmt"
	"slices"

	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/digest"
)

// disputed is added to the labels of a chunk that the legs do not hold alike. No
// manifest expects it, so the sync puts the chunk again or deletes it, in both.
const disputed = "cambium-hybrid: the legs disagree"

// Inventory lists what either leg holds.
func (p *pair) Inventory(ctx context.Context, selection adapter.Selection, visit func(adapter.Entry) error) (adapter.Summary, error) {
	visited := 0
	report := func(entry adapter.Entry, agreed bool) error {
		if !agreed {
			entry.Labels = append(slices.Clip(entry.Labels), disputed)
		}
		visited++
		return visit(entry)
	}

	unmatched := map[digest.Digest]adapter.Entry{}
	a, err := p[0].Inventory(ctx, selection, func(entry adapter.Entry) error {
		if _, twice := unmatched[entry.ID]; twice || entry.ID.IsZero() {
			return report(entry, false)
		}
		entry.Labels = slices.Sorted(slices.Values(entry.Labels))
		unmatched[entry.ID] = entry
		return nil
	})
	if err != nil {
		return adapter.Summary{}, err
	}
	b, err := p[1].Inventory(ctx, selection, func(entry adapter.Entry) error {
		twin, ok := unmatched[entry.ID]
		delete(unmatched, entry.ID)
		return report(entry, ok && twin.Object == entry.Object && slices.Equal(twin.Labels, slices.Sorted(slices.Values(entry.Labels))))
	})
	if err != nil {
		return adapter.Summary{}, err
	}
	if a.Index != b.Index {
		return adapter.Summary{}, fmt.Errorf("%w: its two legs hold different builds", adapter.ErrDamaged)
	}
	for _, entry := range unmatched {
		if err := report(entry, false); err != nil {
			return adapter.Summary{}, err
		}
	}

	summary := adapter.Summary{Stamp: joint(a.Stamp, b.Stamp), Total: a.Total}
	switch {
	case selection.All:
		summary.Total = visited
	case a.Total != b.Total:
		// No one count is true. This is neither leg's, so the one that is right
		// cannot vouch for the other, and a full read-back follows.
		summary.Total = max(a.Total, b.Total) + 1
	}
	return summary, nil
}
