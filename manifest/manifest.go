// Package manifest is the eligible consumer manifest: the pages that one
// principal may retrieve, down to their byte spans. SPEC.md defines the format.
//
// A manifest is a function of the corpus, the policy and the principal's
// rights. It holds no time and no location, so equal inputs give equal bytes.
// It is not signed: trust one as far as you trust the channel that brought it.
package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/internal/canon"
	"github.com/cambium-retrieve/retrieve/internal/ident"
)

// Format is the version of the format that this package reads and writes.
const Format = "cambium-manifest/v1"

// ErrMalformed is wrapped by every error from [Decode].
var ErrMalformed = errors.New("malformed manifest")

// A Manifest lists what one principal may retrieve.
type Manifest struct {
	Format string        `json:"format"`
	ID     digest.Digest `json:"manifest_id"`
	Header
	Objects []Object `json:"objects"` // in byte order of their paths
}

// An Object is one eligible page.
type Object struct {
	ID          digest.Digest `json:"object_id"`
	Path        string        `json:"path"`
	ContentHash digest.Digest `json:"content_hash"` // of the whole file as stored
	Spans       []Span        `json:"spans"`
	Disclosure
}

// A Span locates one chunk: bytes Start up to End of the file as stored.
type Span struct {
	ChunkID digest.Digest `json:"chunk_id"`
	End     int           `json:"end"`
	Line    int           `json:"line"` // where Start falls, from 1
	Start   int           `json:"start"`
}

// Disclosure is what the principal may learn about a page beyond its text.
// What is withheld is simply absent.
type Disclosure struct {
	Eligibility *Eligibility `json:"eligibility,omitzero"`
	Sources     []string     `json:"sources,omitempty"`
	Claims      []string     `json:"claims,omitempty"`
}

// Eligibility says why the policy admits a page.
type Eligibility struct {
	Reason string `json:"reason"`
	Rule   string `json:"rule"`
	// Facts are those that the rule can read. Each is a string, a boolean, a
	// whole number or a list of strings.
	Facts map[string]any `json:"facts"`
}

// New returns the manifest of objects, which it sorts in place.
func New(header Header, objects []Object) *Manifest {
	slices.SortFunc(objects, func(a, b Object) int { return strings.Compare(a.Path, b.Path) })
	var groups [ident.Groups]canon.List
	for _, o := range objects {
		group := &groups[ident.Group(o.ID)]
		*group = group.Digest(ident.Entry(ident.Layout(o.Path, o.ContentHash, o.Spans), canon.Digest(o.Disclosure)))
	}
	return &Manifest{Format: Format, ID: ident.Manifest(header, tree(&groups)), Header: header, Objects: objects}
}

func tree(groups *[ident.Groups]canon.List) *ident.Tree {
	var t ident.Tree
	for i, items := range groups {
		t.Set(i, items)
	}
	return &t
}

// Encode returns the manifest as canonical JSON.
func (m *Manifest) Encode() ([]byte, error) {
	var b bytes.Buffer
	_, err := m.WriteTo(&b)
	return b.Bytes(), err
}

// WriteTo writes the manifest as canonical JSON, without holding all of that.
func (m *Manifest) WriteTo(w io.Writer) (int64, error) {
	bare := *m
	bare.Objects = nil
	return canon.WriteWith(w, &bare, "objects", m.Objects)
}

// Decode reads a manifest and checks it.
func Decode(data []byte) (*Manifest, error) {
	m := new(Manifest)
	if err := canon.Decode(data, Format, m); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	if err := m.Check(); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	return m, nil
}

// Check recomputes every identity that follows from the manifest alone.
func (m *Manifest) Check() error {
	if err := m.Header.Check(); err != nil {
		return err
	}
	var files [ident.Groups]canon.List
	for i, o := range m.Objects {
		if i > 0 && m.Objects[i-1].Path >= o.Path {
			return fmt.Errorf("object %q is repeated or out of order", o.Path)
		}
		if err := o.Check(m.Corpus); err != nil {
			return err
		}
		group := &files[ident.Group(o.ID)]
		*group = group.Text(o.Path).Digest(o.ContentHash)
	}
	if ident.Snapshot(tree(&files)) != m.SnapshotID {
		return errors.New("snapshot_id is not that of the objects")
	}
	if New(m.Header, m.Objects).ID != m.ID {
		return errors.New("manifest_id is not that of the header and objects")
	}
	return nil
}

// Check reports whether o is a well-formed object of corpus.
func (o *Object) Check(corpus string) error {
	if !fs.ValidPath(o.Path) || o.Path == "." {
		return fmt.Errorf("path %q does not stay inside the workspace", o.Path)
	}
	if o.ID != ident.Object(corpus, o.Path) {
		return fmt.Errorf("object_id is not that of %q", o.Path)
	}
	end := 0
	for _, s := range o.Spans {
		if s.Start < end || s.End <= s.Start || s.Line < 1 {
			return fmt.Errorf("a span of %q is empty, overlapping or out of order", o.Path)
		}
		end = s.End
	}
	return nil
}
