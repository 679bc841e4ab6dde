package digest_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/cambium-retrieve/retrieve/digest"
)

func ExampleOf() {
	fmt.Println(digest.Of([]byte("abc")))
	// Output: sha256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad
}

func ExampleParse() {
	_, err := digest.Parse("BA7816BF")
	fmt.Println(err)
	// Output: a digest is "sha256:" and 64 lower-case hex digits
}

func FuzzParse(f *testing.F) {
	good := digest.Of(nil).String()
	for _, seed := range []string{good, "", good[7:], good[:70], good + "00", good + "\n", good[:70] + "g", good[:70] + "A", strings.ToUpper(good)} {
		f.Add(seed)
	}
	spelling := regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)
	f.Fuzz(func(t *testing.T, text string) {
		d, err := digest.Parse(text)
		switch {
		case (err == nil) != spelling.MatchString(text):
			t.Errorf("Parse(%q): %v", text, err)
		case err != nil && !d.IsZero():
			t.Errorf("Parse(%q) failed, and left %s", text, d)
		case err == nil && (d.String() != text || "sha256:"+d.Hex() != text):
			t.Errorf("Parse(%q) = %s", text, d)
		}
	})
}

func TestCompareAsSpelt(t *testing.T) {
	for i := range 256 {
		a, b := digest.Of([]byte{byte(i)}), digest.Of([]byte{byte(i / 2)})
		if got, want := a.Compare(b), strings.Compare(a.String(), b.String()); got != want {
			t.Errorf("%s and %s compare as %d, want %d", a, b, got, want)
		}
	}
}
