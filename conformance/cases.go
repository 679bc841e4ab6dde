package conformance

import (
	"slices"
	"sync"

	"github.com/cambium-retrieve/retrieve/attest"
	"github.com/cambium-retrieve/retrieve/conformance/internal/gatecase"
	"github.com/cambium-retrieve/retrieve/conformance/internal/hostcase"
	"github.com/cambium-retrieve/retrieve/conformance/internal/rawcase"
	"github.com/cambium-retrieve/retrieve/conformance/internal/stdiocase"
	"github.com/cambium-retrieve/retrieve/conformance/internal/trial"
	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/internal/canon"
)

// A Case is one scenario of the suite.
type Case struct {
	ID    string   `json:"id"`
	Title string   `json:"title"`
	Rules []string `json:"rules"` // the IDs of the rules in SPEC.md that it is sure to check
}

// Cases lists the cases for a role, in the order in which they are reported.
func Cases(role attest.Role) []Case {
	var cases []Case
	for _, c := range suites()[role] {
		cases = append(cases, public(c))
	}
	return cases
}

func public(c trial.Case) Case {
	p := Case{ID: c.ID, Title: c.Title}
	for _, rule := range c.Rules {
		p.Rules = append(p.Rules, rule.ID)
	}
	return p
}

var suites = sync.OnceValue(func() map[attest.Role][]trial.Case {
	return map[attest.Role][]trial.Case{
		attest.Retriever: slices.Concat(rawcase.Cases(), gatecase.Cases(), stdiocase.Cases()),
		attest.Host:      slices.Concat(hostcase.Cases(), stdiocase.Cases()),
	}
})

// fixtures returns the digest of a role's cases, as their steps describe them.
func fixtures(role attest.Role) digest.Digest {
	var l canon.List
	for _, c := range suites()[role] {
		l = l.Text(c.ID).Int(len(c.Steps))
		for _, step := range c.Steps {
			l = l.Text(step)
		}
	}
	return l.Sum()
}
