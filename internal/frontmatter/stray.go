package frontmatter

import (
	"bytes"
	"maps"
	"regexp"
	"slices"

	"github.com/cambium-retrieve/retrieve/internal/text"
)

var (
	comments   = [][2]string{{"<!--", "-->"}, {"{/*", "*/}"}, {"//", "\n"}}
	looseFence = regexp.MustCompile(`^(?:-{3,}|\+{3,}|[—–][-—–]*|\{)$`)
	fieldLine  = regexp.MustCompile(`^["']?([\pL_][\pL\d_-]{0,63})["']? *[:=]`)
)

// strays returns the keys of fields that are typed where no frontmatter can be:
// under a comment, in a second block, between fences that an editor made into
// dashes, or at the top of a page with no fences. They could also be prose, so
// they are not read. But those keys then have no sure value, and a draft does not
// pass for a page that says nothing.
func (b block) strays(page []byte) (keys []string) {
	body := skipComments(page[b.body:])
	body = body[:min(len(body), maxBytes)]
	if keys = wholeBlock(body); keys != nil {
		return keys
	}
	end, at := text.Line(body, 0)
	fenced := looseFence.Match(bytes.TrimSpace(body[:end]))
	if !fenced && b.end > b.start { // after frontmatter, unless that is only a doubled fence
		return nil
	}
	if !fenced {
		at = 0
	}
	for at < len(body) {
		end, next := text.Line(body, at)
		line := bytes.TrimSpace(body[at:end])
		field := fieldLine.FindSubmatch(line)
		switch {
		case field != nil:
			keys = append(keys, string(field[1]))
		case fenced && (len(line) == 0 || keys != nil && line[0] == '#'):
		case len(line) == 0, keys == nil, !bytes.ContainsAny(body[at:at+1], " \t-["), looseFence.Match(line): // no part of a value
			return keys
		}
		at = next
	}
	return keys
}

// wholeBlock returns the keys of a block that opens a body, if it would have been
// sound frontmatter at the top of the page.
func wholeBlock(body []byte) []string {
	b := locate("", body)
	if _, known := languages[b.language]; !known || !b.closed {
		return nil
	}
	root, _ := Document(b.language, body[b.start:b.end])
	members, _ := root.(map[string]any)
	return slices.Sorted(maps.Keys(members))
}

// skipComments drops the white space and the comments that open a body.
func skipComments(body []byte) []byte {
	for {
		body = bytes.TrimLeftFunc(body, invisible)
		i := slices.IndexFunc(comments, func(marks [2]string) bool { return bytes.HasPrefix(body, []byte(marks[0])) })
		if i < 0 {
			return body
		}
		_, body, _ = bytes.Cut(body, []byte(comments[i][1]))
	}
}
