package journal

import (
	"fmt"
	"maps"
	"slices"

	"github.com/cambium-retrieve/retrieve/feed"
	"github.com/cambium-retrieve/retrieve/internal/ident"
	"github.com/cambium-retrieve/retrieve/internal/problem"
	"github.com/cambium-retrieve/retrieve/internal/store"
	"github.com/cambium-retrieve/retrieve/internal/view"
	"github.com/cambium-retrieve/retrieve/manifest"
)

// Feed returns the net change from watermark since to v, which was issued at
// this position. readable says which paths the principal may read now, whether
// or not a page is there.
func (j *Journal) Feed(v *view.View, at Position, since int, readable func(paths []string) ([]bool, error)) (*feed.Feed, error) {
	if since < 0 || since > at.Watermark {
		return nil, &problem.Input{
			Problem: fmt.Sprintf("this stream is at watermark %d, so there is no feed since %d", at.Watermark, since),
			Remedy:  "if the watermark came from another stream, start again from 0",
		}
	}
	f := &feed.Feed{
		Format: feed.Format, Stream: j.stream, Since: since, Watermark: at.Watermark,
		To: v.ID, Link: at.Link, Header: v.Header, Events: []feed.Event{},
	}
	var gone []string
	err := j.transact(j.db.View, func(tx *store.Tx) error {
		var before ident.Tree
		if from, ok := rewind(tx, principalKey(v), since, &before); ok {
			f.From, f.Previous = &from.ManifestID, &from.Link
			was := manifest.Header{Governance: from.Governance, Chunker: from.Chunker, Embedder: from.Embedder}
			if scope := scopeBetween(&was, &v.Header); scope != "" {
				f.Events = append(f.Events, feed.Event{Kind: feed.Reindex, Scope: scope})
			}
		} else if since > 0 {
			f.Events = append(f.Events, feed.Event{Kind: feed.Reindex, Scope: feed.Everything})
		}
		for group, was := range before {
			if was != v.Group(group) {
				held := entries(tx, was)
				f.Events = appendArrivals(f.Events, v, group, held)
				gone = slices.AppendSeq(gone, maps.Keys(held))
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}

	reads, err := readable(gone)
	if err != nil {
		return nil, err
	}
	for i, path := range gone {
		e := feed.Event{Kind: feed.Invalidate, ObjectID: ident.Object(v.Corpus.Name, path)}
		if !reads[i] {
			e.Kind = feed.Revoke // whatever else became of it is no longer theirs to know
		} else if v.Corpus.Page(path) == nil {
			e.Kind = feed.Remove
		}
		f.Events = append(f.Events, e)
	}
	slices.SortFunc(f.Events, feed.Event.Compare)
	return f, nil
}

// rewind sets t to a principal's groups at a watermark, if that is still kept.
func rewind(tx *store.Tx, key string, watermark int, t *ident.Tree) (from mark, ok bool) {
	if !tx.GetJSON(marks, key+store.Key(watermark), &from) {
		return from, false
	}
	h := readHead(tx, key)
	setGroups(t, h.Groups)
	for n := h.Watermark; n > watermark; n-- {
		var m mark
		if !tx.GetJSON(marks, key+store.Key(n), &m) {
			tx.Damaged("a watermark is missing")
		}
		setGroups(t, m.Undo)
	}
	return from, true
}

// appendArrivals appends a group's adds and replaces, and deletes from held the
// paths that remain.
func appendArrivals(events []feed.Event, v *view.View, group int, held map[string][entryBytes]byte) []feed.Event {
	for path, entry := range v.Entries(group) {
		was, had := held[path]
		delete(held, path)
		if had && was == [entryBytes]byte(entry[:]) {
			continue
		}
		object := v.Object(v.Corpus.Page(path))
		e := feed.Event{Kind: feed.Add, ObjectID: object.ID, Object: &object}
		if had {
			e.Kind = feed.Replace
		}
		events = append(events, e)
	}
	return events
}

// scopeBetween returns the scope of the reindex between two headers, or "".
func scopeBetween(from, to *manifest.Header) feed.Scope {
	switch {
	case from.Chunker != to.Chunker || from.Embedder != to.Embedder:
		return feed.Content
	case from.Governance != to.Governance:
		return feed.Governance
	}
	return ""
}
