// Package dates reads dates as people type them, and refuses to guess.
package dates

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
)

// ErrAmbiguous is the cause when a text could be either of two dates.
var ErrAmbiguous = errors.New("ambiguous")

// Each group holds rival readings; a text that two of them read differently is
// ambiguous. time.Parse takes month and day names in any letter case.
var (
	dayLayouts = [][]string{
		{"2006-1-2"}, {"2006/1/2"}, {"2006.1.2"}, {"20060102"},
		{"2 January 2006"}, {"2 Jan 2006"}, {"January 2 2006"}, {"Jan 2 2006"}, {"2-Jan-2006"},
		{"2. January 2006"}, {"2006-Jan-2"}, {"2006 January 2"}, {"2006 Jan 2"},
		{"Monday 2 January 2006"}, {"Mon 2 Jan 2006"}, {"Monday January 2 2006"}, {"Mon Jan 2 2006"},
		{"1/2/2006", "2/1/2006"}, {"1-2-2006", "2-1-2006"}, {"1.2.2006", "2.1.2006"},
	}
	clockLayouts = []string{"15:04:05", "15:04", "3:04:05 PM", "3:04 PM", "3:04:05PM", "3:04PM"}
	zoneLayouts  = []string{"", "Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " Z07", " -0700 MST", " UTC", " GMT"}

	decoration = regexp.MustCompile(`(\d)(?:ST|ND|RD|TH)\b|([A-Z])\.|(SEP)T\b\.?|\b(?:OF|AT)\b|,`)
	clockStart = regexp.MustCompile(`[T ]\d{1,2}:`)
)

// Instant reads a date with an optional time and zone. The time defaults to
// midnight and the zone to UTC. The result keeps the zone as written, so its
// [time.Time.Date] is the date that was typed.
func Instant(text string) (time.Time, error) {
	if t, err := time.Parse(time.DateOnly, text); err == nil {
		return t, nil
	}
	tidy := decoration.ReplaceAllString(strings.ToUpper(text), "$1$2$3 ")
	day, clock := strings.Join(strings.Fields(tidy), " "), ""
	if at := clockStart.FindStringIndex(day); at != nil {
		day, clock = day[:at[0]], day[at[0]+1:]
	}
	for _, rivals := range dayLayouts {
		var found []time.Time
		for _, layout := range rivals {
			if t, err := time.Parse(layout, day); err == nil && (found == nil || !t.Equal(found[0])) {
				found = append(found, t)
			}
		}
		if len(found) > 1 {
			return time.Time{}, fmt.Errorf("%q is %w: it could be %s or %s",
				text, ErrAmbiguous, found[0].Format(time.DateOnly), found[1].Format(time.DateOnly))
		}
		if len(found) == 1 {
			if t, ok := withClock(found[0], clock); ok {
				return t, nil
			}
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a date", text)
}

func withClock(day time.Time, clock string) (time.Time, bool) {
	if clock == "" {
		return day, true
	}
	for _, layout := range clockLayouts {
		for _, zone := range zoneLayouts {
			if t, err := time.Parse(time.DateOnly+" "+layout+zone, day.Format(time.DateOnly)+" "+clock); err == nil {
				return t, true
			}
		}
	}
	return time.Time{}, false
}
