package text

import (
	"regexp"
	"strings"
	"testing"
)

func TestClean(t *testing.T) {
	for name, saved := range map[string]string{
		"clean":    "é\nb\n",
		"BOM":      "\uFEFFé\nb\n",
		"CRLF":     "é\r\nb\r\n",
		"mixed":    "é\rb\r\n",
		"UTF-16LE": "\xff\xfe\xe9\x00\r\x00\n\x00b\x00\n\x00",
		"UTF-16BE": "\xfe\xff\x00\xe9\x00\n\x00b\x00\n",
	} {
		if got := string(Clean([]byte(saved))); got != "é\nb\n" {
			t.Errorf("%s: got %q", name, got)
		}
	}
	// A parser must get to see bad bytes, or two names could become one.
	for _, saved := range []string{"caf\xe9", "\uFEFFcaf\xe9"} {
		if got := string(Clean([]byte(saved))); got != "caf\xe9" {
			t.Errorf("Clean(%q) = %q", saved, got)
		}
	}
}

func FuzzLine(f *testing.F) {
	for _, seed := range []string{"", "a", "a\n", "\r\r\n\n\rb", strings.Repeat("a", 255) + "\r\nb", strings.Repeat("a", 600) + "\rb\n"} {
		f.Add([]byte(seed))
	}
	terminator := regexp.MustCompile(`\r\n|\r|\n|\z`)
	f.Fuzz(func(t *testing.T, data []byte) {
		for at, number := 0, 1; at < len(data); number++ {
			want := terminator.FindIndex(data[at:])
			end, next := Line(data, at)
			if end != at+want[0] || next != at+want[1] {
				t.Fatalf("Line(%d) = %d, %d; want %v from there", at, end, next, want)
			}
			if first, last := LineNumber(data, at), LineNumber(data, next-1); first != number || last != number {
				t.Fatalf("line %d is numbered %d to %d", number, first, last)
			}
			at = next
		}
	})
}
