// Package ident holds the formulas of SPEC.md's identities, so that the code
// which issues an identity and the code which checks it cannot drift apart.
package ident

import (
	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/internal/canon"
)

// Groups is the number of groups into which objects fall, by the first byte of
// their IDs. A digest over many objects is a digest of their groups' digests,
// so a change to one object costs one group.
const Groups = 256

// Group returns the group of the object with this ID.
func Group(object digest.Digest) int { return int(object[0]) }

func list(kind string, buf []byte) canon.List { return canon.List(buf[:0]).Text(kind) }

// Object names the page at path.
func Object(corpus, path string) digest.Digest {
	var buf [256]byte
	return list("object", buf[:]).Text(corpus).Text(path).Sum()
}

// Chunk names a passage by its page, bytes and headings, and not by its offset,
// so that it survives edits elsewhere. repeat counts the page's earlier chunks
// with the same bytes and headings.
func Chunk(object, passage digest.Digest, repeat int, headings []string) digest.Digest {
	var buf [384]byte
	l := list("chunk", buf[:]).Digest(object).Digest(passage).Int(repeat)
	for _, heading := range headings {
		l = l.Text(heading)
	}
	return l.Sum()
}

// A Span is a manifest's span, with the same fields.
type Span = struct {
	ChunkID digest.Digest `json:"chunk_id"`
	End     int           `json:"end"`
	Line    int           `json:"line"`
	Start   int           `json:"start"`
}

// Layout names a page's bytes and how they are cut: the part of a manifest's
// object that is the same for every principal.
func Layout[S ~Span](path string, content digest.Digest, spans []S) digest.Digest {
	var buf [1024]byte
	l := list("layout", buf[:]).Text(path).Digest(content)
	for _, span := range spans {
		s := Span(span)
		l = l.Digest(s.ChunkID).Int(s.Start).Int(s.End).Int(s.Line)
	}
	return l.Sum()
}

// Entry names a manifest's object: its layout and what is disclosed about it.
func Entry(layout, disclosure digest.Digest) digest.Digest {
	var buf [192]byte
	return list("entry", buf[:]).Digest(layout).Digest(disclosure).Sum()
}

// A Tree holds one digest for each group, and zero for an empty group.
type Tree [Groups]digest.Digest

// Set records the list of a group's items.
func (t *Tree) Set(group int, items canon.List) { t[group] = Leaf(items) }

// Leaf returns what a [Tree] holds for a group with these items.
func Leaf(items canon.List) digest.Digest {
	if len(items) == 0 {
		return digest.Digest{}
	}
	return items.Sum()
}

// Sum returns the digest of the strings in head followed by the groups' digests.
func (t *Tree) Sum(head ...string) digest.Digest {
	var buf [20 << 10]byte
	l := canon.List(buf[:0])
	for _, s := range head {
		l = l.Text(s)
	}
	for _, d := range t {
		if !d.IsZero() {
			l = l.Digest(d)
		}
	}
	return l.Sum()
}

// Manifest names a manifest by its header and its objects' entries.
func Manifest(header any, entries *Tree) digest.Digest {
	return entries.Sum("manifest", canon.Digest(header).String())
}

// Snapshot names a set of files. Each group lists path and content hash in turn.
func Snapshot(files *Tree) digest.Digest { return files.Sum("snapshot") }

// Link chains a stream's watermark to the one before it. At watermark 0 the
// link is the stream's own ID.
func Link(previous digest.Digest, watermark int, manifest digest.Digest) digest.Digest {
	return list("link", nil).Digest(previous).Int(watermark).Digest(manifest).Sum()
}
