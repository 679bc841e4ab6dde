package policy

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/cambium-retrieve/retrieve/host"
	"github.com/cambium-retrieve/retrieve/internal/problem"
	"github.com/cambium-retrieve/retrieve/internal/tree"
)

const (
	handbook = tree.Dir("../../fixtures/handbook")

	baseYAML = `schema: cambium-retrieval/v1
corpus: test
include: ["**/*.md"]
policy: p.rego
classes: {"*": data.p.decision}
facts:
  a: {from: frontmatter.a, type: string}
  b: {from: frontmatter.b, type: string}
`
	baseRego = `package p
yes := {"outcome": "eligible", "reason": "ok"}
`
	allowAll = baseRego + "decision := yes\n"
)

func write(t testing.TB, dir tree.Dir, name, data string) {
	t.Helper()
	name = filepath.Join(string(dir), name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(data), 0o600)); err != nil {
		t.Fatal(err)
	}
}

func load(t testing.TB, yaml, rego string) (*Policy, error) {
	t.Helper()
	dir := tree.Dir(t.TempDir())
	write(t, dir, File, yaml)
	write(t, dir, "p.rego", rego)
	return Load(t.Context(), dir, ".", nil)
}

func mustLoad(t testing.TB, yaml, rego string) *Policy {
	t.Helper()
	p, err := load(t, yaml, rego)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func edit(old, replacement string) string { return strings.Replace(baseYAML, old, replacement, 1) }

func TestLoadHandbook(t *testing.T) {
	p, err := Load(t.Context(), handbook, ".", nil)
	if err != nil {
		t.Fatal(err)
	}
	got := []any{p.Corpus, p.Files, p.Disclosure, p.SourcesDepend, p.ClaimsDepend, p.ReadsDate, p.Owner("status"), p.Owner("other")}
	want := []any{"acme-handbook", []string{File, "eligibility.rego"}, Disclosure{host.Fields, true, []Aggregate{{"outcome", 3}}}, true, false, true, "frontmatter.status", ""}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if bare := mustLoad(t, baseYAML, allowAll); bare.ReadsDate || !cmp.Equal(bare.Disclosure, Disclosure{}) {
		t.Errorf("a bare policy reads the date, or discloses %+v", bare.Disclosure)
	}
}

func wantProblem(t *testing.T, err error, at, want string) {
	t.Helper()
	if p, ok := errors.AsType[*problem.Input](err); !ok || p.Remedy == "" || !strings.HasPrefix(p.Error(), at+": ") || !strings.Contains(p.Error(), want) {
		t.Errorf("got %v; want %s and %q", err, at, want)
	}
}

var yamlMistakes = []struct{ yaml, line, want string }{
	{edit("/v1", "/v2"), "1", "cambium-retrieval/v1"},
	{edit("corpus", "corpse"), "2", "unknown key"},
	{edit(`["**/*.md"]`, "[]"), "3", "include is empty"},
	{edit(`"**/*.md"`, `"**", "!drafts"`), "3", "does not negate"},
	{edit("p.rego", "../p.rego"), "4", "inside the workspace"},
	{edit("p.rego", "/p.rego"), "4", "inside the workspace"},
	{edit("p.rego", "q.rego"), "4", "q.rego cannot be read"},
	{edit("p.decision", "p.decisoin"), "5", "data.p.decision, data.p.yes"},
	{edit("p.decision", "p"), "5", "not a rule"},
	{edit("data.p.decision", "input.facts"), "5", "not a rule"},
	{edit(`"*"`, "guide"), "5", "add class_by"},
	{edit(`{"*": data.p.decision}`, "{}"), "5", "no class has a rule"},
	{edit("frontmatter.a", "ledger.a"), "7", "only from frontmatter"},
	{edit("frontmatter.a", "a"), "7", "not a source"},
	{edit("string", "float"), "7", "use string or date"},
	{edit("string", "int, values: [1]"), "7", "values needs"},
	{edit("string", "string, values: [x, X]"), "7", "listed twice"},
	{edit("string", "string, values: [x], default: z"), "7", "not a declared value"},
	{edit("string", "date, default: 03/04/2027"), "7", "ambiguous"},
	{edit("string", `bool, default: ""`), "7", "is empty"},
	{edit("  a:", "  a.b:"), "7", "cannot name a fact"},
	{baseYAML + "class_by: c", "9", "not a fact"},
	{baseYAML + "references: {links: {from: frontmatter.links}}", "9", "sources, claims"},
	{baseYAML + "disclosure: {fields: [read]}", "9", "use sources or"},
	{baseYAML + "disclosure: {aggregates: {group_by: path, min_bucket: 2}}", "9", "use outcome or"},
	{baseYAML + "disclosure: {aggregates: {group_by: class, min_bucket: 1}}", "9", "at least 2"},
	{baseYAML + "disclosure: {aggregates: [&a {group_by: class, min_bucket: 2}, *a]}", "9", "second aggregate"},
}

var regoMistakes = map[string]string{
	"decision := yes if { input.facts.a == }":                              "unexpected",
	"decision = yes { true }":                                              "`if` keyword",
	"decision := yes if input.facts.c":                                     "input.facts.c is not a declared fact",
	"decision := yes if false else := input.facts.A":                       "input.facts.A is not a declared fact",
	"decision := yes if { count(input.facts); not input.facts.c }":         "not a declared fact",
	"decision := yes if { f := input.facts; not f.c }":                     "not a declared fact",
	"unused if input.facts.c":                                              "not a declared fact",
	"decision := yes if input.path":                                        "cannot read input.path",
	`decision := yes if object.get(input, "facts", 0)`:                     "cannot read input",
	"decision := yes if { some k; input[k] }":                              "cannot read input",
	"decision := yes if { x := input; count(x) }":                          "cannot read input",
	"decision := yes if not data.p.drfat":                                  "data.p.drfat is not defined",
	"decision := yes if time.now_ns() > 0":                                 "time.now_ns is not allowed",
	`decision := yes if time.date([0, "Local"])`:                           "time.date is not allowed",
	`decision := yes if http.send({})`:                                     "http.send is not allowed",
	`decision := yes if rand.intn("a", 2)`:                                 "rand.intn is not allowed",
	"decision := yes if numbers.range(1, 2)":                               "numbers.range is not allowed",
	`decision := yes if { count("a", 2) with count as rand.intn }`:         "rand",
	`decision := yes if { x := lower("a") with lower as uuid.rfc4122; x }`: "uuid",
}

func TestLoadMistakes(t *testing.T) {
	for _, c := range yamlMistakes {
		_, err := load(t, c.yaml, allowAll)
		wantProblem(t, err, File+":"+c.line, c.want)
	}
	for line, want := range regoMistakes {
		_, err := load(t, baseYAML, baseRego+line)
		wantProblem(t, err, "p.rego:3", want)
	}
	for _, dialect := range []string{"rego.v2", "future.keywords.not", "future.keywords"} {
		_, err := load(t, baseYAML, "package p\nimport "+dialect+"\ndecision := 1")
		wantProblem(t, err, "p.rego:2", "")
	}
	mustLoad(t, baseYAML, "package p\nimport rego.v1\ndecision := 1")
	mustLoad(t, baseYAML, "package p\nimport future.keywords.if\ndecision := 1")

	_, err := load(t, baseYAML, "")
	wantProblem(t, err, "p.rego:1", "empty")
	_, err = load(t, baseYAML, baseRego+"decision(x) := yes")
	wantProblem(t, err, File+":5", "not a rule")
	_, err = load(t, baseYAML+strings.Repeat("\n", maxFileBytes), allowAll)
	wantProblem(t, err, File, "limit of 1 MiB")
	_, err = Load(t.Context(), tree.Dir(t.TempDir()), ".", nil)
	wantProblem(t, err, File, "cambium-retrieve init")
}

func TestProfileFolder(t *testing.T) {
	dir := tree.Dir(t.TempDir())
	write(t, dir, "profiles/x/"+File, strings.NewReplacer("p.rego", "../p.rego", "frontmatter.b", "Ledger.b", "**/*.md", "**").Replace(baseYAML))
	write(t, dir, "profiles/p.rego", allowAll)
	p, err := Load(t.Context(), dir, "profiles/x", func(string) error { return nil })
	if err != nil || p.Owner("b") != "ledger.b" || p.InScope("profiles/p.rego") || !p.InScope("profiles/q.rego") {
		t.Fatalf("%+v, %v", p, err)
	}
	_, err = Load(t.Context(), dir, "profiles/x", func(string) error { return errors.New("no such owner") })
	wantProblem(t, err, "profiles/x/retrieval.yaml:7", "no such owner")
}

func TestID(t *testing.T) {
	id := mustLoad(t, baseYAML, allowAll).ID
	windows := func(s string) string { return "\uFEFF" + strings.ReplaceAll(s, "\n", "\r\n") }
	if mustLoad(t, windows(baseYAML), windows(allowAll)).ID != id {
		t.Error("the way the files were saved changes the ID")
	}
	if mustLoad(t, baseYAML+"#", allowAll).ID == id || mustLoad(t, baseYAML, allowAll+"#").ID == id {
		t.Error("an edit leaves the ID as it was")
	}
}

func TestPinnedOPA(t *testing.T) {
	mod, err := os.ReadFile("../../go.mod")
	if err != nil || !strings.Contains(string(mod), "open-policy-agent/opa "+opaVersion) {
		t.Errorf("go.mod does not require OPA %s: review the built-ins, then update opaVersion (%v)", opaVersion, err)
	}
	doc, err := os.ReadFile("../../docs/policy.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range builtins {
		switch b := ast.BuiltinMap[name]; {
		case b == nil || b.Nondeterministic:
			t.Errorf("%s is unknown, or not deterministic", name)
		case b.Infix == "" && !strings.HasPrefix(name, "internal.") && !strings.Contains(string(doc), "`"+name+"`"):
			t.Errorf("docs/policy.md does not list %s", name)
		}
	}
}

// stamped gives every file the same stamp, and counts reads.
type stamped struct {
	tree.Dir
	stamp tree.Stamp
	reads int
}

func (s *stamped) Stat(path string) (tree.Entry, error) {
	entry, err := s.Dir.Stat(path)
	entry.Stamp = s.stamp
	return entry, err
}

func (s *stamped) ReadFile(path string, limit int64) ([]byte, tree.Stamp, error) {
	s.reads++
	data, _, err := s.Dir.ReadFile(path, limit)
	return data, s.stamp, err
}

func TestFresh(t *testing.T) {
	dir := &stamped{Dir: tree.Dir(t.TempDir())}
	write(t, dir.Dir, File, baseYAML)
	write(t, dir.Dir, "p.rego", allowAll)
	p, err := Load(t.Context(), dir, ".", nil)
	if err != nil {
		t.Fatal(err)
	}
	expect := func(when string, fresh bool, reads int) {
		t.Helper()
		if dir.reads = 0; p.Fresh(dir) != fresh || dir.reads != reads {
			t.Errorf("%s: want fresh %v after %d reads; made %d", when, fresh, reads, dir.reads)
		}
	}
	expect("no stamps", true, 2)
	write(t, dir.Dir, "p.rego", strings.Replace(allowAll, "ok", "no", 1))
	expect("an edit of the same size", false, 2)
	write(t, dir.Dir, "p.rego", allowAll)
	dir.stamp = 1
	expect("new stamps", true, 2)
	expect("known stamps", true, 0)
	if err := os.Remove(filepath.Join(string(dir.Dir), File)); err != nil {
		t.Fatal(err)
	}
	expect("deleted", false, 1)
}

func TestScope(t *testing.T) {
	p := mustLoad(t, edit(`["**/*.md"]`, `["**/*.md", "*", ".github/**/*.md", "notes/*.TXT", "**/.git/**", ".cambium/**"]`)+
		`exclude: [Private, "**/drafts/", "old/*.md", "tmp/**"]`, allowAll)
	for want, paths := range map[bool]string{
		true: "a.md README.MD a/b/c.Md LICENSE .github/a/b.md notes/a.txt notes/a.TXT old/sub/a.md privateer/a.md",
		false: "a/b.txt .a.md .obsidian/a.md a/node_modules/b.md .github/.x/a.md a/.github/b.md .git/a.md .cambium/a.md " +
			"retrieval.yaml p.rego grants.yaml Grants.YAML private/a.md PRIVATE/b/c.md a/Drafts/b.md old/A.MD tmp/a.md",
	} {
		for path := range strings.FieldsSeq(paths) {
			if p.InScope(path) != want {
				t.Errorf("InScope(%q) is not %v", path, want)
			}
		}
	}
	for want, dirs := range map[bool]string{true: ". a a/b .github .github/a old old/sub", false: ".git a/.git .obsidian node_modules .github/.x private a/drafts tmp"} {
		for dir := range strings.FieldsSeq(dirs) {
			if p.Enters(dir) != want {
				t.Errorf("Enters(%q) is not %v", dir, want)
			}
		}
	}
}

func FuzzLoad(f *testing.F) {
	for _, c := range yamlMistakes {
		f.Add(c.yaml, allowAll)
	}
	for line := range regoMistakes {
		f.Add(baseYAML, baseRego+line)
	}
	f.Add(baseYAML, allowAll)
	f.Fuzz(func(t *testing.T, yaml, rego string) {
		p, err := load(t, yaml, rego)
		if err == nil {
			if r := p.Read(func(string) (any, error) { return nil, fs.ErrInvalid }); r.Refusal == nil && r.Facts != "{}" {
				t.Errorf("facts from nowhere: %+v", r)
			}
		} else if bad, ok := errors.AsType[*problem.Input](err); !ok || bad.File == "" || bad.Remedy == "" {
			t.Errorf("no file or remedy: %v", err)
		}
	})
}

func BenchmarkLoad(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		if _, err := Load(b.Context(), handbook, ".", nil); err != nil {
			b.Fatal(err)
		}
	}
}
