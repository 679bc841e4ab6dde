// Package diagnosis is the authorised exclusion diagnostics: why pages are not
// retrievable, as far as one principal may know. It is never part of a manifest.
package diagnosis

// Format is the version of the report's format.
const Format = "cambium-diagnosis/v1"

// A Report is what one principal may know about exclusions. A principal who may
// know nothing gets the same report as from a corpus with none.
type Report struct {
	Format     string        `json:"format"`
	Objects    []Explanation `json:"objects"`
	Aggregates []Bucket      `json:"aggregates"` // of excluded pages that Objects does not list
}

// An Explanation says what the policy makes of one page, and why.
type Explanation struct {
	Path    string  `json:"path"`
	Outcome Outcome `json:"outcome"`
	Reason  string  `json:"reason"`           // the rule's, or a fixed code
	Detail  string  `json:"detail,omitempty"` // in plain words
	Rule    string  `json:"rule,omitempty"`   // if it was run
	Facts   []Fact  `json:"facts,omitempty"`  // those that the rule can read
}

// An Outcome is what the policy makes of a page.
type Outcome string

// The outcomes. Only an eligible page can be retrieved.
const (
	Eligible       Outcome = "eligible"
	DiagnosticOnly Outcome = "diagnostic-only"
	Ineligible     Outcome = "ineligible"
	Unsupported    Outcome = "unsupported" // a fact or a rule is missing or at fault
)

// A Fact is one input to a rule.
type Fact struct {
	Name  string `json:"name"`
	Value any    `json:"value"`
	Owner string `json:"owner"` // where it comes from, such as frontmatter.status
}

// A Bucket counts the excluded pages that have one value of a grouping.
type Bucket struct {
	GroupBy string `json:"group_by"`
	Value   string `json:"value"`
	Count   int    `json:"count"`
}
