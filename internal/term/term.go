// Package term keeps users' text from acting on a terminal.
package term

import (
	"strconv"
	"strings"
	"unicode"
)

// Line returns s with every control character spelt out, so that it can neither
// move the cursor, reorder the text around it, nor start a line of its own.
func Line(s string) string {
	var b strings.Builder
	for _, c := range s {
		if c != '\t' && unicode.In(c, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(c), "'"))
		} else {
			b.WriteRune(c)
		}
	}
	return b.String()
}

// Block is [Line] for each line of s, each after a prefix and ending in a newline.
func Block(prefix, s string) string {
	var b strings.Builder
	for line := range strings.SplitSeq(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(s), "\n") {
		b.WriteString(strings.TrimRight(prefix+Line(line), " \t") + "\n")
	}
	return b.String()
}
