package envelope_test

import (
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json"

	"github.com/cambium-retrieve/retrieve/envelope"
)

func TestQuote(t *testing.T) {
	const before, passage = "\ufeff# Café\r\n", "It’s “paid”  leave:\r\n  16\u00a0weeks 😀 in all. It's paid."
	e := citing(before, passage)
	for _, c := range []struct {
		quotation string
		match     envelope.Match
		text      string
	}{
		{"“paid”  leave", envelope.Exact, "“paid”  leave"},
		{"It's", envelope.Exact, "It's"}, // though a looser match comes first
		{passage, envelope.Exact, passage},
		{"leave: 16 weeks", envelope.SpacingDiffers, "leave:\r\n  16\u00a0weeks"},
		{"\n😀 in all.\n", envelope.SpacingDiffers, "😀 in all."},
		{`It's "paid"`, envelope.QuotesDiffer, "It’s “paid”"},
		{"It’s paid.", envelope.QuotesDiffer, "It's paid."},
		{`"paid" leave`, envelope.BothDiffer, "“paid”  leave"},
		{"18 weeks", envelope.NotInThePassage, ""},
		{"16weeks", envelope.NotInThePassage, ""},
		{"IN ALL", envelope.NotInThePassage, ""},
		{"Café", envelope.NotInThePassage, ""},
		{"\xf0\x9f", envelope.NotInThePassage, ""},
		{" ", envelope.NotInThePassage, ""},
		{"", envelope.NotInThePassage, ""},
	} {
		q := e.Quote(c.quotation)
		if q.Match != c.match || q.Text != c.text || (before + passage)[q.Span.Start:q.Span.End] != c.text {
			t.Errorf("%q: got %+v, want %s %q", c.quotation, q, c.match, c.text)
		}
	}
}

// picks fails unless each kind of offset picks want from text.
func picks(t *testing.T, text string, o envelope.Offsets, want string) {
	t.Helper()
	runes := []rune(text)
	for unit, got := range map[string]string{
		"bytes":       text[o.Bytes.Start:o.Bytes.End],
		"code points": string(runes[o.CodePoints.Start:o.CodePoints.End]),
		"UTF-16":      string(utf16.Decode(utf16.Encode(runes)[o.UTF16.Start:o.UTF16.End])),
	} {
		if got != want {
			t.Errorf("in %s it picks %q, want %q", unit, got, want)
		}
	}
}

// Spec: VER-5.
func FuzzQuote(f *testing.F) {
	f.Add("a 😀\u2003 “b” é", `😀 "b"`)
	f.Add("😀😀 x", "😀 x")
	f.Add(" \n", "x")
	f.Fuzz(func(t *testing.T, passage, quotation string) {
		if !utf8.ValidString(passage) || !utf8.ValidString(quotation) {
			return
		}
		q := (&envelope.Envelope{Passage: passage}).Quote(quotation)
		exact := strings.Contains(passage, quotation) && strings.TrimSpace(quotation) != ""
		if exact != (q.Match == envelope.Exact) || exact && q.Text != quotation {
			t.Errorf("got %+v", q)
		}
		picks(t, passage, q.InPassage, q.Text)
	})
}

func TestTarget(t *testing.T) {
	const before, passage = "\ufeff😀 é\r\n", "x😀y"
	e := citing(before, passage)
	const want = `{"type":"SpecificResource","source":"handbook/time%20off.md","selector":[` +
		`{"type":"TextQuoteSelector","exact":"x😀y"},` +
		`{"type":"TextPositionSelector","start":6,"end":9,"utf16":{"start":7,"end":11}},` +
		`{"type":"DataPositionSelector","start":12,"end":18}]}`
	target := must(e.Target([]byte(before + passage)))
	if got := string(must(json.Marshal(target))); got != want {
		t.Errorf("got %s", got)
	}
	s := target.Selectors
	picks(t, before+passage, envelope.Offsets{Bytes: *s[2].Range, CodePoints: *s[1].Range, UTF16: *s[1].UTF16}, passage)
	if _, err := e.Target([]byte(before + passage + "\n")); err == nil {
		t.Error("it took another file")
	}
}
