package policy

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cambium-retrieve/retrieve/host"
	"github.com/cambium-retrieve/retrieve/internal/yamlfile"
)

// Fact names are ASCII, so their byte order is also RFC 8785's.
var factName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]*$`)

// FrontmatterOnly refuses every source but a page's own frontmatter.
func FrontmatterOnly(from string) error {
	if !strings.HasPrefix(from, "frontmatter.") {
		return errors.New("outside a Cambium repository, facts come only from frontmatter.* and hugo.*")
	}
	return nil
}

func parseFrom(n yamlfile.Node, check func(string) error) string {
	owner, name, _ := strings.Cut(n.Required("frontmatter.status").Text(), ".")
	from := strings.ToLower(owner) + "." + name
	if slices.Contains(strings.Split(from, "."), "") {
		n.Fail(fmt.Sprintf("%q is not a source", n.Text()), "write its owner and its name, as in frontmatter.status")
	} else if err := check(from); err != nil {
		what, remedy := explain(err, "name another source, such as frontmatter.status")
		n.Fail(fmt.Sprintf("from is %q: %s", n.Text(), what), remedy)
	}
	return from
}

func (p *Policy) parseFacts(n yamlfile.Node, check func(string) error) {
	p.facts = map[string]*fact{}
	for name, entry := range n.Entries() {
		if !factName.MatchString(name) {
			entry.Fail(fmt.Sprintf("%q cannot name a fact", name), "use ASCII letters, digits, _ and -, starting with a letter")
		}
		spec := entry.Fields("from", "type", "values", "default")
		f := &fact{
			name: name,
			from: parseFrom(spec["from"], check),
			kind: spec["type"].Required("string").OneOf("string", "date", "bool", "int", "list"),

			spellings: map[string]string{},
		}
		for _, item := range spec["values"].List() {
			value := item.Item()
			if _, ok := f.declared(value); ok {
				item.Fail(fmt.Sprintf("the value %q is listed twice", value), "keep one: values match in any letter case")
			}
			f.values, f.spellings[fold(value)] = append(f.values, value), value
		}
		if spec["values"].Present() && (f.values == nil || f.kind != "string" && f.kind != "list") {
			spec["values"].Fail("values needs a fact of type string or list, and at least one value", "remove it, or change the type")
		}
		if d := spec["default"]; d.Present() {
			var flaw *flaw
			if f.fallback, flaw = f.convert(d.Value()); flaw != nil {
				d.Fail("the default of "+name+" "+flaw.what, flaw.remedy)
			} else if f.fallback == nil {
				f.fallback = d.Value() // "" makes a string optional
				if f.kind != "string" {
					d.Fail("the default of "+name+" is empty", "give it a value of type "+f.kind)
				}
			}
		}
		p.facts[name] = f
	}
}

func (p *Policy) parseReferences(n yamlfile.Node, check func(string) error) {
	fields := n.Fields("sources", "claims")
	parse := func(name string) (*fact, bool) {
		if !fields[name].Present() {
			return nil, false
		}
		spec := fields[name].Fields("from", "depends")
		return &fact{name: name, from: parseFrom(spec["from"], check), kind: "list", fallback: []string(nil)}, spec["depends"].Bool(false)
	}
	p.sources, p.SourcesDepend = parse("sources")
	p.claims, p.ClaimsDepend = parse("claims")
}

func parseDisclosure(n yamlfile.Node) Disclosure {
	spec := n.Fields("fields", "diagnostics", "aggregates")
	d := Disclosure{Diagnostics: spec["diagnostics"].Bool(false)}
	for _, field := range spec["fields"].List() {
		right, _ := host.ParseRights(field.OneOf(host.Fields.Names()...)) // a wrong name has failed the document already
		d.Fields |= right
	}
	for _, item := range spec["aggregates"].List() {
		rule := item.Fields("group_by", "min_bucket")
		a := Aggregate{GroupBy: rule["group_by"].Required("outcome").OneOf("outcome", "reason", "class")}
		var err error
		if a.MinBucket, err = strconv.Atoi(rule["min_bucket"].Required("3").Text()); err != nil || a.MinBucket < 2 {
			rule["min_bucket"].Fail("min_bucket must be a whole number, at least 2", "raise it: a bucket of one describes a single page")
		}
		if slices.ContainsFunc(d.Aggregates, func(other Aggregate) bool { return other.GroupBy == a.GroupBy }) {
			item.Fail("a second aggregate groups by "+a.GroupBy, "keep one of them")
		}
		d.Aggregates = append(d.Aggregates, a)
	}
	return d
}

func (p *Policy) parseClasses(ctx context.Context, classBy, classes yamlfile.Node) {
	if classBy.Present() {
		for name, f := range p.facts {
			if strings.EqualFold(name, classBy.Text()) && f.kind == "string" {
				p.classBy = f
			}
		}
		if p.classBy == nil {
			classBy.Fail(fmt.Sprintf("class_by is %q, which is not a fact of type string", classBy.Text()), "declare it under facts")
		}
	}
	p.classes = map[string]class{}
	for name, entry := range classes.Entries() {
		if name != anyClass && p.classBy == nil {
			entry.Fail(fmt.Sprintf("no page can have the class %q", name), `add class_by to name the fact that holds a page's class, or use "*"`)
		}
		r, err := p.engine.prepare(ctx, entry.Required("data.docs.decision").Text())
		if err != nil {
			entry.Fail(err.Error(), "name a rule of "+p.engine.file+": "+p.engine.ruleNames())
			return
		}
		p.classes[strings.ToLower(name)] = class{name, r}
		p.ReadsDate = p.ReadsDate || r.readsDate
	}
	if len(p.classes) == 0 {
		classes.Fail("no class has a rule", `add one under classes, as in "*": data.docs.decision`)
	}
}
