package corpus

import (
	"bytes"
	"unicode/utf8"

	"github.com/cambium-retrieve/retrieve/internal/policy"
	"github.com/cambium-retrieve/retrieve/internal/text"
)

// notText refuses a page that is not UTF-8 text. A NUL is refused too: it is
// how UTF-16 without a byte order mark shows, and jsonb cannot store one.
func notText(data []byte) *policy.Verdict {
	at := bytes.IndexByte(data, 0)
	if at < 0 && utf8.Valid(data) {
		return nil
	}
	for at = 0; ; {
		r, size := utf8.DecodeRune(data[at:])
		if r == 0 || r == utf8.RuneError && size == 1 {
			return refusal("not-utf-8", "byte 0x%02x on line %d is not UTF-8 text; save the page as UTF-8", data[at], text.LineNumber(data, at))
		}
		at += size
	}
}
