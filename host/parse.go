package host

import (
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"

	"github.com/cambium-retrieve/retrieve/internal/dates"
	"github.com/cambium-retrieve/retrieve/internal/yamlfile"
	"github.com/cambium-retrieve/retrieve/manifest"
)

const grantsSchema = "cambium-grants/v1"

var furtherSubject = regexp.MustCompile(`(?i)[\s,;](?:user|group):`)

// A rulebook is what a grants file says, checked and tidied. As JSON it is the
// evidence's State, which is many times quicker to read than the YAML.
type rulebook struct {
	Tenant         string
	Boundary       *manifest.Boundary
	ExpiresAt      time.Time
	Members        map[string][]string // each listed principal's groups
	Grants, Denies []statement
}

// A statement gives or takes rights. A subject is "user:name" or "group:name".
type statement struct {
	To, Paths []string
	Rights    uint8
	line      int // of a deny; not kept in the State
}

func parseGrants(file string, data []byte) (*rulebook, error) {
	doc := yamlfile.Parse(file, data)
	top := doc.Fields("schema", "tenant", "expires_at", "principals", "grants", "denies", "boundary")
	top["schema"].Required(grantsSchema).OneOf(grantsSchema)
	g := &rulebook{Tenant: top["tenant"].Required("acme").Text(), Members: map[string][]string{}}
	if n := top["expires_at"]; n.Present() {
		var err error
		if g.ExpiresAt, err = dates.Instant(n.Text()); err != nil {
			n.Fail("expires_at: "+err.Error(), "write it as 2030-01-31T00:00:00Z")
		} else if g.ExpiresAt.IsZero() { // which would mean no expiry
			n.Fail("expires_at is a placeholder", "give it a real date, or remove it")
		}
	}
	if top["boundary"].Present() {
		for _, key := range []string{"principals", "grants", "denies"} {
			if top[key].Present() {
				top[key].Fail("a pre-bounded corpus has no "+key, "remove either "+key+" or boundary")
			}
		}
		g.parseBoundary(top["boundary"])
		return g, doc.Err()
	}

	for name, groups := range top["principals"].Entries() {
		g.Members[name] = nil
		for _, group := range groups.List() {
			g.Members[name] = append(g.Members[name], parseGroup(group))
		}
	}
	for _, n := range top["grants"].List() {
		grant := n.Fields("to", "paths", "read", "fields", "diagnostics")
		g.Grants = append(g.Grants, statement{To: parseSubjects(grant["to"]), Paths: parsePatterns(grant["paths"]), Rights: uint8(parseRights(grant))})
	}
	for _, n := range top["denies"].List() {
		deny := n.Fields("to", "paths")
		g.Denies = append(g.Denies, statement{parseSubjects(deny["to"]), lower(parsePatterns(deny["paths"])), math.MaxUint8, n.Line()})
	}
	return g, doc.Err()
}

func (g *rulebook) parseBoundary(n yamlfile.Node) {
	b := n.Fields("name", "evidence", "paths", "fields", "diagnostics")
	g.Boundary = &manifest.Boundary{
		Name:     b["name"].Required("public-docs").Text(),
		Evidence: b["evidence"].Required(`"who approved this boundary, and where"`).Text(),
	}
	g.Grants = []statement{{To: []string{everyone}, Paths: parsePatterns(b["paths"]), Rights: uint8(parseRights(b))}}
}

func parseGroup(n yamlfile.Node) string {
	name := n.Item()
	if kind, bare, ok := strings.Cut(name, ":"); ok && strings.EqualFold(kind, "group") {
		n.Fail(fmt.Sprintf("%q is not a group's name", name), fmt.Sprintf("under principals, write %q alone", bare))
	}
	return name
}

func parseSubjects(n yamlfile.Node) []string {
	var subjects []string
	for _, item := range n.Required("[user:alice, group:staff]").List() {
		kind, name, _ := strings.Cut(item.Item(), ":")
		kind, name = strings.ToLower(kind), strings.TrimSpace(name)
		switch {
		case kind != "user" && kind != "group" || name == "":
			item.Fail(fmt.Sprintf("%q is neither a user nor a group", item.Text()), "write user:NAME or group:NAME")
		case furtherSubject.MatchString(name):
			item.Fail(fmt.Sprintf("%q names several users or groups", item.Text()), "write them as [user:alice, group:staff]")
		case name == "*" || name == "**":
			item.Fail(fmt.Sprintf("%q is no wildcard", item.Text()), "put the principals in a group, and name that")
		case strings.IndexAny(name, `"'“‘`) == 0:
			item.Fail(fmt.Sprintf("%q has quotes around the name alone", item.Text()), `put them around all of it, as in "group:Sales team"`)
		}
		subjects = append(subjects, kind+":"+name)
	}
	return subjects
}

func parsePatterns(n yamlfile.Node) []string { return n.Required(`["docs/**"]`).Patterns() }

func parseRights(grant map[string]yamlfile.Node) Rights {
	var names []string
	if grant["read"].Bool(true) {
		names = append(names, "read")
	}
	for _, field := range grant["fields"].List() {
		names = append(names, field.OneOf(Fields.Names()...))
	}
	switch grant["diagnostics"].OneOf("objects", "aggregates", "none") {
	case "objects":
		names = append(names, "objects", "aggregates")
	case "aggregates":
		names = append(names, "aggregates")
	}
	rights, _ := ParseRights(names...) // a wrong name has failed the document already
	return rights
}

func lower(values []string) []string {
	for i, v := range values {
		values[i] = strings.ToLower(v)
	}
	return values
}
