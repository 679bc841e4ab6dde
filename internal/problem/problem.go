// Package problem holds the two errors that every layer may raise and that the
// root package exports.
package problem

import (
	"fmt"
	"strconv"

	"github.com/cambium-retrieve/retrieve/envelope"
)

// Input is a mistake in a file or an argument, which the user can mend.
type Input struct {
	File    string // empty for an argument
	Line    int    // from 1; 0 if unknown
	Problem string
	Remedy  string
}

func (e *Input) Error() string {
	message := e.Problem
	if e.Remedy != "" {
		message += "; " + e.Remedy
	}
	switch {
	case e.Line > 0:
		return e.File + ":" + strconv.Itoa(e.Line) + ": " + message
	case e.File != "":
		return e.File + ": " + message
	}
	return message
}

// Unsupported says that there is no valid evidence or governed state to answer from.
type Unsupported struct {
	// Reason is a fixed code, safe to show to any caller.
	Reason envelope.Reason
	// Detail is for the operator. It may name state files, but never a page.
	Detail string
}

// Unsupportedf returns an [Unsupported] with a formatted detail.
func Unsupportedf(reason envelope.Reason, format string, args ...any) error {
	return &Unsupported{Reason: reason, Detail: fmt.Sprintf(format, args...)}
}

func (e *Unsupported) Error() string { return fmt.Sprintf("unsupported (%s): %s", e.Reason, e.Detail) }
