package dates

import (
	"errors"
	"strings"
	"testing"
	"time"
)

var spellings = map[string][]string{
	"2027-09-23T00:00:00Z": {
		"2027-09-23", " 2027-9-23 ", "2027/09/23", "2027.09.23", "20270923", "23 September 2027", "23rd of september, 2027",
		"Sept. 23, 2027", "SEP 23 2027", "Thursday, September 23rd, 2027", "Thu, 23 Sep 2027", "23-Sep-2027", "2027-Sep-23",
		"23. September 2027", "9/23/2027", "23/09/2027", "23.9.2027", "23\u00a0Sep\u00a02027", "2027-09-23T00:00:00.000Z",
	},
	"2027-04-04T00:00:00Z":      {"04/04/2027"},
	"2027-08-01T22:30:00Z":      {"2027-08-01 22:30", "2027-08-01t22:30:00z", "August 1st, 2027 at 10:30pm", "Sun, 01 Aug 2027 22:30:00 GMT", "1 Aug 2027 10:30 PM UTC"},
	"2027-08-01T23:30:00-05:00": {"2027-08-01T23:30:00-05:00", "2027-08-01 23:30:00 -0500", "2027-08-01 23:30 -05", "2027-08-01 23:30:00 -0500 CDT"},
}

func TestInstant(t *testing.T) {
	for want, texts := range spellings {
		for _, text := range texts {
			if got, err := Instant(text); err != nil || got.Format(time.RFC3339) != want {
				t.Errorf("Instant(%q) = %v, %v; want %s", text, got, err, want)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	if _, err := Instant("03/04/2027"); !errors.Is(err, ErrAmbiguous) || !strings.Contains(err.Error(), "2027-03-04 or 2027-04-03") {
		t.Errorf("03/04/2027: %v", err)
	}
	for _, text := range []string{"", "soon", "2027", "May 2027", "2027-02-30", "13/13/2027", "1/2/27", "2027-01-02 25:00", "2027-01-02 10:00 IST"} {
		if got, err := Instant(text); err == nil || errors.Is(err, ErrAmbiguous) {
			t.Errorf("Instant(%q) = %v, %v", text, got, err)
		}
	}
}

func FuzzInstant(f *testing.F) {
	for _, texts := range spellings {
		for _, text := range texts {
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got, err := Instant(text); err == nil {
			day := got.Format(time.DateOnly)
			if again, err := Instant(day); err != nil || again.Format(time.DateOnly) != day {
				t.Errorf("%q gave %s, which reads as %v, %v", text, day, again, err)
			}
		}
	})
}
