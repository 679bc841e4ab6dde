package trial

import (
	"fmt"
	"strings"
)

// Within returns the text of a step that takes others in some setting.
func Within[B any](setting string, steps []Step[B]) string {
	texts := []string{setting}
	for _, s := range steps {
		texts = append(texts, s.Text)
	}
	return strings.Join(texts, ", ")
}

// List words a list for a report, and cuts a long one short.
func List(items []string) string {
	const most = 6
	switch {
	case len(items) == 0:
		return "nothing"
	case len(items) > most:
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
	}
	return strings.Join(items, ", ")
}

// Quote words a value for a report, and cuts a long one short.
func Quote(s string) string {
	if len(s) > 80 {
		return fmt.Sprintf("%.40q… (%d bytes)", s, len(s))
	}
	return fmt.Sprintf("%q", s)
}

// Quotes is the [List] of the [Quote] of each value, in brackets.
func Quotes(values []string) string {
	if len(values) == 0 {
		return "[]"
	}
	quoted := make([]string, len(values))
	for i, v := range values {
		quoted[i] = Quote(v)
	}
	return "[" + List(quoted) + "]"
}
