package feed_test

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/feed"
	"github.com/cambium-retrieve/retrieve/internal/canon"
	"github.com/cambium-retrieve/retrieve/internal/ident"
	"github.com/cambium-retrieve/retrieve/manifest"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line can still choose another
	os.Exit(m.Run())
}

// pages holds the text of each path.
type pages map[string]string

func (p pages) object(path string) *manifest.Object {
	id, hash := ident.Object("handbook", path), digest.Of([]byte(p[path]))
	return &manifest.Object{ID: id, Path: path, ContentHash: hash, Spans: []manifest.Span{{ChunkID: ident.Chunk(id, hash, 0, nil), End: len(p[path]), Line: 1}}}
}

func (p pages) manifest() *manifest.Manifest {
	var objects []manifest.Object
	var groups [ident.Groups]canon.List
	var files ident.Tree
	for _, path := range slices.Sorted(maps.Keys(p)) {
		o := p.object(path)
		g := ident.Group(o.ID)
		objects, groups[g] = append(objects, *o), groups[g].Text(path).Digest(o.ContentHash)
		files.Set(g, groups[g])
	}
	return manifest.New(manifest.Header{Corpus: "handbook", Mode: manifest.Filtered, Principal: "alice", SnapshotID: ident.Snapshot(&files)}, objects)
}

// between returns the feed from before to after. gone says why a page left.
func between(before, after pages, gone func() feed.Kind) *feed.Feed {
	from, to, stream := before.manifest(), after.manifest(), digest.Of([]byte("stream"))
	previous := ident.Link(stream, 1, from.ID)
	f := &feed.Feed{
		Format: feed.Format, Stream: stream, Since: 1, Watermark: 2, From: &from.ID, To: to.ID,
		Previous: &previous, Link: ident.Link(previous, 2, to.ID), Header: to.Header,
	}
	for _, o := range from.Objects {
		if after[o.Path] == "" {
			f.Events = append(f.Events, feed.Event{Kind: gone(), ObjectID: o.ID})
		}
	}
	for _, o := range to.Objects {
		if before[o.Path] == "" {
			f.Events = append(f.Events, feed.Event{Kind: feed.Add, ObjectID: o.ID, Object: &o})
		} else if before[o.Path] != after[o.Path] {
			f.Events = append(f.Events, feed.Event{Kind: feed.Replace, ObjectID: o.ID, Object: &o})
		}
	}
	slices.SortFunc(f.Events, feed.Event.Compare)
	return f
}

func encoded(t *rapid.T, v interface{ Encode() ([]byte, error) }) []byte {
	data, err := v.Encode()
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// Spec: FEED-2, FEED-5.
func TestApplyGivesTheNextManifest(t *testing.T) {
	paths := rapid.Map(rapid.IntRange(0, 40), func(n int) string { return fmt.Sprintf("%d/é.md", n) })
	corpora := rapid.MapOfN(paths, rapid.SampledFrom([]string{"One.", "Two."}), 0, 30)
	removals := rapid.SampledFrom([]feed.Kind{feed.Revoke, feed.Remove, feed.Invalidate})
	rapid.Check(t, func(t *rapid.T) {
		before, after := pages(corpora.Draw(t, "before")), pages(corpora.Draw(t, "after"))
		f, err := feed.Decode(encoded(t, between(before, after, func() feed.Kind { return removals.Draw(t, "kind") })))
		if err != nil {
			t.Fatal(err)
		}
		from := before.manifest()
		to, err := f.Apply(from)
		if err != nil {
			t.Fatal(err)
		}
		if got, want := encoded(t, to), encoded(t, after.manifest()); !bytes.Equal(got, want) {
			t.Fatalf("got %s, want %s", got, want)
		}
		if !bytes.Equal(encoded(t, from), encoded(t, before.manifest())) {
			t.Fatal("Apply changed the manifest that it was given")
		}
		if len(f.Events) == 0 {
			return
		}
		if _, err := f.Apply(to); !errors.Is(err, feed.ErrMismatch) {
			t.Fatalf("applied twice: %v", err)
		}
		lost := rapid.IntRange(0, len(f.Events)-1).Draw(t, "lost")
		f.Events = slices.Delete(f.Events, lost, lost+1)
		if _, err := f.Apply(from); !errors.Is(err, feed.ErrMismatch) {
			t.Fatalf("with an event lost: %v", err)
		}
	})
}

// download returns a manifest, and the feed that follows it.
func download() (*manifest.Manifest, []byte) {
	before := pages{"leave.md": "Ask early.", "pay.md": "Monthly."}
	data, _ := between(before, pages{"leave.md": "Ask a week ahead."}, func() feed.Kind { return feed.Revoke }).Encode()
	return before.manifest(), data
}
