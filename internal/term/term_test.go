package term

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestLine(t *testing.T) {
	for text, want := range map[string]string{
		"naïve\t海象 👩‍🔬 'a' \\n": "naïve\t海象 👩‍🔬 'a' \\n",
		"\x1b[2J\a\x7f":         `\x1b[2J\a\x7f`,
		"a\r\nb\u2028c":         `a\r\nb\u2028c`,
		"\u009b1A\u202egnp.exe": `\u009b1A\u202egnp.exe`,
		"\x9b1A":                "\ufffd1A",
	} {
		if got := Line(text); got != want {
			t.Errorf("Line(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestBlock(t *testing.T) {
	if got, want := Block("> ", "a \r\n\nb\rc\x1b"), "> a\n>\n> b\n> c\\x1b\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzBlock(f *testing.F) {
	for _, seed := range []string{"", "a\r\nb", "\x1b]0;title\a", "\xc2\x85\xff"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for line := range strings.Lines(Block(">", text)) {
			acts := func(c rune) bool { return c < ' ' && c != '\t' || 0x7f <= c && c < 0xa0 || 0x2028 <= c && c <= 0x202e }
			if line[0] != '>' || !utf8.ValidString(line) || strings.ContainsFunc(line[:len(line)-1], acts) {
				t.Errorf("%q gives the line %q", text, line)
			}
		}
	})
}
