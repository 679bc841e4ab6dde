package lexical

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/cambium-retrieve/retrieve/adapter"
)

func (l *lexical) Inventory(ctx context.Context, selection adapter.Selection, visit func(adapter.Entry) error) (adapter.Summary, error) {
	s, err := l.snapshot(ctx)
	if err != nil {
		return adapter.Summary{}, err
	}
	defer s.release()
	for _, p := range s.parts {
		if err := ctx.Err(); err != nil {
			return adapter.Summary{}, err
		}
		// A panic in visit is the caller's own, so visit runs outside the guard.
		var entries []adapter.Entry
		if err := guard(func() (err error) { entries, err = p.entries(selection); return err }); err != nil {
			return adapter.Summary{}, err
		}
		for _, entry := range entries {
			if err := visit(entry); err != nil {
				return adapter.Summary{}, err
			}
		}
	}
	return s.Summary, nil
}

func (p part) entries(selection adapter.Selection) ([]adapter.Entry, error) {
	chunks, err := p.selected(selection)
	if err != nil || chunks.IsEmpty() {
		return nil, err
	}
	verify := p.verifyOnce
	if selection.All {
		verify = p.verify
	}
	if err := verify(); err != nil {
		return nil, err
	}
	table, err := p.labelTable()
	if err != nil {
		return nil, err
	}
	entries := make([]adapter.Entry, chunks.GetCardinality())
	byChunk, read := make([]*adapter.Entry, p.Count()), p.reader()
	for i, chunk := range chunks.ToArray() {
		fields, err := read(chunk)
		if err != nil {
			return nil, err
		}
		entries[i] = adapter.Entry{ID: fields.id, Object: fields.object}
		byChunk[chunk] = &entries[i]
	}
	for _, l := range table {
		for _, chunk := range l.chunks {
			if entry := byChunk[chunk]; entry != nil {
				entry.Labels = append(entry.Labels, l.label)
			}
		}
	}
	return entries, nil
}

// selected returns the live chunks of a selection.
func (p part) selected(selection adapter.Selection) (*roaring.Bitmap, error) {
	if selection.All {
		return roaring.Flip(p.deleted, 0, p.Count()), nil
	}
	chunks := roaring.New()
	if len(selection.Objects) == 0 {
		return chunks, nil
	}
	objects, err := p.field(objectField)
	for i := 0; err == nil && i < len(selection.Objects); i++ {
		err = objects.each(selection.Objects[i][:], func(chunk uint32, _ uint64) { chunks.Add(chunk) })
	}
	if err != nil {
		return nil, damaged("%s: %v", p.file.Name, err)
	}
	chunks.AndNot(p.deleted)
	return chunks, nil
}
