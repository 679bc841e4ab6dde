package frontmatter

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/cambium-retrieve/retrieve/internal/text"
)

const bom = "\uFEFF"

var (
	markdown = []string{".md", ".markdown", ".mdown", ".mkd", ".mdx"}

	// An opening fence may name a language, or carry a YAML comment.
	namedFence = regexp.MustCompile(`^---\s*([A-Za-z][A-Za-z0-9 ]*?)?\s*(?:#.*)?$`)
	// Shortcodes, template tags and MDX comments also start with a brace.
	jsonStart   = regexp.MustCompile(`^\{\s*(?:"|$)`)
	blockScalar = regexp.MustCompile(`\s[|>][-+0-9]*\s*(?:#.*)?$`)
)

// A block is where a page's frontmatter lies.
type block struct {
	language   string // "" if there is none
	fence      string // "" for bare JSON
	opening    int    // where its first line starts
	start, end int    // the text to parse
	body       int
	closed     bool
}

// Body returns the offset at which a page's body starts: after a byte order
// mark and any frontmatter. A page whose frontmatter is unclosed has no body.
func Body(path string, page []byte) int { return locate(path, page).body }

func locate(name string, page []byte) block {
	first := len(page) - len(bytes.TrimPrefix(page, []byte(bom)))
	for at := first; at < len(page); {
		end, next := text.Line(page, at)
		line := bytes.TrimFunc(page[at:end], invisible)
		b := block{opening: at, start: next, end: len(page), body: len(page)}
		switch {
		case len(line) == 0:
			at = next
			continue
		case string(line) == "---":
			b.language, b.fence = "yaml", "---"
		case string(line) == "+++":
			b.language, b.fence = "toml", "+++"
		case line[0] == '-' && namedFence.Match(line):
			b.language, b.fence = strings.ToLower(string(namedFence.FindSubmatch(line)[1])), "---"
			if b.language == "" || b.language == "yml" {
				b.language = "yaml"
			}
		case line[0] == '{' && jsonStart.Match(line) && slices.Contains(markdown, strings.ToLower(path.Ext(name))):
			b.language, b.start = "json", at+bytes.IndexByte(page[at:], '{')
			b.closeObject(page)
			return b
		default:
			return block{body: first}
		}
		b.closeFence(page)
		return b
	}
	return block{body: first}
}

// closeFence finds the closing fence. An indented one closes the block too,
// unless it stands within an indented value: to stop there would hide the keys
// that follow.
func (b *block) closeFence(page []byte) {
	margin := len(page) // the least indent so far
	var entry []byte    // the last line at the margin
	inner := 0          // the indent of the first line under it
	for at := b.start; at < len(page); {
		end, next := text.Line(page, at)
		line := bytes.TrimFunc(page[at:end], invisible)
		indent := end - at - len(bytes.TrimLeft(page[at:end], " \t"))
		closes := string(line) == b.fence || b.language == "yaml" && string(line) == "..." && indent <= margin
		switch {
		case closes && (indent <= margin || indent < inner || inner == 0 && !blockScalar.Match(entry)):
			b.end, b.body, b.closed = at, next, true
			return
		case len(line) == 0:
		case indent <= margin:
			margin, entry, inner = indent, line, 0
		case inner == 0:
			inner = indent
		}
		at = next
	}
}

// closeObject finds the end of bare JSON. If it is malformed the block runs to
// the page's end, and parsing it names the cause.
func (b *block) closeObject(page []byte) {
	b.closed = true
	decoder := jsontext.NewDecoder(bytes.NewBuffer(page[b.start:]))
	if decoder.SkipValue() != nil {
		return
	}
	b.end = b.start + int(decoder.InputOffset())
	b.body = b.end
	if end, next := text.Line(page, b.end); len(bytes.TrimSpace(page[b.end:end])) == 0 {
		b.body = next
	}
}

func invisible(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' || r == '\u200B' }
