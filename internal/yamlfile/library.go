package yamlfile

import (
	"bytes"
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
	return max(line, 1), cause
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
