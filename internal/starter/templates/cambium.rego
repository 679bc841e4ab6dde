# A rule sees input.facts, which retrieval.yaml declares, and input.as_of, today's
# date in UTC. It gives "eligible", "ineligible" or "diagnostic-only", with a reason.
package retrieval

decision := {"outcome": "ineligible", "reason": input.facts.lifecycle} if {
	input.facts.lifecycle != "active"
} else := {"outcome": "ineligible", "reason": "out-of-scope"} if {
	not input.facts.disposition in {"required", "optional"}
} else := {"outcome": "ineligible", "reason": "not-reviewed"} if {
	input.facts.status != "reviewed"
} else := {"outcome": "ineligible", "reason": concat("-", ["review", input.facts.review])} if {
	# The status stays "reviewed" after an edit; only this says that the review holds.
	input.facts.review != "current"
} else := {"outcome": "ineligible", "reason": "marked-for-rereview"} if {
	"rereview" in input.facts.gaps
} else := {"outcome": "ineligible", "reason": "revalidation-required"} if {
	"revalidation-required" in input.facts.holds
} else := {"outcome": "eligible", "reason": "review-current"}
