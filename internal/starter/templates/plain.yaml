# Which pages may be retrieved, and what may be said about them.
# "cambium-retrieve diagnose" tells why a page is left out.
schema: cambium-retrieval/v1
corpus: {{quote .Corpus}} # its identity: keep it when the folder moves

# Dot folders and node_modules are left out unless a pattern spells them out.
include: ["**/*.md", "**/*.markdown", "**/*.mdx"]
exclude: ["**/_drafts", "**/site-packages"{{range .Exclude}}, {{quote .}}{{end}}]
policy: eligibility.rego

# All that the rules can read. A page is unsupported, and so left out, if a fact
# has the wrong type, or is missing and has no default.
facts:
{{- if .Hugo}}
  # As Hugo resolves them: from the page, its bundle or a cascade.
  draft: {from: hugo.draft, type: bool, default: false}
  publish_date: {from: hugo.publishDate, type: date, default: 0001-01-01}
  expiry_date: {from: hugo.expiryDate, type: date, default: 9999-12-31}
{{- else}}
  draft: {from: frontmatter.draft, type: bool, default: false}
{{- end}}
  status: {from: frontmatter.status, type: list, default: []} # one value, or several
{{- if .Docusaurus}}
  unlisted: {from: frontmatter.unlisted, type: bool, default: false}
{{- end}}
{{- range .Flags}}
  {{.Key}}: {from: frontmatter.{{.Key}}, {{if .HoldsText}}type: list, default: []} # text here; false is ill-typed, so left out{{else}}type: bool, default: {{not .OptIn}}}{{end}}
{{- end}}

# One rule for every page. With class_by: FACT, each class can have its own.
classes:
  "*": data.retrieval.decision

# With depends, a page stays eligible only while the pages that it names are.
# references:
#   sources: {from: frontmatter.sources, depends: true}

# The most that may be disclosed. grants.yaml narrows it for each principal.
disclosure:
  fields: [sources, claims, eligibility, trace]
  diagnostics: true
