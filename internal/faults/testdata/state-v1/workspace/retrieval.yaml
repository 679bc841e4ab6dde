schema: cambium-retrieval/v1
corpus: golden
include: ["**/*.md"]
policy: eligibility.rego
facts:
  draft: {from: frontmatter.draft, type: bool, default: false}
classes:
  "*": data.golden.decision
disclosure:
  fields: [eligibility]
