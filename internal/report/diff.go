package report

import (
	"regexp"
	"strings"

	"github.com/sergi/go-diff/diffmatchpatch"
)

// An edit is a run of text that was kept, or is only in the old or the new.
type edit struct {
	Text     string
	Old, New bool
}

var token = regexp.MustCompile(`(?s)[\pL\pN]+|.`)

// diff compares whole words: "sixteen" to "eighteen" is one change, not two letters'.
func diff(before, after string) []edit {
	if before == after {
		return []edit{{Text: after}}
	}
	const first = 0x10000 // the library compares runes, and these are clear of the surrogates
	var words []string
	codes := map[string]rune{}
	encode := func(text string) (runes []rune) {
		for _, word := range token.FindAllString(text, -1) {
			if codes[word] == 0 {
				codes[word], words = first+rune(len(words)), append(words, word)
			}
			runes = append(runes, codes[word])
		}
		return runes
	}
	differ := diffmatchpatch.New()
	var edits []edit
	for _, d := range differ.DiffCleanupSemantic(differ.DiffMainRunes(encode(before), encode(after), false)) {
		var text strings.Builder
		for _, code := range d.Text {
			text.WriteString(words[code-first])
		}
		edits = append(edits, edit{text.String(), d.Type == diffmatchpatch.DiffDelete, d.Type == diffmatchpatch.DiffInsert})
	}
	return edits
}
