package canon

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
)

const (
	integerLimit = 1 << 53
	scoreLimit   = 1e9
	scorePlaces  = 6
)

// allowedValues keeps to the values that every language reads and writes alike.
// Each function is given canonical JSON.
var allowedValues = json.WithUnmarshalers(json.JoinUnmarshalers(
	json.UnmarshalFunc(readInteger), json.UnmarshalFunc(readScore), json.UnmarshalFunc(readTime), json.UnmarshalFunc(readFact),
))

func readInteger(data []byte, n *int) (err error) {
	if *n, err = strconv.Atoi(string(data)); err != nil || math.Abs(float64(*n)) >= integerLimit {
		return errors.New("not an integer below 2^53")
	}
	return nil
}

// readScore reads the formats' only fraction.
func readScore(data []byte, f *float64) (err error) {
	_, places, _ := bytes.Cut(data, []byte("."))
	*f, err = strconv.ParseFloat(string(data), 64)
	if err != nil || math.Abs(*f) >= scoreLimit || len(places) > scorePlaces || bytes.ContainsRune(data, 'e') {
		return errors.New("not a number below 10^9 with at most six decimal places")
	}
	return nil
}

func readTime(data []byte, t *time.Time) (err error) {
	const layout = `"2006-01-02T15:04:05Z"`
	// Parse takes a fraction, and an hour of one digit, whatever the layout.
	if *t, err = time.Parse(layout, string(data)); err != nil || t.Format(layout) != string(data) {
		return errors.New("not a time in UTC to the second, such as 2027-01-31T09:30:00Z")
	}
	return nil
}

// readFact reads the formats' only value with no fixed type.
func readFact(data []byte, fact *any) error {
	if err := json.Unmarshal(data, fact); err != nil {
		return err
	}
	switch v := (*fact).(type) {
	case string, bool:
		return nil
	case float64:
		return readInteger(data, new(int))
	case []any:
		if !slices.ContainsFunc(v, func(item any) bool { _, ok := item.(string); return !ok }) {
			return nil
		}
	}
	return errors.New("not a string, a boolean, an integer or a list of strings")
}
