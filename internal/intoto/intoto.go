// Package intoto is the shape of an in-toto Statement v1. The in-toto project's
// own Go type would link protobuf into every auditor's program.
package intoto

// The types of a statement, and of the DSSE payload that holds one.
const (
	StatementType = "https://in-toto.io/Statement/v1"
	PayloadType   = "application/vnd.in-toto+json"
)

// A Statement asserts a predicate of its subjects.
type Statement[P any] struct {
	Type          string    `json:"_type"`
	Subject       []Subject `json:"subject"`
	PredicateType string    `json:"predicateType"`
	Predicate     P         `json:"predicate"`
}

// A Subject is what a [Statement] is about.
type Subject struct {
	Name   string            `json:"name"`
	Digest map[string]string `json:"digest"`
}
