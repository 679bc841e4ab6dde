package envelope

import (
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// A Match says how a quotation compares with a passage.
type Match string

// The matches, from the closest.
const (
	Exact           Match = "exact"               // byte for byte
	SpacingDiffers  Match = "white-space-differs" // in line breaks, or the number or kind of spaces
	QuotesDiffer    Match = "quotes-differ"       // in curly against straight quotes and apostrophes
	BothDiffer      Match = "white-space-and-quotes-differ"
	NotInThePassage Match = "absent"
)

// A Quotation is where some quoted words lie. All but Match is zero if they are
// [NotInThePassage].
type Quotation struct {
	Match Match  `json:"match"`
	Text  string `json:"text,omitempty"` // as the passage has it
	// Span is in bytes of the file as stored.
	Span Range `json:"span,omitzero"`
	// InPassage counts from the start of [Envelope.Passage].
	InPassage Offsets `json:"in_passage,omitzero"`
}

// A Range runs from Start up to End.
type Range struct {
	Start int `json:"start"`
	End   int `json:"end"`
}

// Offsets are one range of text, as each language indexes a string.
type Offsets struct {
	Bytes      Range `json:"bytes"`       // Go and Rust
	CodePoints Range `json:"code_points"` // Python
	UTF16      Range `json:"utf16"`       // JavaScript, Java and C#
}

func offsets(text string, r Range) Offsets {
	o := Offsets{Bytes: r}
	for i, c := range text[:r.End] {
		o.CodePoints.End++
		o.UTF16.End += utf16.RuneLen(c)
		if i < r.Start {
			o.CodePoints.Start, o.UTF16.Start = o.CodePoints.End, o.UTF16.End
		}
	}
	return o
}

// Quote finds an answer's quotation in the passage: the first place where it
// matches most closely. Any run of characters counts, even part of a word, and a
// blank quotation is never found. It does not check the signature.
func (e *Envelope) Quote(quotation string) Quotation {
	if strings.TrimSpace(quotation) == "" || !utf8.ValidString(quotation) {
		return Quotation{Match: NotInThePassage}
	}
	for _, l := range leniencies {
		want := quotation
		if l.spacing {
			want = strings.TrimSpace(want)
		}
		want, _ = l.fold(want)
		passage, origins := l.fold(e.Passage)
		if at := strings.Index(passage, want); at >= 0 {
			r := Range{origins[at], origins[at+len(want)]}
			return Quotation{l.match, e.Passage[r.Start:r.End], Range{e.Span.Start + r.Start, e.Span.Start + r.End}, offsets(e.Passage, r)}
		}
	}
	return Quotation{Match: NotInThePassage}
}

// A leniency is what a comparison overlooks.
type leniency struct {
	match           Match
	spacing, quotes bool
}

var leniencies = []leniency{{Exact, false, false}, {SpacingDiffers, true, false}, {QuotesDiffer, false, true}, {BothDiffer, true, true}}

// fold returns s with what is overlooked made uniform, and the offset in s of
// each byte of the result and of its end.
func (l leniency) fold(s string) (string, []int) {
	folded, origins := make([]byte, 0, len(s)), make([]int, 0, len(s)+1)
	for i, c := range s {
		switch {
		case l.spacing && unicode.IsSpace(c):
			if len(folded) > 0 && folded[len(folded)-1] == ' ' {
				continue
			}
			c = ' '
		case l.quotes && strings.ContainsRune("‘’‚‛‹›", c):
			c = '\''
		case l.quotes && strings.ContainsRune("“”„‟«»", c):
			c = '"'
		}
		for folded = utf8.AppendRune(folded, c); len(origins) < len(folded); {
			origins = append(origins, i)
		}
	}
	return string(folded), append(origins, len(s))
}
