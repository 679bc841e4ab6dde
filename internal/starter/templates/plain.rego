# A rule sees input.facts, which retrieval.yaml declares, and input.as_of, today's
# date in UTC. It gives "eligible", "ineligible" or "diagnostic-only", with a reason.
package retrieval

decision := {"outcome": "ineligible", "reason": "draft"} if {
	draft
{{- if .Hugo}}
} else := {"outcome": "ineligible", "reason": "not-yet-published"} if {
	input.facts.publish_date > input.as_of
} else := {"outcome": "ineligible", "reason": "expired"} if {
	input.facts.expiry_date <= input.as_of
{{- end}}
{{- if .Docusaurus}}
} else := {"outcome": "ineligible", "reason": "unlisted"} if {
	input.facts.unlisted
{{- end}}
} else := {"outcome": "eligible", "reason": "not-a-draft"}

draft if input.facts.draft

draft if {
	some status in input.facts.status
	regex.match(`(?i)\bdraft\b`, status)
}
{{range .Flags}}
{{if .HoldsText -}}
draft if {
	some value in input.facts.{{.Key}}
	lower(value) in {"false", "no", "off"}
}
{{- else -}}
draft if not input.facts.{{.Key}}
{{- end}}
{{end -}}
