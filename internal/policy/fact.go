package policy

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/cambium-retrieve/retrieve/internal/dates"
	"github.com/cambium-retrieve/retrieve/internal/problem"
)

// maxInt is the largest integer that every JSON reader holds exactly.
const maxInt = 1<<53 - 1

// A fact is one typed value that is read from each page.
type fact struct {
	name, from, kind string
	values           []string          // those allowed, or nil for any
	spellings        map[string]string // the same, by their fold
	fallback         any               // the default, or nil
}

// A flaw is why a value cannot be a fact. what completes "the fact ...".
type flaw struct{ reason, what, remedy string }

// read returns the fact as a string, bool, int64 or []string, or else a refusal.
func (f *fact) read(source func(from string) (any, error)) (any, *Verdict) {
	raw, err := source(f.from)
	if err != nil {
		what, remedy := explain(err, "give it one value")
		return nil, f.refuse(&flaw{FactAmbiguous, "is ambiguous: " + what, remedy})
	}
	value, bad := f.convert(raw)
	switch {
	case bad != nil:
		return nil, f.refuse(bad)
	case value != nil:
		return value, nil
	case f.fallback != nil:
		return f.fallback, nil
	case FrontmatterOnly(f.from) != nil && !strings.HasPrefix(f.from, "hugo."):
		return nil, f.refuse(&flaw{FactMissing, "is missing", "the ledger must have a row for the page that records it"})
	}
	return nil, f.refuse(&flaw{FactMissing, "is missing", "add it, or give the fact a default in " + File})
}

// explain splits an owner's error into what is wrong and its remedy, if it has one.
func explain(err error, otherwise string) (what, remedy string) {
	if input, ok := errors.AsType[*problem.Input](err); ok {
		return input.Problem, input.Remedy
	}
	return err.Error(), otherwise
}

func (f *fact) refuse(bad *flaw) *Verdict {
	return &Verdict{Reason: bad.reason, Detail: f.name + " (" + f.from + ") " + bad.what + "; " + bad.remedy}
}

// convert gives raw the fact's type. Null and blank text are absent, and give
// nil; an empty list is a value.
func (f *fact) convert(raw any) (any, *flaw) {
	if s, isText := raw.(string); raw == nil || isText && strings.TrimSpace(s) == "" {
		return nil, nil
	}
	switch f.kind {
	case "string":
		return f.toString(raw)
	case "list":
		return f.toList(raw)
	case "date":
		return toDate(raw)
	case "bool":
		return toBool(raw)
	}
	return toInt(raw)
}

func illTyped(raw any, want, remedy string) *flaw {
	var got string
	switch raw.(type) {
	case string:
		got = fmt.Sprintf("%.80q", raw)
	case []any, []string:
		got = "a list"
	case map[string]any, map[any]any:
		got = "a mapping"
	default:
		got = fmt.Sprint(raw)
	}
	return &flaw{FactIllTyped, "holds " + got + ", which is not " + want, remedy}
}

func (f *fact) declared(value string) (string, bool) {
	spelling, ok := f.spellings[fold(value)]
	return spelling, ok
}

// fold gives two strings the same key exactly when [strings.EqualFold] holds.
func fold(s string) string {
	return strings.Map(func(c rune) rune {
		for unicode.SimpleFold(c) > c {
			c = unicode.SimpleFold(c)
		}
		return c
	}, s)
}

func (f *fact) toString(raw any) (string, *flaw) {
	s, ok := raw.(string)
	if !ok {
		s, ok = wikiLink(raw)
	}
	if !ok || !utf8.ValidString(s) {
		return "", illTyped(raw, "text", "write one value, in quotes")
	}
	if s = strings.TrimSpace(s); f.values == nil {
		return s, nil
	}
	if spelling, ok := f.declared(s); ok {
		return spelling, nil
	}
	return "", illTyped(s, "a declared value", "use one of "+strings.Join(f.values, ", "))
}

// wikiLink restores an unquoted [[Wiki Link]], which YAML reads as a list in a list.
func wikiLink(raw any) (string, bool) {
	outer, _ := raw.([]any)
	if len(outer) != 1 {
		return "", false
	}
	inner, _ := outer[0].([]any)
	parts := make([]string, len(inner)) // several if the name has commas
	for i, part := range inner {
		switch part.(type) {
		case string, int:
			parts[i] = fmt.Sprint(part)
		default:
			return "", false
		}
	}
	return "[[" + strings.Join(parts, ", ") + "]]", len(parts) > 0
}

func (f *fact) toList(raw any) ([]string, *flaw) {
	items, isList := raw.([]any)
	if texts, ok := raw.([]string); ok {
		for _, s := range texts {
			items = append(items, s)
		}
	} else if _, isLink := wikiLink(raw); isLink || !isList {
		items = []any{raw}
	}
	list := make([]string, 0, len(items))
	for _, item := range items {
		if s, isText := item.(string); item == nil || isText && strings.TrimSpace(s) == "" {
			continue
		}
		s, bad := f.toString(item)
		if bad != nil {
			return nil, bad
		}
		list = append(list, s)
	}
	return list, nil
}

// scalar returns a value as text, so that quotes around it change nothing.
func scalar(raw any) string {
	switch v := raw.(type) {
	case string:
		return strings.TrimSpace(v)
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64)
	case time.Time:
		return v.Format(time.RFC3339)
	}
	return fmt.Sprint(raw)
}

func toDate(raw any) (string, *flaw) {
	const remedy = "write it as YYYY-MM-DD"
	t, err := dates.Instant(scalar(raw))
	if errors.Is(err, dates.ErrAmbiguous) {
		return "", &flaw{FactAmbiguous, "cannot be read, as " + err.Error(), remedy}
	} else if err != nil {
		return "", illTyped(raw, "a date", remedy)
	}
	return t.Format(time.DateOnly), nil
}

func toBool(raw any) (bool, *flaw) {
	switch strings.ToLower(scalar(raw)) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, illTyped(raw, "true or false", "write true or false")
}

// Bool reads a value as a fact of type bool would.
func Bool(raw any) (value, ok bool) {
	value, bad := toBool(raw)
	return value, bad == nil
}

// Date reads a value as a fact of type date would.
func Date(raw any) (day time.Time, ok bool) {
	text, _ := toDate(raw)
	day, err := time.Parse(time.DateOnly, text)
	return day, err == nil
}

func toInt(raw any) (int64, *flaw) {
	n, err := strconv.ParseInt(scalar(raw), 10, 64)
	if err != nil || n > maxInt || n < -maxInt {
		return 0, illTyped(raw, "a whole number below 2^53", "write it in digits")
	}
	return n, nil
}
