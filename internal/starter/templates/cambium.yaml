# Which pages may be retrieved, and what may be said about them. This is a draft:
# the Profile's owner must review it, and adopt the Profile again with it inside.
# "cambium-retrieve diagnose" tells why a page is left out.
schema: cambium-retrieval/v1
corpus: {{quote .Corpus}} # its identity: keep it when the repository moves

{{if .Layers -}}
include: # the Profile's layers, from the repository's root
{{- range .Layers}}
  - {{quote (print . "/**/*.md")}}
{{- end}}
{{- else -}}
include: ["**/*.md"] # the Profile names no layers
exclude: [kernel, Tools, profiles, Card]
{{- end}}
policy: eligibility.rego

# All that the rule can read. A page with no ledger row is unsupported.
facts:
  status: {from: ledger.authoring_status, type: string, default: unassessed}
  disposition: {from: ledger.coverage_disposition, type: string}
  review: {from: property.last_reviewed.state, type: string} # current, stale, invalidated or none
  gaps: {from: ledger.open_gaps, type: list}
  holds: {from: queue.holds, type: list}
  lifecycle: {from: frontmatter.lifecycle, type: string, values: [active, retired, merged], default: active}
  # Adopting new Standards can end a page's gate receipts and leave its review.
  # gates: {from: ledger.gate_receipts.state, type: string} # current, invalidated or none

classes:
  "*": data.retrieval.decision

# A page stays eligible only while its sources are.
references:
  sources: {from: frontmatter.evidence_sources, depends: true}

# The most that may be disclosed. grants.yaml narrows it for each principal.
disclosure:
  fields: [sources, eligibility, trace]
  diagnostics: true
