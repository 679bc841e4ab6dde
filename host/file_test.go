package host_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/cambium-retrieve/retrieve/host"
	"github.com/cambium-retrieve/retrieve/internal/problem"
)

const grantsHead = "schema: cambium-grants/v1\ntenant: acme\n"

func ExampleFile() {
	ctx, grants := context.Background(), host.NewFile("../fixtures/handbook/grants.yaml")
	evidence, _ := grants.Observe(ctx)
	labels, _ := grants.Label(ctx, evidence, []string{"hr/salary-bands.md"})
	for _, name := range []string{"alice", "bob", "carl", "olivia", "priya", "eve"} {
		rights, err := grants.Resolve(ctx, evidence, host.Principal{Name: name}, labels[0])
		fmt.Printf("%s %v %v\n", name, rights, err)
	}
	// Output:
	// alice [] <nil>
	// bob [read,sources,claims,eligibility] <nil>
	// carl [] <nil>
	// olivia [read,sources,claims,eligibility,trace,aggregates,objects] <nil>
	// priya [aggregates] <nil>
	// eve [] unknown principal
}

// A grantsFile is a grants file on disk, with its Host.
type grantsFile struct {
	*host.File
	t    *testing.T
	path string
}

func newGrantsFile(t *testing.T) grantsFile {
	path := filepath.Join(t.TempDir(), "grants.yaml")
	return grantsFile{host.NewFile(path), t, path}
}

func (g grantsFile) try(data string) (host.Evidence, error) {
	if err := os.WriteFile(g.path, []byte(data), 0o600); err != nil {
		g.t.Fatal(err)
	}
	return g.Observe(g.t.Context())
}

func (g grantsFile) save(data string) host.Evidence {
	g.t.Helper()
	e, err := g.try(data)
	if err != nil {
		g.t.Fatal(err)
	}
	return e
}

// readable returns those of the paths that p may read. Both lists are joined by |.
func (g grantsFile) readable(e host.Evidence, p host.Principal, paths string) string {
	var readable []string
	for path := range strings.SplitSeq(paths, "|") {
		labels, err := g.Label(g.t.Context(), e, []string{path})
		if err != nil {
			return err.Error()
		}
		rights, err := g.Resolve(g.t.Context(), e, p, labels[0])
		if err != nil {
			return err.Error()
		}
		if len(rights) > 0 && rights[0].Has(host.Read) {
			readable = append(readable, path)
		}
	}
	return strings.Join(readable, "|")
}

func TestADenyNeverMisses(t *testing.T) {
	const grants = grantsHead + "principals: {ann: [Staff], bob: staff}\ngrants: {to: group:STAFF, paths: '**'}\ndenies:\n"
	const paths = "a.md|Pay [é]/x/b.md"
	for _, deny := range []string{
		"- {to: [user:ann], paths: ['Pay [é]/**']}",
		`- {to: [user:ann], paths: ['Pay \[é\]/**']}`,
		"  To: 'User: ANN'\r\n  Paths: ./pay [É]/\r\n",
		"- {to: user:ann, paths: '/Pay [e\u0301]/x/b.md'}",
		"- {to: user:ann, paths: '**/x'}",
	} {
		g := newGrantsFile(t)
		e := g.save("\uFEFF" + grants + deny)
		if ann, bob := g.readable(e, host.Principal{Name: "ann"}, paths), g.readable(e, host.Principal{Name: "bob"}, paths); ann != "a.md" || bob != paths {
			t.Errorf("%s\nann reads %q, bob reads %q", deny, ann, bob)
		}
	}
}

func TestPrincipals(t *testing.T) {
	g := newGrantsFile(t)
	e := g.save(grantsHead + `
principals: {ann: [staff], nobody: []}
grants: [{to: group:staff, paths: a}, {to: group:hr, paths: b}]
denies: {to: group:temps, paths: a}`)
	unknown := host.ErrUnknownPrincipal.Error()
	for _, c := range []struct {
		p    host.Principal
		want string
	}{
		{host.Principal{Name: "ann"}, "a"},
		{host.Principal{Name: "ann", Groups: []string{"hr"}}, "a"}, // nobody vouched for the group
		{host.Principal{Name: "ann", External: true, Groups: []string{"hr"}}, "a|b"},
		{host.Principal{Name: "ann", External: true, Groups: []string{"hr", "TEMPS"}}, "b"},
		{host.Principal{Name: "eve", External: true, Groups: []string{"hr", "STAFF"}}, "b"},
		{host.Principal{Name: "nobody"}, ""},
		{host.Principal{Name: "Ann"}, unknown},
		{host.Principal{Name: "*"}, unknown},
		{host.Principal{External: true, Groups: []string{"hr"}}, unknown},
	} {
		if got := g.readable(e, c.p, "a|b|A|c"); got != c.want {
			t.Errorf("%+v reads %q, want %q", c.p, got, c.want)
		}
	}
}

func TestPreBounded(t *testing.T) {
	g := newGrantsFile(t)
	e := g.save(grantsHead + "expires_at: 31 January 2030\nboundary: {name: public, evidence: approved in ticket 7, paths: docs}")
	if e.Boundary == nil || e.Boundary.Name != "public" || !e.ExpiresAt.Equal(time.Date(2030, 1, 31, 0, 0, 0, 0, time.UTC)) {
		t.Errorf("%+v", e)
	}
	for _, name := range []string{"", "anyone"} {
		if got := g.readable(e, host.Principal{Name: name}, "docs/a.md|hr/a.md"); got != "docs/a.md" {
			t.Errorf("%q reads %q", name, got)
		}
	}
}

func TestEvidenceIsLive(t *testing.T) {
	const file = grantsHead + "principals: {ann: [aaa]}\ngrants: {to: group:aaa, paths: docs}\n"
	g, ann := newGrantsFile(t), host.Principal{Name: "ann"}
	before := g.save(file)
	if g.save("\uFEFF"+strings.ReplaceAll(file, "\n", "\r\n")).Revision != before.Revision {
		t.Error("the way the file was saved changes the revision")
	}
	moved := g.save(strings.Replace(file, "aaa", "bbb", 1)) // at once, and of the same size
	if moved.Revision == before.Revision || moved.LabelRevision != before.LabelRevision || g.readable(moved, ann, "docs") != "" {
		t.Error("a change of membership must hold at once, and relabel nothing")
	}
	if g.save(file+"denies: {to: user:ann, paths: docs}").LabelRevision == before.LabelRevision {
		t.Error("a new pattern leaves the label revision as it was")
	}
	if _, err := g.try("tenant: ["); err == nil {
		t.Error("a broken file still gives evidence")
	}
	if g.File = host.NewFile(g.path); g.readable(before, ann, "docs") != "docs" {
		t.Error("a new Host cannot answer for earlier evidence")
	}
}

var grantsMistakes = map[string]string{
	"deny: []":                                      `unknown key "deny"`,
	"expires_at: 03/04/2027":                        "ambiguous",
	"expires_at: 0001-01-01T00:00:00Z":              "placeholder",
	"principals: {ann: [], Ann: []}":                "collides",
	"grants: {to: ann, paths: a}":                   "user:NAME",
	"grants: {to: user:ann}":                        "paths is missing",
	"grants: {to: user:a, paths: a, fields: read}":  "use sources or",
	"grants: {to: user:a, paths: a, read: never}":   "use true or",
	"denies: {to: [user: ann], paths: a}":           "single value",
	`denies: {to: user:ann, paths: hr\pay.md}`:      "separate folders with /",
	"denies: {to: user:ann, paths: hr/**.md}":       "between slashes",
	"denies: {to: user:a, paths: a, fields: trace}": "unknown key",
	"denies: {to: user:a user:b, paths: a}":         "several users",
	"denies: {to: 'user:a, group:b', paths: a}":     "several users",
	"denies: {to: 'user:*', paths: a}":              "no wildcard",
	`denies: {to: group:"a b", paths: a}`:           "around all of it",
	"principals: {ann: [group:temps]}":              `write "temps" alone`,
	"boundary: {name: a, paths: a}":                 "evidence is missing",
	"denies: []\nboundary: {}":                      "pre-bounded corpus has no denies",
}

func TestGrantsMistakes(t *testing.T) {
	g := newGrantsFile(t)
	if _, err := g.Observe(t.Context()); err == nil || !strings.Contains(err.Error(), "cambium-retrieve init") {
		t.Errorf("with no file: %v", err)
	}
	for line, want := range grantsMistakes {
		_, err := g.try(grantsHead + line)
		if p, ok := errors.AsType[*problem.Input](err); !ok || p.File != g.path || p.Line != 3 || !strings.Contains(p.Error(), want) {
			t.Errorf("%s\ngives %v; want line 3 and %q", line, err, want)
		}
	}
}

func FuzzGrants(f *testing.F) {
	for line := range grantsMistakes {
		f.Add(grantsHead + line)
	}
	f.Add(grantsHead + "principals: {ann: a}\ngrants: {to: group:a, paths: '**'}")
	f.Fuzz(func(t *testing.T, data string) {
		g := newGrantsFile(t)
		e, err := g.try(data)
		if p, ok := errors.AsType[*problem.Input](err); err != nil && (!ok || p.Line < 1 || p.Remedy == "") {
			t.Errorf("no line or remedy: %v", err)
		}
		if err == nil && e.Boundary == nil && g.readable(e, host.Principal{}, "a.md") != host.ErrUnknownPrincipal.Error() {
			t.Error("a nameless caller is known")
		}
	})
}

func TestRightsJSON(t *testing.T) {
	if data, _ := json.Marshal([]host.Rights{0, host.Read | host.Trace}); string(data) != `[[],["read","trace"]]` {
		t.Errorf("got %s", data)
	}
	var r host.Rights
	if err := json.Unmarshal([]byte(`["objects","read"]`), &r); err != nil || r != host.Read|host.Objects {
		t.Errorf("got %v, %v", r, err)
	}
	if json.Unmarshal([]byte(`["write"]`), &r) == nil {
		t.Error("an unknown right is accepted")
	}
}
