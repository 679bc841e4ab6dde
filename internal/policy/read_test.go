package policy

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cambium-retrieve/retrieve/internal/canon"
	"github.com/cambium-retrieve/retrieve/internal/frontmatter"
)

func sourceOf(t testing.TB, page string) func(string) (any, error) {
	t.Helper()
	fields, err := frontmatter.Parse("a.md", []byte(page))
	if err != nil {
		t.Fatal(err)
	}
	return func(from string) (any, error) { return fields.Lookup(strings.TrimPrefix(from, "frontmatter.")) }
}

func read(t *testing.T, p *Policy, yaml string) Reading {
	t.Helper()
	return p.Read(sourceOf(t, "---\n"+yaml+"\n---\n"))
}

func TestFactTypes(t *testing.T) {
	for declared, forms := range map[string]map[string]string{ // what a page says, and the fact or the refusal
		"string": {
			"' x '": `"x"`, "2027-01-02": `"2027-01-02"`, "no": `"no"`, "[[A page]]": `"[[A page]]"`, `"<é\n\u2028>"`: "\"<é\\n\u2028>\"",
			"": FactMissing, "' '": FactMissing, "null": FactMissing, "1": FactIllTyped, "true": FactIllTyped, "[x]": FactIllTyped,
			"{x: y}": FactIllTyped, "x\nA: y": FactAmbiguous,
		},
		"string, values: [Draft, final], default: FINAL": {"dRAFT": `"Draft"`, "": `"final"`, "drfat": FactIllTyped},
		`string, default: ""`:                            {"": `""`, "x": `"x"`},
		"date": {
			"2027-01-02": `"2027-01-02"`, "2027-01-02T23:30:00-08:00": `"2027-01-02"`, "Jan 2, 2027": `"2027-01-02"`, "20270102": `"2027-01-02"`,
			"03/04/2027": FactAmbiguous, "2027-02-30": FactIllTyped, "[2027-01-02]": FactIllTyped,
		},
		"date, default: 2030-01-31": {"": `"2030-01-31"`},
		"bool":                      {"true": "true", "Yes": "true", "'FALSE'": "false", "no": "false", "1": FactIllTyped, "[true]": FactIllTyped},
		"bool, default: false":      {"": "false", "maybe": FactIllTyped},
		"int": {
			"-3": "-3", "'42'": "42", "1e3": "1000", "010": "10", "9007199254740991": "9007199254740991",
			"9007199254740992": FactIllTyped, "1.5": FactIllTyped, ".nan": FactIllTyped, "true": FactIllTyped,
		},
		"list": {
			"[b, a]": `["b","a"]`, "x": `["x"]`, "[]": "[]", "[x, null, '']": `["x"]`, "[[A, b]]": `["[[A, b]]"]`, "\n- [[A]]\n- [[2027]]": `["[[A]]","[[2027]]"]`,
			"": FactMissing, "[1]": FactIllTyped, "[[a], [b]]": FactIllTyped, "{x: y}": FactIllTyped,
		},
		"list, values: [x], default: []": {"X": `["x"]`, "": "[]", "[x, z]": FactIllTyped},
	} {
		p := mustLoad(t, edit("string", declared), baseRego+"decision := input.facts.a")
		for form, want := range forms {
			r := read(t, p, "a: "+form)
			got := strings.TrimSuffix(strings.TrimPrefix(r.Facts, `{"a":`), "}")
			if r.Refusal != nil {
				if got = r.Refusal.Reason; r.Refusal.Outcome != Unsupported || !strings.HasPrefix(r.Refusal.Detail, "a (frontmatter.a) ") {
					t.Errorf("%s, %q: %+v", declared, form, r.Refusal)
				}
			}
			if got != want {
				t.Errorf("%s, %q: got %s, want %s", declared, form, got, want)
			}
		}
	}
}

// A fact that a rule reads unseen would reach Rego as absent, and fail open.
func TestFactsThatARuleCanRead(t *testing.T) {
	const none, a, both = `{}`, `{"a":"1"}`, `{"a":"1","b":"2"}`
	for rego, want := range map[string]string{
		"decision := yes\nunused if input.facts.b":                                   none,
		`decision := yes if input.facts["a"]`:                                        a,
		"decision := yes if not no\nno if input.facts.a":                             a,
		"decision := yes if f(1)\nf(_) if input.facts.a":                             a,
		"default decision := 0\ndecision := input.facts.a":                           a,
		`decision := {"1": yes}[input.facts.a]`:                                      a,
		`decision := $"{input.facts.a}"`:                                             a,
		"decision := [x | x := input.facts.a]":                                       a,
		"decision := yes if every x in [1] { x != input.facts.a }":                   a,
		"decision := yes if r[_]\nr[input.facts.a] := 1":                             a,
		"decision := yes if { lower(\"\") with lower as f }\nf(_) := input.facts.a":  a,
		"decision := yes if input.facts.a else := input.facts.b":                     both,
		"decision := yes if { some k; input.facts[k] }":                              both,
		`decision := object.get(input.facts, "a", 0)`:                                both,
		"decision := yes if { f := input.facts; f.a; g := f; not g.b }":              both,
		"decision := yes if { f := input.facts; f.a; every x in [1] { x != f.b } }":  both,
		"decision := yes if every x in [1] { f := input.facts; x != f.a; x != f.b }": both,
		"decision := yes if { some k in [1]; r[k].y }\nr.x.y if input.facts.a":       a,
		"import input.facts as f\ndecision := f.a":                                   a,
	} {
		if r := read(t, mustLoad(t, baseYAML, baseRego+rego), "{a: '1', b: '2'}"); r.Facts != want {
			t.Errorf("%s\nreads %+v, want %s", rego, r, want)
		}
	}
}

func TestClassesAndReferences(t *testing.T) {
	const extra = "class_by: A\nreferences: {sources: {from: frontmatter.s}}"
	rego := baseRego + "decision := yes\nguide := input.facts"
	listed := mustLoad(t, edit(`"*": data.p.decision`, "Guide: data.p.guide")+extra, rego)
	open := mustLoad(t, edit("{", "{Guide: data.p.guide, ")+extra, rego)
	for _, c := range []struct {
		p       *Policy
		page    string
		want    Reading
		refusal string
	}{
		{listed, "{a: GUIDE, b: x, s: ./B.md}", Reading{Class: "Guide", Rule: "data.p.guide", Facts: `{"a":"Guide","b":"x"}`, Sources: []string{"./B.md"}}, ""},
		{listed, "a: guide", Reading{Class: "Guide", Rule: "data.p.guide"}, FactMissing},
		{listed, "a: memo", Reading{Class: "memo"}, NoRule},
		{open, "{a: memo, b: [unread]}", Reading{Class: "memo", Rule: "data.p.decision", Facts: "{}"}, ""},
		{open, "{a: memo, s: {x: y}}", Reading{Class: "memo", Rule: "data.p.decision"}, FactIllTyped},
		{open, "b: x", Reading{}, FactMissing},
	} {
		got, refusal := read(t, c.p, c.page), ""
		if got.Refusal != nil {
			refusal, got.Refusal = got.Refusal.Reason, nil
		}
		if !cmp.Equal(got, c.want) || refusal != c.refusal {
			t.Errorf("%s: got %+v, refusal %q", c.page, got, refusal)
		}
	}
}

func FuzzFactsAreCanonical(f *testing.F) {
	p := mustLoad(f, edit("string", "list"), baseRego+"decision := input.facts")
	for _, seed := range []string{"x", "\x00\x1f\x7f\"\\", "<\u2028🙂", "\xff", " "} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		if r := p.Read(func(string) (any, error) { return s, nil }); r.Refusal == nil {
			s = strings.TrimSpace(s)
			if want, err := canon.Marshal(map[string]any{"a": []string{s}, "b": s}); err != nil || r.Facts != string(want) {
				t.Errorf("got %s, want %s, %v", r.Facts, want, err)
			}
		}
	})
}
