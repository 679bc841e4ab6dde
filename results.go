package retrieve

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/cambium-retrieve/retrieve/envelope"
)

// Results are the passages that a search found, best first. The snapshot status
// is there even when they are not.
type Results struct {
	Currency
	Passages []envelope.Envelope `json:"results"`
}

var lineBreak = regexp.MustCompile("\r\n|[\n\r\v\f\u0085\u2028\u2029]")

// Context renders the passages for a prompt, numbered from 1 so that a model can
// cite [n] for Passages[n-1]. Every line of a passage is quoted, so that no page
// can pass itself off as another entry.
func (r Results) Context() string {
	var b strings.Builder
	for i, e := range r.Passages {
		if i > 0 {
			b.WriteString("\n")
		}
		path := e.Path
		if strings.ContainsFunc(path, func(c rune) bool { return !strconv.IsGraphic(c) }) {
			path = strconv.QuoteToGraphic(path)
		}
		fmt.Fprintf(&b, "[%d] %s:%d\n", i+1, path, e.Span.Line)
		for _, line := range lineBreak.Split(e.Passage, -1) {
			b.WriteString(strings.TrimRight("> "+line, " ") + "\n")
		}
	}
	return b.String()
}
