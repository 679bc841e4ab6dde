package yamlfile

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// alternatives are the part of a path pattern in which a comma belongs.
var alternatives = regexp.MustCompile(`\{\S*?\}`)

// Item is [Node.Text] for an item of a [Node.List]. It refuses the slips that
// YAML takes for one value, which would match nothing: in a deny, that is a leak.
func (n Node) Item() string {
	value := n.Text()
	if value == "" {
		return ""
	}
	switch quoted := n.node.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0; {
	case strings.ContainsFunc(value, invisible):
		n.Fail(fmt.Sprintf("%q holds an invisible character", value), "type it again")
	case quoted:
	case separated(value) || n.wrapped(value):
		n.Fail(fmt.Sprintf("%q could be one value or several", value), "write a list as [a, b], or one value in quotes")
	case value[0] == '-':
		n.Fail(fmt.Sprintf("%q starts with a dash", value), "put a space after a list's dash, or the value in quotes")
	case strings.IndexAny(value, "“”„‘’‚«") == 0:
		n.Fail(fmt.Sprintf("%q starts with a typographic quote", value), `use straight quotes, as in "a"`)
	case strings.ContainsRune(value, '\u00a0'):
		n.Fail(fmt.Sprintf("%q holds a no-break space", value), "type a plain space, or put the value in quotes")
	}
	return value
}

// invisible matches what comes along with pasted text. Joiners are left out,
// since emoji and some scripts need them.
func invisible(r rune) bool {
	return r > unicode.MaxASCII && (r == '\u200b' || r == '\u2060' || r == '\ufeff' || unicode.Is(unicode.Bidi_Control, r))
}

func separated(value string) bool {
	const separators = ",;，、"
	return strings.ContainsAny(value, separators) && strings.ContainsAny(alternatives.ReplaceAllString(value, ""), separators)
}

// wrapped reports whether YAML made n's value by joining lines, as it does with
// a list that lacks its dashes.
func (n Node) wrapped(value string) bool {
	if !strings.ContainsAny(value, " \n") {
		return false
	}
	const maxTyped = 4 << 10 // a program wrote a longer line, and to search it for each item would be quadratic
	lines := n.doc.lines()
	if n.node.Line > len(lines) {
		return true
	}
	line := lines[n.node.Line-1]
	return len(line) <= maxTyped && !bytes.Contains(line, []byte(value))
}
