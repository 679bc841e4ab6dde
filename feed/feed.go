// Package feed is the change and invalidation feed: the net difference between
// two manifests issued to one principal. SPEC.md defines the format.
//
// A consumer keeps a manifest and its watermark, asks for the feed since that
// watermark, and calls [Feed.Apply]. Watermarks compare only within a stream;
// when the stream changes, start again from watermark 0.
package feed

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/internal/canon"
	"github.com/cambium-retrieve/retrieve/internal/ident"
	"github.com/cambium-retrieve/retrieve/manifest"
)

// Format is the version of the format that this package reads and writes.
const Format = "cambium-feed/v1"

var (
	// ErrMalformed is wrapped by every error from [Decode].
	ErrMalformed = errors.New("malformed feed")
	// ErrMismatch is wrapped by every error from [Feed.Apply].
	ErrMismatch = errors.New("the feed does not fit the manifest")
)

// A Feed leads from the manifest at watermark Since to the one at Watermark.
type Feed struct {
	Format    string        `json:"format"`
	Stream    digest.Digest `json:"stream"`
	Since     int           `json:"since"`
	Watermark int           `json:"watermark"`
	// From and Previous are nil when the feed starts from nothing: Since is 0,
	// or older than the journal keeps.
	From *digest.Digest `json:"from_manifest_id"`
	To   digest.Digest  `json:"to_manifest_id"`
	// Previous is the Link of every feed that ended at Since.
	Previous *digest.Digest  `json:"previous"`
	Link     digest.Digest   `json:"link"`
	Header   manifest.Header `json:"header"` // of the manifest To
	Events   []Event         `json:"events"` // in the order of [Event.Compare]
}

// An Event is the net change to one object, or a [Reindex].
type Event struct {
	Kind     Kind             `json:"kind"`
	ObjectID digest.Digest    `json:"object_id,omitzero"`
	Object   *manifest.Object `json:"object,omitzero"` // with Add and Replace
	Scope    Scope            `json:"scope,omitempty"` // with Reindex
}

// A Kind says what happened.
type Kind string

// The kinds of event, in the order in which a feed lists them.
const (
	Reindex    Kind = "reindex"    // what governs or derives every object changed
	Revoke     Kind = "revoke"     // no longer readable
	Remove     Kind = "remove"     // deleted, or out of scope
	Invalidate Kind = "invalidate" // readable, no longer eligible
	Add        Kind = "add"        // new, newly eligible or newly granted
	Replace    Kind = "replace"    // its bytes or its disclosed fields changed
)

var kinds = []Kind{Reindex, Revoke, Remove, Invalidate, Add, Replace}

// A Scope says how much a [Reindex] asks of a consumer.
type Scope string

// The scopes, each including the one before.
const (
	Governance Scope = "governance" // Standards, Profile or policy changed; index content stands
	Content    Scope = "content"    // the chunker or embedder changed; derive index content again
	Everything Scope = "everything" // the past is unknown; discard all, then take the adds
)

// Compare orders events by kind, so that removals come first, then by object.
func (e Event) Compare(other Event) int {
	if e.Kind != other.Kind {
		return cmp.Compare(slices.Index(kinds, e.Kind), slices.Index(kinds, other.Kind))
	}
	return e.ObjectID.Compare(other.ObjectID)
}

// Encode returns the feed as canonical JSON.
func (f *Feed) Encode() ([]byte, error) {
	var b bytes.Buffer
	_, err := f.WriteTo(&b)
	return b.Bytes(), err
}

// WriteTo writes the feed as canonical JSON, without holding all of that.
func (f *Feed) WriteTo(w io.Writer) (int64, error) {
	bare := *f
	bare.Events = nil
	return canon.WriteWith(w, &bare, "events", f.Events)
}

// Decode reads a feed and checks its shape. [Feed.Apply] checks the rest.
func Decode(data []byte) (*Feed, error) {
	f := new(Feed)
	if err := canon.Decode(data, Format, f); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	if err := f.check(); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	return f, nil
}

func (f *Feed) check() error {
	restarts := len(f.Events) > 0 && f.Events[0].Scope == Everything
	switch {
	case f.Since < 0 || f.Watermark < max(f.Since, 1):
		return errors.New("the watermark goes back")
	case (f.From == nil) != (f.Since == 0 || restarts) || (f.From == nil) != (f.Previous == nil):
		return errors.New("from_manifest_id and previous are null exactly when the feed starts from nothing")
	case !f.linked():
		return errors.New("link does not follow from previous")
	}
	seen := make(map[digest.Digest]bool, len(f.Events))
	for i, e := range f.Events {
		if seen[e.ObjectID] || i > 0 && f.Events[i-1].Compare(e) >= 0 {
			return fmt.Errorf("event %d is repeated or out of order", i)
		}
		seen[e.ObjectID] = true
		if !e.wellFormed() {
			return fmt.Errorf("event %d lacks the shape of a %q event", i, e.Kind)
		}
		if e.Object != nil {
			if err := e.Object.Check(f.Header.Corpus); err != nil {
				return fmt.Errorf("event %d: %w", i, err)
			}
		}
	}
	return f.Header.Check()
}

// linked checks the chain where the feed skips no watermark.
func (f *Feed) linked() bool {
	switch {
	case f.Watermark == 1 && f.Link != ident.Link(f.Stream, 1, f.To):
		return false
	case f.Previous == nil || f.Watermark > f.Since+1:
		return true
	case f.Watermark == f.Since:
		return f.Link == *f.Previous
	}
	return f.Link == ident.Link(*f.Previous, f.Watermark, f.To)
}

func (e Event) wellFormed() bool {
	switch e.Kind {
	case Reindex:
		return e.ObjectID.IsZero() && e.Object == nil && slices.Contains([]Scope{Governance, Content, Everything}, e.Scope)
	case Revoke, Remove, Invalidate:
		return !e.ObjectID.IsZero() && e.Object == nil && e.Scope == ""
	case Add, Replace:
		return e.Object != nil && e.Object.ID == e.ObjectID && e.Scope == ""
	}
	return false
}

// Apply returns the manifest to which the feed leads from the manifest from.
// A feed that starts from nothing ignores from, which may then be nil.
func (f *Feed) Apply(from *manifest.Manifest) (*manifest.Manifest, error) {
	objects := map[digest.Digest]manifest.Object{}
	if f.From != nil {
		if from == nil || from.ID != *f.From {
			return nil, fmt.Errorf("%w: it starts at %s", ErrMismatch, f.From)
		}
		for _, o := range from.Objects {
			objects[o.ID] = o
		}
	}
	for _, e := range f.Events {
		if e.Kind == Reindex {
			continue
		}
		if _, held := objects[e.ObjectID]; held == (e.Kind == Add) {
			return nil, fmt.Errorf("%w: cannot %s %s", ErrMismatch, e.Kind, e.ObjectID)
		}
		delete(objects, e.ObjectID)
		if e.Object != nil {
			objects[e.ObjectID] = *e.Object
		}
	}
	to := manifest.New(f.Header, slices.Collect(maps.Values(objects)))
	if to.ID != f.To {
		return nil, fmt.Errorf("%w: its events do not lead to %s", ErrMismatch, f.To)
	}
	if err := to.Check(); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrMismatch, err)
	}
	return to, nil
}
