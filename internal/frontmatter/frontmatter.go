// Package frontmatter finds and reads the block of fields that opens a page.
//
// It knows YAML between --- lines (closed by ... too), TOML between +++ lines,
// gray-matter's ---yaml, ---toml and ---json, and Hugo's bare JSON object at the
// top of a Markdown file. What starts like frontmatter and cannot be read is an
// error, so that a draft never passes for a page with no fields.
package frontmatter

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"

	"github.com/cambium-retrieve/retrieve/internal/problem"
	"github.com/cambium-retrieve/retrieve/internal/text"
	"github.com/cambium-retrieve/retrieve/internal/yamlfile"
)

// The limits on a block, which docs/policy.md states.
const (
	maxBytes     = 1 << 20
	maxTOMLBytes = 64 << 10 // the TOML library's check for repeated keys is quadratic
	maxDepth     = 64
	maxAliased   = 10_000 // values reached through YAML aliases
)

var (
	errDepth   = fmt.Errorf("it nests deeper than the limit of %d levels", maxDepth)
	errAliases = fmt.Errorf("its aliases expand past the limit of %d values", maxAliased)
	errShape   = errors.New("it is not a set of keys and values")
)

// Parse returns a page's fields, which are empty if it has no frontmatter.
// An error is a [*problem.Input].
func Parse(path string, page []byte) (Fields, error) {
	b := locate(path, page)
	if b.language == "" {
		return Fields{strays: b.strays(page)}, nil
	}
	fail := func(line int, what, remedy string) (Fields, error) {
		return Fields{}, &problem.Input{File: path, Line: line, Problem: "the frontmatter " + what, Remedy: remedy}
	}
	l, known := languages[b.language]
	if !known {
		return fail(text.LineNumber(page, b.opening), fmt.Sprintf("is in %.20q, which cannot be read", b.language), "write it in YAML, TOML or JSON")
	}
	if !b.closed {
		return fail(text.LineNumber(page, b.opening), "is never closed", "end it with a "+b.fence+" line, or remove this one")
	}
	if b.end-b.start > l.limit {
		return fail(text.LineNumber(page, b.opening), fmt.Sprintf("is larger than the limit of %d KiB", l.limit>>10), "move its bulk into the page or another file")
	}
	root, line, err := l.parse(page[b.start:b.end])
	if err == nil && !isMapping(root) {
		err = errShape
	}
	if err != nil {
		return fail(text.LineNumber(page, b.start)+max(line, 1)-1, "cannot be read as "+b.language+": "+err.Error(),
			"check its quotes, brackets and indentation")
	}
	return Fields{root, b.strays(page)}, nil
}

// Document reads a whole file of settings in "yaml", "toml" or "json", under the
// same limits, into the types that [Fields.Lookup] gives.
func Document(language string, data []byte) (any, error) {
	l := languages[language]
	if len(data) > l.limit {
		return nil, fmt.Errorf("it is larger than the limit of %d KiB", l.limit>>10)
	}
	root, _, err := l.parse(text.Clean(data))
	if err != nil {
		return nil, err
	}
	return plain(root), nil
}

var languages = map[string]struct {
	// parse returns the root, or an error with its line in data if known.
	parse func(data []byte) (root any, line int, err error)
	limit int
}{"yaml": {parseYAML, maxBytes}, "toml": {parseTOML, maxTOMLBytes}, "json": {parseJSON, maxBytes}}

// isMapping is true of an empty block too.
func isMapping(root any) bool {
	if node, ok := root.(*yaml.Node); ok {
		return node.Kind == yaml.MappingNode || node.ShortTag() == "!!null"
	}
	_, ok := root.(map[string]any)
	return ok || root == nil
}

func parseYAML(data []byte) (root any, line int, err error) {
	// Decoding into a Node skips the library's quadratic check for repeated keys.
	var doc yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	if err = decoder.Decode(&doc); errors.Is(err, io.EOF) {
		return nil, 0, nil
	}
	if err == nil {
		// A second document, or text after a flow mapping, would go unread.
		var more yaml.Node
		if err = decoder.Decode(&more); err == nil {
			return nil, more.Line, errors.New("a second document starts here")
		}
	}
	if !errors.Is(err, io.EOF) {
		line, cause := yamlfile.Cause(data, err)
		return nil, line, errors.New(cause)
	}
	aliased := 0
	line, err = checkNode(doc.Content[0], 0, false, &aliased)
	return doc.Content[0], line, err
}

// checkNode enforces the limits, which also stop an alias that contains itself.
func checkNode(n *yaml.Node, depth int, inAlias bool, aliased *int) (line int, err error) {
	if inAlias {
		*aliased++
	}
	switch {
	case depth > maxDepth:
		return n.Line, errDepth
	case *aliased > maxAliased:
		return n.Line, errAliases
	case n.Kind == yaml.AliasNode:
		_, err = checkNode(n.Alias, depth, true, aliased)
		return n.Line, err
	}
	for _, child := range n.Content {
		if line, err = checkNode(child, depth+1, inAlias, aliased); err != nil {
			return line, err
		}
	}
	return 0, nil
}

func parseTOML(data []byte) (root any, line int, err error) {
	var fields map[string]any
	if err := toml.Unmarshal(text.Clean(data), &fields); err != nil {
		if at, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ = at.Position()
		}
		return nil, line, err
	}
	return fields, 0, checkDepth(fields, 0)
}

func parseJSON(data []byte) (root any, line int, err error) {
	if len(bytes.TrimSpace(data)) == 0 {
		return nil, 0, nil
	}
	if err := json.Unmarshal(data, &root); err != nil {
		if at, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			return nil, text.LineNumber(data, int(at.ByteOffset)), at.Err
		}
		return nil, 0, errors.New("a number is out of range")
	}
	return root, 0, checkDepth(root, 0)
}

func checkDepth(v any, depth int) error {
	if depth > maxDepth {
		return errDepth
	}
	switch v := v.(type) {
	case map[string]any:
		for _, child := range v {
			if err := checkDepth(child, depth+1); err != nil {
				return err
			}
		}
	case []any:
		for _, child := range v {
			if err := checkDepth(child, depth+1); err != nil {
				return err
			}
		}
	}
	return nil
}
