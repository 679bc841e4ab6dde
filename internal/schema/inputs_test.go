package schema_test

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/google/jsonschema-go/jsonschema"

	"github.com/cambium-retrieve/retrieve/fixtures"
	"github.com/cambium-retrieve/retrieve/host"
	"github.com/cambium-retrieve/retrieve/internal/policy"
	"github.com/cambium-retrieve/retrieve/internal/problem"
	"github.com/cambium-retrieve/retrieve/internal/schema/schematest"
	"github.com/cambium-retrieve/retrieve/internal/tree"
)

// The two YAML inputs are parsed node by node and have no Go type, so their
// schemas are spelt out here, and TestInputsAgreeWithParsers keeps them true.

type (
	node    = jsonschema.Schema
	members = map[string]*node
)

func object(about string, properties members, required ...string) *node {
	return &node{Description: about, Type: "object", Properties: properties, Required: required, AdditionalProperties: &node{Not: &node{}}}
}

func mapOf(about string, value *node) *node {
	return &node{Description: about, Type: "object", AdditionalProperties: value}
}

func text(about string) *node { return &node{Description: about, Type: "string", MinLength: new(1)} }

func boolean(about string) *node { return &node{Description: about, Type: "boolean"} }

func choice(about string, values ...any) *node {
	return &node{Description: about, Type: "string", Enum: values}
}

// listOf also allows what people write for a list of one, or of none.
func listOf(about string, item *node) *node {
	return &node{Description: about, AnyOf: []*node{{Type: "array", Items: item}, item.CloneSchemas(), {Type: "null"}}}
}

func fields(about string) *node {
	return listOf(about, choice("", "sources", "claims", "eligibility", "trace"))
}

func policySchema() *node {
	from := func() *node { return text("The owner and the name, as in frontmatter.status") }
	reference := func(about string) *node {
		return object(about, members{"from": from(), "depends": boolean("A page is eligible only while the pages that it names are")}, "from")
	}
	s := object("See docs/policy.md", members{
		"schema":  choice("", "cambium-retrieval/v1"),
		"corpus":  text("The corpus's identity"),
		"include": listOf("Patterns of the pages in scope", text("")),
		"exclude": listOf("Patterns of the pages to leave out of scope", text("")),
		"policy":  text("The Rego file"),
		"facts": mapOf("All that a rule can read, by name", object("", members{
			"from":    from(),
			"type":    choice("", "string", "date", "bool", "int", "list"),
			"values":  listOf("The only values allowed", &node{Types: []string{"string", "number", "boolean"}}),
			"default": {Description: "The value for a page that has none"},
		}, "from", "type")),
		"class_by":   text("The fact that holds a page's class"),
		"classes":    mapOf(`The rule for each class, and under "*" for any other`, text("")),
		"references": object("", members{"sources": reference("Where a page's sources are"), "claims": reference("Where its claims are")}),
		"disclosure": object("The most that may be disclosed, whatever the Host grants", members{
			"fields":      fields("The fields that manifests and envelopes may have"),
			"diagnostics": boolean("Excluded pages may be named"),
			"aggregates": listOf("The counts of excluded pages that may be given", object("", members{
				"group_by":   choice("", "outcome", "reason", "class"),
				"min_bucket": {Type: "integer", Minimum: new(2.0)},
			}, "group_by", "min_bucket")),
		}),
	}, "schema", "corpus", "include", "policy", "classes")
	s.DependentRequired = map[string][]string{"class_by": {"facts"}}
	return s
}

func grantsSchema() *node {
	to := func() *node { return listOf("", &node{Type: "string", Pattern: "^(user|group):."}) }
	paths := func() *node { return listOf("Patterns of paths from the workspace's root", text("")) }
	diagnostics := func() *node { return choice("What may be learnt of excluded pages", "objects", "aggregates", "none") }
	s := object("See docs/grants.md", members{
		"schema":     choice("", "cambium-grants/v1"),
		"tenant":     text(""),
		"expires_at": text("From this time on, every answer is unsupported"),
		"principals": mapOf("Each principal's groups", listOf("", text(""))),
		"grants": listOf("What is not granted is hidden", object("", members{
			"to": to(), "paths": paths(), "read": boolean("True unless given"), "fields": fields(""), "diagnostics": diagnostics(),
		}, "to", "paths")),
		"denies": listOf("A deny beats every grant", object("", members{"to": to(), "paths": paths()}, "to", "paths")),
		"boundary": object("A corpus that is authorised as a whole", members{
			"name": text(""), "evidence": text("Who approved it, and where"), "paths": paths(), "fields": fields(""), "diagnostics": diagnostics(),
		}, "name", "evidence", "paths"),
	}, "schema", "tenant")
	s.DependentSchemas = members{"boundary": {PropertyNames: &node{Not: &node{Enum: []any{"principals", "grants", "denies"}}}}}
	return s
}

func TestPublishedInputs(t *testing.T) {
	schematest.Published(t, "retrieval", "A retrieval policy: retrieval.yaml", policySchema())
	schematest.Published(t, "grants", "A grants file", grantsSchema())
}

func TestHandbookFitsSchemas(t *testing.T) {
	for _, name := range []string{"retrieval", "grants"} {
		data, err := fs.ReadFile(fixtures.Handbook(), name+".yaml")
		must(t, err)
		must(t, schematest.Validate(schematest.Load(t, name), schematest.FromYAML(t, data)))
	}
}

// Between them, these have every key.
var (
	fullPolicy = `{schema: cambium-retrieval/v1, corpus: c, include: ["*.md"], exclude: x.md, policy: p.rego, class_by: kind, classes: {"*": data.p.d},
facts: {kind: {from: frontmatter.kind, type: string, values: [a], default: a}},
references: {sources: {from: frontmatter.s, depends: true}, claims: {from: frontmatter.c, depends: false}},
disclosure: {fields: [trace], diagnostics: true, aggregates: [{group_by: class, min_bucket: 2}]}}`
	fullGrants = `{schema: cambium-grants/v1, tenant: t, expires_at: "2099-01-01", principals: {a: [g], b: null},
grants: [{to: ["user:a"], paths: [a.md], read: true, fields: [trace], diagnostics: none}], denies: [{to: "group:g", paths: b.md}]}`
	fullBoundary = `{schema: cambium-grants/v1, tenant: t, boundary: {name: n, evidence: e, paths: [a.md], fields: [trace], diagnostics: none}}`
)

func TestInputsAgreeWithParsers(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "p.rego"), []byte("package p\nd := {\"outcome\": \"eligible\", \"reason\": \"r\"}\n"), 0o600))
	parsers := map[string]func(file string) error{
		"retrieval": func(string) error { _, err := policy.Load(t.Context(), tree.Dir(dir), "", nil); return err },
		"grants":    func(file string) error { _, err := host.NewFile(file).Observe(t.Context()); return err },
	}
	for name, documents := range map[string][]string{"retrieval": {fullPolicy}, "grants": {fullGrants, fullBoundary}} {
		s, file := schematest.Load(t, name), filepath.Join(dir, name+".yaml")
		c := comparison{t: t, tried: map[*node]bool{}}
		for _, document := range documents {
			var root any
			must(t, json.Unmarshal(schematest.FromYAML(t, []byte(document)), &root))
			c.judge = func() (parser, schema error) {
				data, err := json.Marshal(root)
				must(t, errors.Join(err, os.WriteFile(file, data, 0o600)))
				return parsers[name](file), s.Validate(root)
			}
			must(t, errors.Join(c.judge()))
			c.vary(name, s.Schema(), root)
		}
		for _, untried := range slices.Sorted(maps.Values(c.untried)) {
			t.Errorf("no document has %s", untried)
		}
	}
}

// A comparison changes a document in place, and asks the parser and the schema.
type comparison struct {
	t       *testing.T
	judge   func() (parser, schema error)
	tried   map[*node]bool
	untried map[*node]string
}

func (c *comparison) vary(at string, s *node, value any) {
	if items, ok := value.([]any); ok {
		s, value = s.AnyOf[0].Items, items[0]
	}
	mapping, _ := value.(map[string]any)
	if s.Properties == nil {
		for key, entry := range mapping {
			c.vary(at+"."+key, s.AdditionalProperties, entry)
		}
		return
	}
	mapping["bogus"] = "x"
	c.bothRefuse(at+".bogus", "the keys here are ", ", ", slices.Collect(maps.Keys(s.Properties)))
	delete(mapping, "bogus")

	for key, member := range s.Properties {
		was, present := mapping[key]
		c.note(at+"."+key, member, present)
		if !present {
			continue
		}
		delete(mapping, key)
		if parser, schema := c.judge(); (parser == nil) != (schema == nil) {
			c.t.Errorf("without %s.%s, the parser says %v and the schema %v", at, key, parser, schema)
		}
		if choices := choicesOf(member); choices != nil {
			mapping[key] = "bogus"
			c.bothRefuse(at+"."+key, "use ", " or ", choices)
		}
		mapping[key] = was
		c.vary(at+"."+key, member, was)
	}
}

func (c *comparison) note(at string, member *node, present bool) {
	if c.untried == nil {
		c.untried = map[*node]string{}
	}
	c.untried[member] = at
	if c.tried[member] = c.tried[member] || present; c.tried[member] {
		delete(c.untried, member)
	}
}

// bothRefuse also checks that the parser's remedy lists what the schema allows.
func (c *comparison) bothRefuse(at, prefix, separator string, allowed []string) {
	parser, schema := c.judge()
	input, ok := errors.AsType[*problem.Input](parser)
	if !ok || schema == nil {
		c.t.Fatalf("with a bogus %s, the parser says %v and the schema %v", at, parser, schema)
	}
	offered := strings.Split(strings.TrimPrefix(input.Remedy, prefix), separator)
	if !slices.Equal(slices.Sorted(slices.Values(offered)), slices.Sorted(slices.Values(allowed))) {
		c.t.Errorf("at %s, the parser takes %q and the schema %q", at, offered, allowed)
	}
}

func choicesOf(s *node) (choices []string) {
	if s.AnyOf != nil {
		s = s.AnyOf[0].Items
	}
	for _, value := range s.Enum {
		choices = append(choices, value.(string))
	}
	return choices
}
