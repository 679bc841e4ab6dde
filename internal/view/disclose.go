package view

import (
	"slices"
	"strings"

	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/host"
	"github.com/cambium-retrieve/retrieve/internal/canon"
	"github.com/cambium-retrieve/retrieve/internal/corpus"
	"github.com/cambium-retrieve/retrieve/internal/ident"
	"github.com/cambium-retrieve/retrieve/internal/policy"
	"github.com/cambium-retrieve/retrieve/manifest"
)

// A Lens applies one principal's rights to a corpus, a page at a time.
type Lens struct {
	Corpus *corpus.Corpus
	Access *Access
}

// Rights returns what the principal may do with a page: the Host's rights, as
// narrowed by the policy.
func (l Lens) Rights(labels []string) host.Rights {
	allowed := host.Read | l.Corpus.Disclosure.Fields
	if l.Corpus.Disclosure.Diagnostics {
		allowed |= host.Objects | host.Aggregates
	}
	rights := l.Access.on(labels) & allowed
	if !rights.Has(host.Read) {
		return rights & host.Aggregates
	}
	return rights
}

// Holds reports whether p is in the principal's manifest.
func (l Lens) Holds(p *corpus.Page) bool {
	return p != nil && p.Eligible() && l.Access.ReadsAny(p.Labels)
}

// Disclose returns the auxiliary fields of a page that the principal may see:
// those that the policy lists and the Host grants, less whatever names a page
// that they may not read. What is withheld leaves no trace.
func (l Lens) Disclose(p *corpus.Page) manifest.Disclosure {
	var d manifest.Disclosure
	rights := l.Rights(p.Labels)
	if rights.Has(host.Eligibility) {
		d.Eligibility = &manifest.Eligibility{Reason: p.Own.Reason, Rule: p.Rule, Facts: l.facts(p)}
	}
	for _, name := range p.Names {
		if !rights.Has(name.Field) || !l.sees(name) {
			continue
		}
		shown := name.Text
		if name.Kind == corpus.Found {
			shown = name.Path
		}
		switch name.Field {
		case host.Sources:
			d.Sources = append(d.Sources, shown)
		case host.Claims:
			d.Claims = append(d.Claims, shown)
		}
	}
	return d
}

func (l Lens) sees(name corpus.Name) bool {
	return name.Kind == corpus.Opaque || l.Access.ReadsAny(name.Labels)
}

func (l Lens) facts(p *corpus.Page) map[string]any {
	facts := policy.DecodeFacts(p.Facts)
	withheld := map[string]bool{}
	for _, name := range p.Names {
		if !l.sees(name) {
			withheld[name.Text] = true
		}
	}
	if len(withheld) == 0 {
		return facts
	}
	hidden := func(value any) bool {
		text, _ := value.(string)
		return withheld[text]
	}
	for key, value := range facts {
		if list, ok := value.([]any); ok {
			facts[key] = slices.DeleteFunc(list, hidden)
		} else if hidden(value) {
			delete(facts, key)
		}
	}
	return facts
}

// A disclosureKey determines the disclosure of a page that names nothing.
type disclosureKey struct{ rule, reason, facts string }

var nothingDisclosed = canon.Digest(manifest.Disclosure{})

// entry returns the digest of a page's object in this view.
func (v *View) entry(p *corpus.Page, rights host.Rights) digest.Digest {
	if rights&host.Eligibility == 0 && (len(p.Names) == 0 || rights&(host.Sources|host.Claims) == 0) {
		return ident.Entry(p.Layout, nothingDisclosed)
	}
	if len(p.Names) > 0 {
		return ident.Entry(p.Layout, canon.Digest(v.Disclose(p)))
	}
	disclosure, ok := v.deriver.disclosures.Get(disclosureKey{p.Rule, p.Own.Reason, p.Facts})
	if !ok {
		disclosure = canon.Digest(v.Disclose(p))
		key := disclosureKey{strings.Clone(p.Rule), strings.Clone(p.Own.Reason), strings.Clone(p.Facts)}
		v.deriver.disclosures.Add(key, disclosure)
	}
	return ident.Entry(p.Layout, disclosure)
}
