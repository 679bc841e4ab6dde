package policy

import (
	"fmt"
	"slices"
)

// An Outcome is what the policy makes of a page.
type Outcome uint8

// The outcomes. Only an eligible page can be retrieved.
const (
	Unsupported Outcome = iota
	Ineligible
	DiagnosticOnly
	Eligible
)

var outcomeNames = []string{"unsupported", "ineligible", "diagnostic-only", "eligible"}

func (o Outcome) String() string {
	if o > Eligible {
		o = Unsupported
	}
	return outcomeNames[o]
}

// MarshalText implements [encoding.TextMarshaler].
func (o Outcome) MarshalText() ([]byte, error) { return []byte(o.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (o *Outcome) UnmarshalText(text []byte) error {
	i := slices.Index(outcomeNames, string(text))
	if i < 0 {
		return fmt.Errorf("unknown outcome %q", text)
	}
	*o = Outcome(i)
	return nil
}

// A Verdict is an outcome with its cause.
type Verdict struct {
	Outcome Outcome
	Reason  string // the rule's, or one of the fixed codes
	Detail  string // for an unsupported page: what is wrong, and the remedy
}

// The fixed reasons of an unsupported page.
const (
	FactMissing   = "fact-missing"
	FactIllTyped  = "fact-ill-typed"
	FactAmbiguous = "fact-ambiguous"
	NoRule        = "no-rule"        // for the page's class
	RuleFailed    = "rule-failed"    // with an error, or with two values
	RuleUndefined = "rule-undefined" // it gave no value
	RuleMalformed = "rule-malformed" // its value is not an outcome and a reason
)
