package cambium

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"slices"
	"strings"

	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/internal/cambium/subset"
	"github.com/cambium-retrieve/retrieve/internal/frontmatter"
	"github.com/cambium-retrieve/retrieve/internal/problem"
)

// The properties that every Profile has.
const (
	lastReviewed = "last_reviewed"
	lastModified = "last_content_modified"
)

const maxFrontmatter = 1 << 20

// rowCopies are the fields that Cambium's writers copy into a page from its row.
var rowCopies = []string{"authoring_status", "coverage_disposition", "next_batch"}

// A page is one file, with its frontmatter as Cambium reads it.
type page struct {
	path   string
	data   []byte
	body   int // where passages start
	fields subset.Value
}

// readPage finds the frontmatter as a plain folder's is found. Cambium overlooks
// a block behind a byte order mark, and a retired page would then pass for active.
func readPage(name string, data []byte) (*page, error) {
	p := &page{path: name, data: data, body: frontmatter.Body(name, data)}
	fail := func(line int, what, remedy string) (*page, error) {
		return nil, &problem.Input{File: name, Line: line, Problem: "the frontmatter " + what, Remedy: remedy}
	}
	if p.body > maxFrontmatter {
		return fail(1, "is never closed, or is larger than the limit of 1 MiB", "move its bulk into the page or another file")
	}
	head := strings.TrimRight(strings.TrimPrefix(string(data[:p.body]), "\uFEFF"), " \t\r\n")
	if head == "" {
		return p, nil
	}
	// The subset takes the opening fence for the start of a document.
	last := strings.LastIndexAny(head, "\r\n") + 1
	block := head[:last]
	if !strings.HasPrefix(strings.TrimSpace(block), "---") || !slices.Contains([]string{"---", "..."}, strings.TrimSpace(head[last:])) {
		return fail(1, "is not YAML between two --- lines", "Cambium reads no other kind")
	}
	var err error
	p.fields, err = subset.Parse(block)
	if fault, ok := errors.AsType[*subset.Error](err); ok {
		return fail(fault.Line, "is not in Cambium's YAML subset: "+fault.Problem, "write each value on one line, and indent with spaces")
	}
	if p.fields.Kind() != subset.Map {
		return fail(p.fields.Line(), "is not a set of keys and values", "start each line with a key and a colon")
	}
	for key, value := range p.fields.All() {
		if strings.ContainsAny(key[:1], `"'{`) {
			return fail(value.Line(), "has a key that starts with a quote or a brace, which Cambium takes as part of its name", "remove it")
		}
	}
	return p, nil
}

var errFences = flaw("the frontmatter ends at one line for a reader, and at another for Cambium's fingerprint",
	"close it with a line that holds only ---, and leave out an empty block")

// fingerprint returns Cambium's digest of a page's content, which leaves out the
// copies that its writers maintain. Only frontmatter between exact fences counts
// as such; any other is hashed as part of the body.
func (p *page) fingerprint(gates []string) (digest.Digest, error) {
	const opening, closing = "---\n", "\n---\n"
	material, body := append(make([]byte, 0, 512), "cambium-semantic-page-v1\x00"+p.path+"\x00"...), p.data
	rest, opened := bytes.CutPrefix(p.data, []byte(opening))
	if _, after, closed := bytes.Cut(rest, []byte(closing)); opened && closed {
		// Text between the two ends could be served without having been reviewed.
		if body = after; len(body) != len(p.data)-p.body {
			return digest.Digest{}, errFences
		}
		material = p.fields.AppendJSON(material, slices.Concat(rowCopies, []string{lastReviewed, lastModified}, gates)...)
	} else {
		material = append(material, "{}"...)
	}
	hash := sha256.New()
	hash.Write(append(material, 0))
	hash.Write(body)
	return digest.Digest(hash.Sum(nil)), nil
}

// Fingerprint returns Cambium's content fingerprint of a page, under a Profile
// whose extension gates manage these fields.
func Fingerprint(path string, data []byte, gates ...string) (digest.Digest, error) {
	p, err := readPage(path, data)
	if err != nil {
		return digest.Digest{}, err
	}
	return p.fingerprint(gates)
}
