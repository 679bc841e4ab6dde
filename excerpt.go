package retrieve

import (
	"strings"
	"unicode/utf8"

	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/manifest"
)

// surroundingBytes is the most that an excerpt shows on each side.
const surroundingBytes = 240

// An Excerpt is a passage in its surroundings, as the page has them now. It never
// holds frontmatter.
type Excerpt struct {
	Before string
	// Text is the passage or, if that was edited, the chunk that most resembles it.
	Text  string
	After string
}

// excerpt returns nil if nothing in the page resembles the passage.
func excerpt(e *envelope.Envelope, j judgement) *Excerpt {
	span := manifest.Span{Start: j.at, End: j.at + len(e.Passage)}
	if j.at < 0 {
		if span = closest(e.Passage, j.page.Spans, j.file); span.End == 0 {
			return nil
		}
	}
	from, to := max(span.Start-surroundingBytes, j.page.Spans[0].Start), min(span.End+surroundingBytes, len(j.file))
	for from < span.Start && !utf8.RuneStart(j.file[from]) {
		from++
	}
	for to < len(j.file) && !utf8.RuneStart(j.file[to]) {
		to--
	}
	return &Excerpt{string(j.file[from:span.Start]), string(j.file[span.Start:span.End]), string(j.file[span.End:to])}
}

// closest returns the span that shares the greatest part of its words with passage.
func closest(passage string, spans []manifest.Span, file []byte) (best manifest.Span) {
	words := func(text string) map[string]bool {
		set := map[string]bool{}
		for word := range strings.FieldsSeq(text) {
			set[word] = true
		}
		return set
	}
	cited, most := words(passage), 0.0
	for _, span := range spans {
		present, shared := words(string(file[span.Start:span.End])), 0
		for word := range present {
			if cited[word] {
				shared++
			}
		}
		if part := float64(shared) / float64(len(cited)+len(present)); part > most {
			best, most = span, part
		}
	}
	return best
}
