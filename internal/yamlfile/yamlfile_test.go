package yamlfile

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/cambium-retrieve/retrieve/internal/problem"
)

// read walks a document with every accessor, and prints what it holds.
func read(data string) (string, error) {
	doc := Parse("f.yaml", []byte(data))
	top := doc.Fields("name", "mode", "live", "paths", "value", "teams")
	out := fmt.Sprintf("%s %s %v %q %#v", top["name"].Required("x").Text(), top["mode"].OneOf("fast", "slow"),
		top["live"].Bool(true), top["paths"].Patterns(), top["value"].Value())
	members := 0
	for _, team := range top["teams"].Entries() {
		members += len(team.List())
	}
	return fmt.Sprint(out, " ", members), doc.Err()
}

var equivalent = []string{
	"name: a\nmode: fast\nlive: false\npaths: [docs]\nvalue: 2027-01-02\nteams: {x: [p], y: [p]}",
	"\uFEFF\r\n---\r\nName: ' a '\r\nMODE: Fast\r\nlive: \"No\"\r\npaths: ./docs/\r\nvalue: '2027-01-02'\r\nteams:\r\n  x: &t p\r\n  y: *t\r\n---\r\n",
}

func TestFormsAgree(t *testing.T) {
	for _, data := range equivalent {
		if got, err := read(data); err != nil || got != `a fast false ["docs"] "2027-01-02" 2` {
			t.Errorf("%q gives %s, %v", data, got, err)
		}
	}
}

var mistakes = []struct {
	data string
	line int
	want string
}{
	{"", 1, "name is missing"},
	{"- a", 1, "must be a mapping"},
	{"name: a\ntitle: b", 2, `unknown key "title"`},
	{"name: a\n\nNAME: b", 3, "collides with the one on line 1"},
	{"name: [a]", 1, "single value"},
	{"name: ''", 1, "is empty"},
	{"name: a\nmode: quick", 2, "use fast or slow"},
	{"name: a\nlive: 1", 2, "use true or false"},
	{"name: a\npaths: a, b", 2, "one value or several"},
	{"name: a\npaths: a,b", 2, "one value or several"},
	{"name: a\npaths: x{a,b}; y{c,d}", 2, "one value or several"},
	{"name: a\npaths:\n  a\n  b", 2, "one value or several"},
	{"name: a\npaths:\n- a\n  - b", 3, "one value or several"},
	{"name: a\npaths: |\n  a\n  b", 2, "one value or several"},
	{"name: a\npaths: >\n  a\n  b", 2, "one value or several"},
	{"name: a\npaths:\n  -a", 2, "starts with a dash"},
	{"name: a\npaths: [“a”]", 2, "typographic quote"},
	{"name: a\npaths: a\u00a0# why", 2, "no-break space"},
	{"name: a\npaths: 'a\u200b'", 2, `"a\u200b" holds an invisible`},
	{"name: a\npaths: \u202aa", 2, "invisible"},
	{"name: a\npaths:\n- a\n- ../b", 4, "not a path pattern"},
	{"name: a\nvalue: {a: b}", 2, "single value or a list"},
	{"name: a\n---\nmode: fast", 3, "second YAML document"},
	{"name: a\npaths: **/*.md", 2, "put quotes around"},
	{"name: a\npaths: *docs", 2, "unknown anchor"},
	{"name: a\n\tmode: fast", 2, "indented with a tab"},
	{"name: a\nmode:\u00a0fast\nlive: true", 2, "no-break space"},
	{"name:\u00a0a\nmode: fast", 2, "no-break space"},
	{"name: a\nmode: fast\npaths: [a, b\nlive: true", 3, "not valid YAML"},
	{"name: a\nmode: fast\n- b", 3, "not valid YAML"},
	{"name: a\nmode: fast\nlive: caf\xe9", 3, "UTF-8"},
}

func TestMistakes(t *testing.T) {
	for _, c := range mistakes {
		_, err := read(c.data)
		if p, ok := errors.AsType[*problem.Input](err); !ok || p.File != "f.yaml" || p.Line != c.line || p.Remedy == "" || !strings.Contains(p.Error(), c.want) {
			t.Errorf("%q gives %v; want line %d and %q", c.data, err, c.line, c.want)
		}
	}
}

func TestOddItemsThatAreMeant(t *testing.T) {
	got, err := read("name: a\r\npaths:\r\n- &a My notes # why\r\n- *a\r\n- a/*.{md,mdx}\r\n- 'a, b'\r\n- '-a'\r\n- Ann’s\r\n- >-\r\n  a/b\r\n")
	if want := `["My notes" "My notes" "a/*.{md,mdx}" "a, b" "-a" "Ann’s" "a/b"]`; err != nil || !strings.Contains(got, want) {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestAliasLimit(t *testing.T) {
	for teams, refused := range map[int]bool{500: false, 2000: true} {
		var data strings.Builder
		data.WriteString("name: a\nteams:\n  all: &all [" + strings.Repeat("p,", 1000) + "]\n")
		for i := range teams {
			fmt.Fprintf(&data, "  t%d: *all\n", i)
		}
		if _, err := read(data.String()); refused != (err != nil) || refused && !strings.Contains(err.Error(), "aliases expand") {
			t.Errorf("%d teams: %v", teams, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, data := range equivalent {
		f.Add(data)
	}
	for _, c := range mistakes {
		f.Add(c.data)
	}
	f.Fuzz(func(t *testing.T, data string) {
		if _, err := read(data); err != nil {
			if p, ok := errors.AsType[*problem.Input](err); !ok || p.Line < 1 || p.Remedy == "" {
				t.Errorf("no line or remedy: %v", err)
			}
		}
	})
}
