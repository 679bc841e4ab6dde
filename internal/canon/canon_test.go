package canon_test

import (
	"bytes"
	jsonv1 "encoding/json"
	"flag"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/gowebpki/jcs"
	"pgregory.net/rapid"

	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/internal/canon"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line can still choose another
	os.Exit(m.Run())
}

var (
	// The runes on which encoders differ: escapes, and both sides of the surrogates.
	texts    = rapid.OneOf(rapid.String(), rapid.StringOf(rapid.SampledFrom([]rune("a\"\\/<&\x00\b\t\n\x1f\x7f\u2028\ue000\ufffd\uffff😀"))))
	integers = rapid.IntRange(1-1<<53, 1<<53-1)
)

func values(depth int) *rapid.Generator[any] {
	kinds := []*rapid.Generator[any]{texts.AsAny(), integers.AsAny(), rapid.Float64().AsAny(), rapid.Bool().AsAny(), rapid.Just[any](nil)}
	if depth > 0 {
		inner := values(depth - 1)
		kinds = append(kinds, rapid.SliceOfN(inner, 1, 4).AsAny(), rapid.MapOfN(texts, inner, 1, 6).AsAny())
	}
	return rapid.OneOf(kinds...)
}

func independent(t rapid.TB, v any) []byte {
	data, err := jsonv1.Marshal(v)
	if err == nil {
		data, err = jcs.Transform(data)
	}
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// Spec: ENC-1.
func TestMarshalAgreesWithAnotherLibrary(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		v := rapid.MapOfN(texts, values(2), 1, 12).Draw(t, "value")
		got, err := canon.Marshal(v)
		if want := independent(t, v); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("got %s, %v; want %s", got, err, want)
		}
	})
}

func TestListAgreesWithMarshal(t *testing.T) {
	digests := rapid.Map(rapid.SliceOf(rapid.Byte()), digest.Of)
	rapid.Check(t, func(t *rapid.T) {
		items := rapid.SliceOf(rapid.OneOf(texts.AsAny(), integers.AsAny(), digests.AsAny())).Draw(t, "items")
		var l canon.List
		for _, item := range items {
			switch v := item.(type) {
			case string:
				l = l.Text(v)
			case int:
				l = l.Int(v)
			case digest.Digest:
				l = l.Digest(v)
			}
		}
		if l.Sum() != canon.Digest(items) {
			t.Fatalf("%s] is not the canonical form", l)
		}
	})
}

func TestMarshalRefusesBadText(t *testing.T) {
	if data, err := canon.Marshal("caf\xe9"); err == nil {
		t.Errorf("got %s, which another name would share", data)
	}
}

type document struct {
	Format string         `json:"format"`
	N      int            `json:"n"`
	Score  float64        `json:"score,omitzero"`
	Time   time.Time      `json:"time,omitzero"`
	Facts  map[string]any `json:"facts,omitempty"`
}

// complaints holds what Decode says of a document with these members.
var complaints = map[string]string{
	`"n":1`:                                  "",
	`"\u006e" : 1.0e0`:                       "",
	`"n":-0`:                                 "",
	`"n":-9007199254740991`:                  "",
	`"n":1,"score":1e-6`:                     "",
	`"n":1,"time":"2027-01-31T09:30:00Z"`:    "",
	`"n":1,"facts":{"a":[],"b":12345678901}`: "",
	`"n":-9007199254740992`:                  "2^53",
	`"n":9007199254740993`:                   "2^53",
	`"n":1e999`:                              "2^53",
	`"n":null`:                               "2^53",
	`"n":1,"score":"1"`:                      "six decimal",
	`"n":1,"score":1.5e-7`:                   "six decimal",
	`"n":1,"score":-1e9`:                     "six decimal",
	`"n":1,"time":"2027-01-31T9:30:00Z"`:     "UTC",
	`"n":1,"time":"2027-01-31T09:30:00.0Z"`:  "UTC",
	`"n":1,"time":"2027-01-31t09:30:00z"`:    "UTC",
	`"n":1,"time":"2016-12-31T23:59:60Z"`:    "UTC",
	`"n":1,"facts":{"a":[["b"]]}`:            "list of strings",
	`"n":1,"facts":{}`:                       "left out",
	`"n":1,"score":0`:                        "left out",
	`"score":1`:                              "missing",
	`"n":1,"n":1`:                            "duplicate",
	`"n":1,"N":1`:                            "unknown",
}

// Spec: ENC-2, ENC-3.
func TestDecode(t *testing.T) {
	for members, want := range complaints {
		err := canon.Decode([]byte(`{"format":"v1",`+members+`}`), "v1", new(document))
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", members, err, want)
		}
	}
}

// Spec: ENC-4.
func TestAnotherFormatIsTheCause(t *testing.T) {
	err := canon.Decode([]byte(`{"added":1,"format":"v2"}`), "v1", new(document))
	if err == nil || !strings.Contains(err.Error(), `format is "v2"`) {
		t.Errorf("got %v", err)
	}
}

func TestDeepNestingIsRefused(t *testing.T) {
	data := `{"format":"v1","n":1,"facts":{"a":` + strings.Repeat("[", 1<<20)
	if err := canon.Unmarshal([]byte(data), new(document)); err == nil || !strings.Contains(err.Error(), "depth") {
		t.Errorf("got %.200v", err)
	}
}

// What is read must be all that the document said, and the input stays as it was.
func FuzzDecode(f *testing.F) {
	for members := range complaints {
		f.Add(`{"format":"v1",` + members + `}`)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var d document
		data := []byte(text)
		err := canon.Decode(data, "v1", &d)
		if string(data) != text {
			t.Fatalf("the input became %s", data)
		}
		if err != nil {
			return
		}
		got, err := canon.Marshal(d)
		if want := independent(t, jsonv1.RawMessage(data)); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("got %s, %v; want %s", got, err, want)
		}
	})
}
