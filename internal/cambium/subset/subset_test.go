package subset_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"

	"github.com/cambium-retrieve/retrieve/internal/cambium/subset"
)

var values = map[string]string{
	"":                                      `{}`,
	"# only a comment\n":                    `{}`,
	"---\na: 1\n...\n":                      `{"a":1}`,
	"b: 2026-01-02\na: 10:30":               `{"a":"10:30","b":"2026-01-02"}`,
	"a: [yes, NO, True, on, yeſ]":           `{"a":[true,false,true,"on","yeſ"]}`,
	"a:\nb: ~\nc: NULL":                     `{"a":null,"b":null,"c":null}`,
	"a: [007, -0, -012, 1.10, 1e3, .5, 1.]": `{"a":[7,0,-12,1.1,"1e3",".5","1."]}`,
	"a: [1.0, -0.0, 0.00001, 0.0001]":       `{"a":[1.0,-0.0,1e-05,0.0001]}`,
	"a: 10000000000000000.0":                `{"a":1e+16}`,
	"a: 123456789012345678901234567890":     `{"a":123456789012345678901234567890}`,
	"a: [٤٢, ３.５]":                          `{"a":[42,3.5]}`,
	`a: "x\ny"`:                             `{"a":"x\\ny"}`,
	`a: ["x, y"]`:                           `{"a":["\"x","y\""]}`,
	"a: [[Page]]":                           `{"a":[["Page"]]}`,
	"a: [x,,]\nb: [ ]\nc: {}":               `{"a":["x",null,null],"b":[],"c":{}}`,
	"a: {b: 1}\nc: &x y\nd: |\ne: f: g":     `{"a":"{b: 1}","c":"&x y","d":"|","e":"f: g"}`,
	"a:b\n\"c\": 1":                         `{"\"c\"":1,"a":"b"}`,
	"a: it's # c\nb: x # c\nc: x#y":         `{"a":"it's # c","b":"x","c":"x#y"}`,
	"a: <é&>\u00a0":                         `{"a":"<é&>"}`,
	"a: 1\r\nb: 2\rc: 3\u2028d: 4\fe: 5":    `{"a":1,"b":2,"c":3,"d":4,"e":5}`,
	"a:\n- 1\n-\n- b:c\nd: 2":               `{"a":[1,null,"b:c"],"d":2}`,
	"-   a: 1\n    b:\n      - c\n-\n  - d": `[{"a":1,"b":["c"]},["d"]]`,
	"- 'a': 1":                              `["'a': 1"]`,
}

func TestValues(t *testing.T) {
	for text, want := range values {
		doc, err := subset.Parse(text)
		if got := string(doc.AppendJSON(nil)); err != nil || got != want {
			t.Errorf("%q gives %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestAccess(t *testing.T) {
	doc, err := subset.Parse("version: 1.10\nlist:\n  - 'a'\n  - 2\n  - null\nmap:\n  on: yes\n  x: 0.5\n")
	if err != nil {
		t.Fatal(err)
	}
	got := []any{doc.Get("version").Text(), doc.Get("list").Texts(), doc.Get("map").Get("x").Line(), doc.Get("no").Get("such").Kind(), doc.Any(), string(doc.AppendJSON(nil, "list", "map"))}
	want := []any{
		"1.10", []string{"a", "2", ""}, 8, subset.Absent,
		map[string]any{"version": 1.1, "list": []any{"a", 2, nil}, "map": map[string]any{"on": true, "x": 0.5}}, `{"version":1.1}`,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestErrors(t *testing.T) {
	var wide, deep strings.Builder
	for i := range 100 {
		fmt.Fprintf(&wide, "k%d: 1\n", i)
		fmt.Fprintf(&deep, "%*sk:\n", i, "")
	}
	for text, want := range map[string]string{
		"a: 1\n\na : 2":              "line 3: its key is repeated",
		wide.String() + "k50: 2":     "line 101: its key is repeated",
		"a:\n\tb: 1":                 "line 2: it is indented with a tab",
		"a: 1\n \t\n":                "line 2: it is indented with a tab",
		"a: 1\n---\nb: 2":            "line 2: a second document",
		"a: 1\n...\nb: 2":            "line 3: a second document",
		" ---":                       "line 1: a document marker is indented",
		"a: |\n  text":               "line 2: its indentation",
		"a: 1\n- b":                  "line 2: its indentation",
		"a: 1\nsecret":               "line 2: it is not a key",
		"a: \xff":                    "line 1: the text is not UTF-8",
		deep.String():                "line 66: it nests deeper",
		"a: " + nested("[", "]", 99): "line 1: it nests deeper",
	} {
		_, err := subset.Parse(text)
		if _, ok := errors.AsType[*subset.Error](err); !ok || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%.40q gives %v; want %s", text, err, want)
		}
	}
}

func nested(opening, closing string, depth int) string {
	return strings.Repeat(opening, depth) + strings.Repeat(closing, depth)
}

func FuzzParse(f *testing.F) {
	for text := range values {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		doc, err := subset.Parse(text)
		if _, again := subset.Parse(strings.ReplaceAll(text, "\n", "\r\n")); (err == nil) != (again == nil) {
			t.Fatalf("line endings matter: %v, %v", err, again)
		}
		if err != nil {
			return
		}
		if encoded := doc.AppendJSON(nil); !jsontext.Value(encoded).IsValid() && !strings.Contains(string(encoded), "Infinity") {
			t.Fatalf("%s is not JSON", encoded)
		}
		if doc.Any() == nil {
			t.Fatal("a document is a map or a list")
		}
	})
}
