package envelope

import (
	"errors"
	"net/url"

	"github.com/cambium-retrieve/retrieve/digest"
)

// A Target is a citation as the target of a W3C Web Annotation.
type Target struct {
	Type   string `json:"type"`   // SpecificResource
	Source string `json:"source"` // the path, as a URL relative to the workspace
	// Selectors pick the same text in three ways.
	Selectors []Selector `json:"selector"`
}

// A Selector is a TextQuoteSelector, which has Exact; a DataPositionSelector,
// whose range is in bytes; or a TextPositionSelector, whose range is in code
// points. The last also has UTF16, which is no part of the W3C's model.
type Selector struct {
	Type  string `json:"type"`
	Exact string `json:"exact,omitempty"`
	*Range
	UTF16 *Range `json:"utf16,omitempty"`
}

// Target returns the selectors of the passage. Counting characters takes the
// cited file, as stored: a byte order mark and each CR count as one.
func (e *Envelope) Target(file []byte) (*Target, error) {
	span := Range{e.Span.Start, e.Span.End}
	if digest.Of(file) != e.ContentHash || !e.LiesIn(file) {
		return nil, errors.New("this is not the file that the envelope cites")
	}
	o := offsets(string(file[:span.End]), span)
	return &Target{Type: "SpecificResource", Source: (&url.URL{Path: e.Path}).String(), Selectors: []Selector{
		{Type: "TextQuoteSelector", Exact: e.Passage},
		{Type: "TextPositionSelector", Range: &o.CodePoints, UTF16: &o.UTF16},
		{Type: "DataPositionSelector", Range: &o.Bytes},
	}}, nil
}

// LiesIn reports whether file has the passage at its span.
func (e *Envelope) LiesIn(file []byte) bool {
	s := e.Span
	return 0 <= s.Start && s.Start <= s.End && s.End <= len(file) && string(file[s.Start:s.End]) == e.Passage
}
