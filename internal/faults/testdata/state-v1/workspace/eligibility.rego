package golden

decision := {"outcome": "ineligible", "reason": "draft"} if {
	input.facts.draft
} else := {"outcome": "eligible", "reason": "published"}
