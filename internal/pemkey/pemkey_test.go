package pemkey

import (
	"crypto/ed25519"
	"fmt"
	"strings"
	"testing"
)

func TestNoKeyGoesMissing(t *testing.T) {
	key := string(Public(make(ed25519.PublicKey, ed25519.PublicKeySize)))
	for _, c := range []struct{ name, data, want string }{
		{"among words", "The old key:\n" + key + "The new:\n" + key + "Regards", "2 <nil>"},
		{"joined on Windows", "\ufeff" + key + "\ufeff" + key, "2 <nil>"},
		{"indented", key + "  " + strings.ReplaceAll(key, "\n", "\n  "), "2 <nil>"},
		{"commented out", key + "# " + key, "1 <nil>"},
		{"on one line", key + strings.ReplaceAll(key, "\n", " "), "on line 4 "},
		{"cut short", key[:40] + "\n" + key, "on line 1 "},
	} {
		keys, err := ParsePublic([]byte(c.data))
		if got := fmt.Sprint(len(keys), err); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}
