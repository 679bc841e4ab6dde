package frontmatter

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/cambium-retrieve/retrieve/internal/problem"
	"github.com/cambium-retrieve/retrieve/internal/yamlfile"
)

// Fields is a page's frontmatter. The zero value is empty.
type Fields struct {
	root   any      // a *yaml.Node, converted only where it is looked up, or a map[string]any
	strays []string // the keys of fields outside it
}

// Of returns the fields that another parser has read.
func Of(members map[string]any) Fields { return Fields{root: members} }

// Lookup returns the value of a dotted name, or nil if it is absent. Keys match
// in any letter case. It is an error if two do, or if the body opens with one.
//
// A value is a string, bool, number, []any or map[string]any. A date comes back
// as text, so that no time zone can move it.
func (f Fields) Lookup(name string) (any, error) {
	top, _, _ := strings.Cut(name, ".")
	if i := slices.IndexFunc(f.strays, func(key string) bool { return sameKey(key, top) }); i >= 0 {
		return nil, &problem.Input{
			Problem: fmt.Sprintf("%q is set at the top of the page's text, outside any frontmatter", f.strays[i]),
			Remedy:  "put the fields first, in one block between --- lines, or put a heading before them if they are text",
		}
	}
	for at := f.root; ; {
		if v, err := member(at, name); v != nil || err != nil {
			return plain(v), err
		}
		parent, rest, nested := strings.Cut(name, ".")
		if !nested {
			return nil, nil
		}
		v, err := member(at, parent)
		if v == nil {
			return nil, err
		}
		at, name = v, rest
	}
}

// member returns the value of one key, or nil if mapping lacks it or is no mapping.
func member(mapping any, name string) (value any, err error) {
	keys := make([]string, 0, 2)
	var merged []*yaml.Node
	switch m := mapping.(type) {
	case map[string]any:
		for key, v := range m {
			if sameKey(key, name) {
				keys, value = append(keys, key), v
			}
		}
	case *yaml.Node:
		for i := 0; m.Kind == yaml.MappingNode && i < len(m.Content); i += 2 {
			switch key, v := resolve(m.Content[i]), resolve(m.Content[i+1]); {
			case key.Tag == "!!merge" && v.Kind == yaml.SequenceNode:
				merged = append(merged, v.Content...)
			case key.Tag == "!!merge":
				merged = append(merged, v)
			case sameKey(key.Value, name):
				keys, value = append(keys, key.Value), v
			}
		}
	}
	if len(keys) > 1 {
		slices.Sort(keys)
		return nil, fmt.Errorf("the keys %q and %q collide", keys[0], keys[1])
	}
	for i := 0; value == nil && err == nil && i < len(merged); i++ {
		value, err = member(resolve(merged[i]), name)
	}
	return value, err
}

func sameKey(key, name string) bool { return strings.EqualFold(strings.TrimSpace(key), name) }

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// plain converts what a parser returned into the types that Lookup promises.
func plain(v any) any {
	switch v := v.(type) {
	case *yaml.Node:
		return plainNode(v)
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = plain(item)
		}
		return items
	case time.Time:
		return v.Format(time.RFC3339Nano)
	case fmt.Stringer: // TOML's local dates and times
		return v.String()
	}
	return v
}

func plainNode(n *yaml.Node) any {
	switch n = resolve(n); n.Kind {
	case yaml.SequenceNode:
		items := make([]any, len(n.Content))
		for i, item := range n.Content {
			items[i] = plainNode(item)
		}
		return items
	case yaml.MappingNode:
		members := make(map[string]any, len(n.Content)/2)
		var merged []any
		for pair := range slices.Chunk(n.Content, 2) {
			key, value := resolve(pair[0]), plainNode(pair[1])
			if key.Tag != "!!merge" {
				members[key.Value] = value
			} else if list, isList := value.([]any); isList {
				merged = append(merged, list...)
			} else {
				merged = append(merged, value)
			}
		}
		for _, from := range merged {
			inherited, _ := from.(map[string]any)
			for key, value := range inherited {
				if _, set := members[key]; !set {
					members[key] = value
				}
			}
		}
		return members
	}
	return yamlfile.Scalar(n)
}
