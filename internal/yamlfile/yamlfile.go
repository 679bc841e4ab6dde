// Package yamlfile reads the YAML files that people write for us: policies and
// grants. It forgives letter case and a lone value for a list, refuses unknown
// and repeated keys, and reports the first mistake with its line and a remedy.
//
// Errors are sticky, so a caller walks the whole document and then asks
// [Node.Err] once.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/cambium-retrieve/retrieve/internal/glob"
	"github.com/cambium-retrieve/retrieve/internal/problem"
	"github.com/cambium-retrieve/retrieve/internal/text"
)

// Aliases may repeat a document's values, but only this many times in all.
const maxAliasedValues = 1 << 20

type document struct {
	file   string
	lines  func() [][]byte
	budget int // values that may still be visited
	err    error
}

// A Node is a value in a document, or the absence of one.
type Node struct {
	doc  *document
	node *yaml.Node // nil when absent or null
	name string
	line int
}

// Parse returns the root of the one document in data.
func Parse(file string, data []byte) Node {
	root := Node{doc: &document{file: file, budget: len(data) + maxAliasedValues}, name: "the file", line: 1}
	data = text.Clean(data)
	root.doc.lines = sync.OnceValue(func() [][]byte { return bytes.Split(data, []byte("\n")) })
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var doc yaml.Node
		err := decoder.Decode(&doc)
		if errors.Is(err, io.EOF) {
			return root
		}
		if err != nil {
			var cause string
			root.line, cause = Cause(data, err)
			root.Fail("not valid YAML: "+cause,
				"check the indentation, and put quotes around values that start with * or hold a colon")
			return root
		}
		if next := root.child(root.name, doc.Content[0]); next.Present() && root.Present() {
			next.Fail("a second YAML document", "remove the --- line")
		} else if next.Present() {
			root = next
		}
	}
}

func (n Node) child(name string, node *yaml.Node) Node {
	c := Node{doc: n.doc, name: name, line: node.Line}
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if n.doc.budget--; n.doc.budget < 0 {
		c.Fail(fmt.Sprintf("aliases expand to more than %d values", maxAliasedValues), "use fewer aliases")
	}
	if node.ShortTag() != "!!null" && n.doc.err == nil {
		c.node = node
	}
	return c
}

// Err returns the first mistake found in the document so far.
func (n Node) Err() error { return n.doc.err }

// Fail records a mistake at n's line, unless there is one already.
func (n Node) Fail(what, remedy string) {
	if n.doc.err == nil {
		n.doc.err = &problem.Input{File: n.doc.file, Line: n.line, Problem: what, Remedy: remedy}
	}
}

// Line returns n's line, or its parent's if it is absent.
func (n Node) Line() int { return n.line }

// Present reports whether n has a value.
func (n Node) Present() bool { return n.node != nil }

// Required returns n, after failing if it has no value.
func (n Node) Required(example string) Node {
	if !n.Present() {
		n.Fail(n.name+" is missing", fmt.Sprintf("add it, as in %s: %s", n.name, example))
	}
	return n
}

// Entries yields a mapping's keys as typed, with their values. Keys that differ
// only in letter case collide.
func (n Node) Entries() iter.Seq2[string, Node] {
	return func(yield func(string, Node) bool) {
		if !n.Present() {
			return
		}
		if n.node.Kind != yaml.MappingNode {
			n.Fail(n.name+" must be a mapping", "write it as key: value lines")
			return
		}
		seen := make(map[string]int, len(n.node.Content)/2)
		for pair := range slices.Chunk(n.node.Content, 2) {
			keyNode := n.child("a key of "+n.name, pair[0])
			key := keyNode.Required("value").Text()
			if line, ok := seen[strings.ToLower(key)]; ok {
				keyNode.Fail(fmt.Sprintf("key %q collides with the one on line %d", key, line), "keep one of them")
			}
			seen[strings.ToLower(key)] = keyNode.line
			value := n.child(key, pair[1])
			value.line = keyNode.line
			if n.doc.err != nil || !yield(key, value) {
				return
			}
		}
	}
}

// Fields reads a mapping that may have only the known keys, which are in lower
// case. The result has a Node for each of them, present or not.
func (n Node) Fields(known ...string) map[string]Node {
	fields := make(map[string]Node, len(known))
	for _, key := range known {
		fields[key] = Node{doc: n.doc, name: key, line: n.line}
	}
	for key, value := range n.Entries() {
		if _, ok := fields[strings.ToLower(key)]; !ok {
			value.Fail(fmt.Sprintf("unknown key %q", key), "the keys here are "+strings.Join(known, ", "))
		}
		fields[strings.ToLower(key)] = value
	}
	return fields
}

// List returns a sequence's items. A lone value is a list of one.
func (n Node) List() []Node {
	if !n.Present() {
		return nil
	}
	if n.node.Kind != yaml.SequenceNode {
		return []Node{n}
	}
	items := make([]Node, 0, len(n.node.Content))
	for _, item := range n.node.Content {
		if c := n.child(n.name, item); c.Present() {
			items = append(items, c)
		}
	}
	return items
}

// Text returns a single value as typed, less surrounding space, or "" if absent.
func (n Node) Text() string {
	if !n.Present() {
		return ""
	}
	value := strings.TrimSpace(n.node.Value)
	if n.node.Kind != yaml.ScalarNode {
		n.Fail(n.name+" must be a single value", "put it in quotes if it holds brackets, or a colon and a space")
	} else if value == "" {
		n.Fail(n.name+" is empty", "give it a value or remove it")
	}
	return value
}

// OneOf returns the choice that n spells in any letter case, or "" if absent.
func (n Node) OneOf(choices ...string) string {
	value := n.Text()
	if i := slices.IndexFunc(choices, func(c string) bool { return strings.EqualFold(c, value) }); i >= 0 {
		return choices[i]
	}
	if n.Present() {
		n.Fail(fmt.Sprintf("%s is %q", n.name, value), "use "+strings.Join(choices, " or "))
	}
	return ""
}

// Bool returns n as true or false, or fallback if it is absent.
func (n Node) Bool(fallback bool) bool {
	if !n.Present() {
		return fallback
	}
	return slices.Contains([]string{"true", "yes"}, n.OneOf("true", "false", "yes", "no"))
}

// Value returns a single value as [Scalar] does, or a list of them as an []any.
func (n Node) Value() any {
	var values []any
	for _, item := range n.List() {
		if item.node.Kind != yaml.ScalarNode {
			item.Fail(n.name+" must be a single value or a list of them", "put it in quotes if it holds brackets, or a colon and a space")
		}
		values = append(values, Scalar(item.node))
	}
	switch {
	case !n.Present():
		return nil
	case n.node.Kind == yaml.SequenceNode:
		return values
	}
	return values[0]
}

// Patterns returns a list of path patterns, as a [glob.Set] takes them.
func (n Node) Patterns() []string {
	var patterns []string
	for _, item := range n.List() {
		pattern, err := glob.Clean(item.Item())
		if err != nil {
			item.Fail(fmt.Sprintf("%q is not a path pattern", item.Text()), err.Error())
		}
		patterns = append(patterns, pattern)
	}
	return patterns
}
