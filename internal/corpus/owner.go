package corpus

import (
	"context"
	"strings"

	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/internal/frontmatter"
	"github.com/cambium-retrieve/retrieve/internal/hugo"
	"github.com/cambium-retrieve/retrieve/internal/policy"
	"github.com/cambium-retrieve/retrieve/manifest"
)

// An owner is whoever owns the facts about pages: a [*cambium.State], or [plain].
type owner interface {
	// Key changes whenever any fact, or the identity, could. Every page is then
	// read again.
	Key() digest.Digest
	PolicyDir() string
	// CheckSource vets the "from:" of a policy's fact.
	CheckSource(from string) error
	Identity(policyFiles []string) (manifest.Standards, manifest.Profile)
	// Load does whatever was put off until a page had to be read. It comes before Facts.
	Load(ctx context.Context) error
	// Facts returns the source of one page's facts, or why its frontmatter
	// cannot be read. It and Load are called concurrently.
	Facts(path string, page []byte) (func(from string) (any, error), error)
}

// plain is the owner of a folder with no governed state but its frontmatter.
type plain struct {
	site *hugo.Site // nil unless the policy reads Hugo's facts
}

func (plain) Key() digest.Digest { return digest.Digest{} }

func (plain) PolicyDir() string { return "." }

func (plain) CheckSource(from string) error {
	if fromHugo(from) {
		return hugo.CheckSource(from)
	}
	return policy.FrontmatterOnly(from)
}

func (plain) Identity([]string) (manifest.Standards, manifest.Profile) {
	return manifest.Standards{}, manifest.Profile{}
}

func (plain) Load(context.Context) error { return nil }

func (p plain) Facts(path string, page []byte) (func(from string) (any, error), error) {
	fields, err := frontmatter.Parse(path, page)
	return func(from string) (any, error) {
		if fromHugo(from) {
			return p.site.Fact(from, path, fields)
		}
		return fields.Lookup(strings.TrimPrefix(from, "frontmatter."))
	}, err
}
