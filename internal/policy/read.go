package policy

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// anyClass stands for every class that is not listed.
const anyClass = "*"

type class struct {
	name string
	rule *rule
}

// A Reading is what the policy takes from one page.
type Reading struct {
	Class, Rule string
	// Facts is a canonical JSON object of exactly the facts that Rule can read.
	Facts           string
	Sources, Claims []string // as written
	// Refusal is set when the page is unsupported before Rego runs. Only Class
	// and Rule may then be set.
	Refusal *Verdict
}

// Read gathers a page's class, facts and references. source takes a whole name,
// such as "frontmatter.status", and returns nil for an absent value or an error
// for an ambiguous one.
func (p *Policy) Read(source func(from string) (any, error)) Reading {
	r := Reading{Class: anyClass}
	if p.classBy != nil {
		value, refusal := p.classBy.read(source)
		if refusal != nil {
			return Reading{Refusal: refusal}
		}
		r.Class = value.(string)
	}
	c, listed := p.classes[strings.ToLower(r.Class)]
	if listed {
		r.Class = c.name
	} else if c = p.classes[anyClass]; c.rule == nil {
		r.Refusal = &Verdict{Reason: NoRule, Detail: fmt.Sprintf(
			"the class %.80q (%s) has no rule; correct the page, or list the class under classes in %s", r.Class, p.classBy.from, p.Files[0])}
		return r
	}
	r.Rule = c.rule.name

	facts := append(make([]byte, 0, 256), '{')
	for i, f := range c.rule.facts {
		if i > 0 {
			facts = append(facts, ',')
		}
		facts = append(appendString(facts, f.name), ':')
		if f == p.classBy {
			facts = appendString(facts, r.Class)
			continue
		}
		var value any
		if value, r.Refusal = f.read(source); r.Refusal != nil {
			return r
		}
		facts = appendValue(facts, value)
	}
	var references [2][]string
	for i, f := range [...]*fact{p.sources, p.claims} {
		if f == nil {
			continue
		}
		var value any
		if value, r.Refusal = f.read(source); r.Refusal != nil {
			return r
		}
		references[i] = value.([]string)
	}
	r.Facts, r.Sources, r.Claims = string(append(facts, '}')), references[0], references[1]
	return r
}

func appendString(b []byte, s string) []byte {
	b, _ = jsontext.AppendQuote(b, s) // conversion has refused invalid UTF-8
	return b
}

func appendValue(b []byte, value any) []byte {
	switch v := value.(type) {
	case bool:
		return strconv.AppendBool(b, v)
	case int64:
		return strconv.AppendInt(b, v, 10)
	case []string:
		b = append(b, '[')
		for i, item := range v {
			if i > 0 {
				b = append(b, ',')
			}
			b = appendString(b, item)
		}
		return append(b, ']')
	}
	return appendString(b, value.(string))
}

// DecodeFacts returns the facts of a [Reading] by name. A refused page has none.
func DecodeFacts(encoded string) map[string]any {
	facts := map[string]any{}
	_ = json.Unmarshal([]byte(encoded), &facts) // fails only if there are none
	return facts
}
