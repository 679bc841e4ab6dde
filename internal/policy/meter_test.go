package policy

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"
)

// doubling returns the lines of a body that applies a step, in which @ is the
// value so far, forty times.
func doubling(seed, step string) string {
	body := "v0 := " + seed
	for i := range 40 {
		body += fmt.Sprintf("\nv%d := %s", i+1, strings.ReplaceAll(step, "@", fmt.Sprint("v", i)))
	}
	return body + "\ncount([v40]) > 0"
}

// Unmetered, each greedy rule would build a gigabyte or more.
func TestMemoryIsMetered(t *testing.T) {
	preamble := "text := input.facts.a\nletters := split(text, \"\")\ntwice(x) := [x, x]\nwide(x) := [" + strings.Repeat("x, ", 1000) + "]\n" +
		"seen contains x if some x in twice(\"x\")\nsizes[x] := count(x) if some x in seen\n"
	for _, test := range []struct {
		name, body string
		greedy     bool
	}{
		{"ordinary use", `sprintf("%03d%% of 2027 %v", [count(replace(concat(", ", letters), "x", "yz")), twice(1.5e3)]) != $"{text}"`, false},
		{"a loop over a long list", `count({upper(x) | some x in letters; x in {"x", "y"}}) == 1`, false},
		{"partial rules", `count(seen) == 1; sizes.x == 1; every x in twice(1) { x == 1 }`, false},

		{"concat, doubled", doubling("text", `concat("", [@, @])`), true},
		{"template, doubled", doubling("text", `$"{@}{@}"`), true},
		{"array, doubled", doubling("letters", `array.concat(@, @)`), true},
		{"product, doubled", doubling(`1e-3`, `@ * @`), true},
		{"nesting, doubled", doubling("input.facts", `{"a": @, "b": @}`), true},
		{"nesting by a function", doubling("input.facts", `twice(@)`), true},
		{"long separator", `concat(text, letters) != ""`, true},
		{"long replacement", `replace(text, "", text) != ""`, true},
		{"argument repeated", `sprintf(replace(text, "x", "%[1]s"), [text]) != ""`, true},
		{"wide padding", `sprintf(replace(text, "x", "%999999[1]d"), [1]) != ""`, true},
		{"many copies", `count([upper(text) | some _ in letters]) > 0`, true},
		{"many items", `count([1 | letters[_]; letters[_]]) > 0`, true},
		{"wide result", `wide(letters)`, true},
	} {
		t.Run(test.name, func(t *testing.T) {
			p := mustLoad(t, baseYAML, baseRego+preamble+"decision := yes if {\n"+test.body+"\n}")
			p.engine.timeLimit = time.Minute
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			v, err := p.Decide(t.Context(), "data.p.decision", `{"a":"`+strings.Repeat("x", 40_000)+`"}`, "")
			runtime.ReadMemStats(&after)
			if stopped := v.Reason == RuleFailed && strings.Contains(v.Detail, "limit of 64 MiB"); err != nil || stopped != test.greedy || !stopped && v.Outcome != Eligible {
				t.Errorf("got %+v, %v", v, err)
			}
			if total := after.TotalAlloc - before.TotalAlloc; total > 512<<20 {
				t.Errorf("it allocated %d MiB, garbage included", total>>20)
			}
		})
	}
}
