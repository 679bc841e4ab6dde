package synth

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"golang.org/x/sync/errgroup"
)

const policy = `schema: cambium-retrieval/v1
corpus: synth
include: ["**/*.md"]
policy: eligibility.rego

facts:
  type:           {from: frontmatter.type, type: string}
  status:         {from: frontmatter.status, type: string, values: [draft, approved, retired]}
  review_by:      {from: frontmatter.review_by, type: date}
  classification: {from: frontmatter.classification, type: string}
  language:       {from: frontmatter.language, type: string}
  licence:        {from: frontmatter.licence, type: string}

class_by: type
classes:
  "*": data.synth.decision

disclosure:
  fields: [eligibility, trace]
  diagnostics: true
`

const rules = `package synth

decision := {"outcome": "diagnostic-only", "reason": "awaiting-approval"} if {
	input.facts.status == "draft"
} else := {"outcome": "ineligible", "reason": "retired"} if {
	input.facts.status == "retired"
} else := {"outcome": "ineligible", "reason": "review-overdue"} if {
	input.facts.review_by <= input.as_of
} else := {"outcome": "ineligible", "reason": "restricted"} if {
	not input.facts.classification in {"public", "internal", "confidential"}
} else := {"outcome": "ineligible", "reason": "untranslated"} if {
	not startswith(input.facts.language, "en")
} else := {"outcome": "ineligible", "reason": "unlicensed"} if {
	not input.facts.licence in {"owned", "cc-by"}
} else := {"outcome": "eligible", "reason": "approved"}
`

// Write writes the workspace under dir: its pages, retrieval.yaml,
// eligibility.rego and grants.yaml.
func (c Corpus) Write(dir string) error {
	var g errgroup.Group
	g.SetLimit(runtime.GOMAXPROCS(0))
	for group := range min(groups, c.Pages) {
		g.Go(func() error {
			err := os.MkdirAll(filepath.Join(dir, folder(group)), 0o755)
			for i := group; i < c.Pages && err == nil; i += groups {
				path, content := c.Page(i)
				err = os.WriteFile(filepath.Join(dir, path), content, 0o644)
			}
			return err
		})
	}
	for name, content := range map[string][]byte{
		"retrieval.yaml":   []byte(policy),
		"eligibility.rego": []byte(rules),
		"grants.yaml":      c.grants(),
	} {
		g.Go(func() error {
			return cmp.Or(os.MkdirAll(dir, 0o755), os.WriteFile(filepath.Join(dir, name), content, 0o644))
		})
	}
	return g.Wait()
}

func (c Corpus) grants() []byte {
	out := []byte(`schema: cambium-grants/v1
tenant: synth

principals:
  all: [auditors]
  half: [staff]
  many: [leads]
  few: [pilots]
`)
	r, users := c.random(userStream), cmp.Or(c.Principals, 10)
	for user := range users {
		out = fmt.Appendf(out, "  user%d: [", user)
		if user%4 != 3 {
			out = append(out, "staff, "...)
		}
		for _, team := range r.Perm(groups / 2)[:1+r.IntN(20)] {
			out = fmt.Appendf(out, "g%03d, ", 2*team+1)
		}
		out = append(out[:len(out)-2], "]\n"...)
	}
	out = append(out, `
grants:
  - {to: ["group:auditors"], paths: ["**"], fields: [eligibility, trace], diagnostics: objects}
  - {to: ["group:staff"], paths: ["broad/**"]}
`...)
	for group := 1; group < groups; group += 2 {
		pilots := ""
		if group < 40 {
			pilots = `, "group:pilots"`
		}
		out = fmt.Appendf(out, "  - {to: [\"group:g%03d\", \"group:leads\"%s], paths: [\"%s/**\"]}\n", group, pilots, folder(group))
	}
	if c.Grants == PageGrants {
		for i := range c.Pages {
			out = fmt.Appendf(out, "  - {to: [\"user:user%d\"], paths: [%q]}\n", i%users, pagePath(i))
		}
	}
	return out
}
