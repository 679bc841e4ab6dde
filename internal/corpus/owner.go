package corpus

import (
	"strings"

	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/internal/frontmatter"
	"github.com/cambium-retrieve/retrieve/manifest"
)

// An owner is whoever owns the facts about pages.
type owner interface {
	// Key changes whenever any fact, or the identity, could. Every page is then
	// read again.
	Key() digest.Digest
	Identity(policyFiles []string) (manifest.Standards, manifest.Profile)
	// Facts returns the source of one page's facts, or why its frontmatter
	// cannot be read. It is called concurrently.
	Facts(path string, page []byte) (func(from string) (any, error), error)
}

// locatePolicy finds the policy's folder, and the check on its facts' sources.
func (o *Observer) locatePolicy() (dir string, check func(from string) error, err error) {
	return ".", nil, nil
}

// observeOwner brings o.owner up to date.
func (o *Observer) observeOwner() error {
	o.owner = plain{}
	return nil
}

// plain is the owner of a folder with no governed state but its frontmatter.
type plain struct{}

func (plain) Key() digest.Digest { return digest.Digest{} }

func (plain) Identity([]string) (manifest.Standards, manifest.Profile) {
	return manifest.Standards{}, manifest.Profile{}
}

func (plain) Facts(path string, page []byte) (func(from string) (any, error), error) {
	fields, err := frontmatter.Parse(path, page)
	return func(from string) (any, error) { return fields.Lookup(strings.TrimPrefix(from, "frontmatter.")) }, err
}
