package yamlfile

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/cambium-retrieve/retrieve/internal/text"
)

var (
	errorPrefix = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)
	// The library counts lines from 0 in these messages, and from 1 in the rest.
	countsFromZero = regexp.MustCompile(`^did not find expected (?:<|key|node content|',' or|'-' indicator)`)
	unknownAnchor  = regexp.MustCompile(`^unknown anchor '(.*)' referenced`)
	leadingZero    = regexp.MustCompile(`^[-+]?0\d+$`)
)

// Cause returns the line and the cause of the YAML library's error about data.
func Cause(data []byte, err error) (line int, cause string) {
	if at := errorPrefix.FindStringSubmatch(err.Error()); at != nil {
		line, _ = strconv.Atoi(at[1])
	}
	cause = errorPrefix.ReplaceAllString(err.Error(), "")
	switch anchor := unknownAnchor.FindStringSubmatch(cause); {
	case countsFromZero.MatchString(cause):
		line++
	case anchor != nil:
		line = text.LineNumber(data, bytes.Index(data, []byte("*"+anchor[1])))
	case line == 0 && (strings.Contains(cause, "UTF-8") || strings.Contains(cause, "control characters")):
		line = text.LineNumber(data, bytes.IndexFunc(data, func(r rune) bool {
			return r == utf8.RuneError || unicode.IsControl(r) && !unicode.IsSpace(r)
		}))
	}
	line = max(line, 1)
	return line, cause + unseen(data, line)
}

// unseen names a likely cause that an editor does not show. The library may
// notice it a line late.
func unseen(data []byte, line int) string {
	for at, number := 0, 1; number <= line && at < len(data); number++ {
		end, next := text.Line(data, at)
		switch s := data[at:end]; {
		case number < line-1:
		case bytes.HasPrefix(bytes.TrimLeft(s, " "), []byte("\t")):
			return fmt.Sprintf(" (the line is indented with a tab: %.40q)", s)
		case bytes.ContainsRune(s, '\u00a0'):
			return fmt.Sprintf(" (there is a no-break space in %.40q)", s)
		}
		at = next
	}
	return ""
}

// Scalar returns a scalar node as nil, a bool, a number or else a string. A date
// stays as it was typed, and so does 010, which the library would read as octal.
func Scalar(n *yaml.Node) any {
	switch n.ShortTag() {
	case "!!null", "!!bool", "!!int", "!!float":
		var v any
		if n.Kind == yaml.ScalarNode && !leadingZero.MatchString(n.Value) && n.Decode(&v) == nil {
			return v
		}
	}
	return n.Value
}
