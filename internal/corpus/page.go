package corpus

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/internal/chunk"
	"github.com/cambium-retrieve/retrieve/internal/frontmatter"
	"github.com/cambium-retrieve/retrieve/internal/ident"
	"github.com/cambium-retrieve/retrieve/internal/policy"
	"github.com/cambium-retrieve/retrieve/internal/tree"
	"github.com/cambium-retrieve/retrieve/manifest"
)

// MaxPageBytes is the size past which a page is unsupported.
const MaxPageBytes = 64 << 20

// ErrChanged says that a page is no longer as it was observed.
var ErrChanged = errors.New("the page changed after it was observed")

// A Page is one file in scope.
type Page struct {
	Path   string
	ID     digest.Digest
	Hash   digest.Digest // zero if the file cannot be read
	Layout digest.Digest
	Spans  []manifest.Span
	Labels []string

	Class string
	Rule  string // empty if the page was refused before its rule could run
	Facts string // canonical JSON
	Own   policy.Verdict
	Names []Name
	Block Block

	stamp tree.Stamp
	// In a draft, it or its names are yet to be labelled. Shards do not keep this.
	unlabelled bool
}

// A Block is what a page's sources do to it. The zero Block does nothing.
type Block struct {
	Reason  string
	Outcome policy.Outcome
	Source  int // its place in Names
}

// Outcome returns the verdict of the page's own rule, as narrowed by its sources.
func (p *Page) Outcome() policy.Outcome {
	if p.Block.Reason != "" {
		return p.Block.Outcome
	}
	return p.Own.Outcome
}

// Eligible reports whether the page may be retrieved by those who may read it.
func (p *Page) Eligible() bool { return p.Outcome() == policy.Eligible }

// Read returns the page's bytes, or [ErrChanged] if they are not the observed ones.
func (p *Page) Read(t tree.Reader) ([]byte, error) {
	data, _, err := t.ReadFile(p.Path, MaxPageBytes)
	if err != nil && !errors.Is(err, fs.ErrNotExist) && refusalFor(err) == nil {
		return nil, err
	}
	if err != nil || digest.Of(data) != p.Hash {
		return nil, ErrChanged
	}
	return data, nil
}

// Chunks cuts the page's bytes. The result lines up with Spans.
func (p *Page) Chunks(data []byte) []chunk.Chunk {
	return chunk.Split(data, frontmatter.Body(p.Path, data))
}

func refusal(reason, format string, args ...any) *policy.Verdict {
	return &policy.Verdict{Outcome: policy.Unsupported, Reason: reason, Detail: fmt.Sprintf(format, args...)}
}

// refusalFor returns the verdict for a read error that is the page's own fault.
// Any other, such as a failing disk, must not look like a page's withdrawal.
func refusalFor(err error) *policy.Verdict {
	var tooLarge *tree.TooLargeError
	switch {
	case errors.As(err, &tooLarge):
		return refusal("page-too-large", "the file is %v; split it", tooLarge)
	case errors.Is(err, tree.ErrIrregular):
		return refusal("not-a-file", "it is %v; put the file itself here", tree.ErrIrregular)
	case errors.Is(err, fs.ErrPermission):
		return refusal("page-unreadable", "the file's permissions do not let this process read it")
	}
	return nil
}

// A reader makes pages from files.
type reader struct {
	policy *policy.Policy
	owner  owner
	asOf   string
}

// read returns the page for a file, or nil if that has gone. old, if not nil, is
// the page as it last was under the same policy and owner.
func (r *reader) read(ctx context.Context, from tree.Reader, f file, old *Page) (*Page, error) {
	p := &Page{Path: f.path, ID: ident.Object(r.policy.Corpus, f.path), stamp: f.stamp}
	if f.refusal != nil {
		p.Own = *f.refusal
		return p, nil
	}
	data, stamp, err := from.ReadFile(f.path, MaxPageBytes)
	if verdict := refusalFor(err); verdict != nil {
		p.Own = *verdict
		return p, nil
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, unreadable(err)
	}
	hash := digest.Of(data)
	if old != nil && old.Hash == hash {
		*p = *old
	} else {
		if err := r.owner.Load(ctx); err != nil {
			return nil, ownerFailed(err)
		}
		p.Hash = hash
		r.parse(p, data)
	}
	p.stamp = stamp
	return p, r.decide(ctx, p)
}

func (r *reader) parse(p *Page, data []byte) {
	if verdict := notText(data); verdict != nil {
		p.Own = *verdict
		return
	}
	source, err := r.owner.Facts(p.Path, data)
	if err != nil {
		p.Own = *refusal("frontmatter-invalid", "%s", strings.ToValidUTF8(err.Error(), "?"))
		return
	}
	reading := r.policy.Read(source)
	p.Class = reading.Class
	if reading.Refusal != nil {
		p.Own = *reading.Refusal
		return
	}
	p.Rule, p.Facts = reading.Rule, reading.Facts
	p.Names = r.names(p.Path, reading)

	chunks := p.Chunks(data)
	p.Spans = make([]manifest.Span, len(chunks))
	repeats := make(map[digest.Digest]int, 8)
	for i, c := range chunks {
		passage := digest.Of(data[c.Start:c.End])
		id := ident.Chunk(p.ID, passage, 0, c.Headings)
		if repeats[id]++; repeats[id] > 1 {
			id = ident.Chunk(p.ID, passage, repeats[id]-1, c.Headings)
		}
		p.Spans[i] = manifest.Span{ChunkID: id, Start: c.Start, End: c.End, Line: c.Line}
	}
	p.Layout = ident.Layout(p.Path, p.Hash, p.Spans)
}

func (r *reader) decide(ctx context.Context, p *Page) (err error) {
	if p.Rule != "" {
		p.Own, err = r.policy.Decide(ctx, p.Rule, p.Facts, r.asOf)
	}
	return err
}
