package logscan

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
)

// e has the shape of an envelope, which is all that the scanner looks at.
const e = `{"citation_status":"current","content_hash":"h","format":"cambium-envelope/v1","issued_at":"t",` +
	`"key_id":"k","passage":"é {x}","permission_epoch":"p","signature":"s","span":{"start":1}}`

// scan returns the line of each item: with "!" if it is bad, and "?" if it is not e.
func scan(t *testing.T, r io.Reader) string {
	t.Helper()
	var got []string
	for item, err := range Scan(r) {
		if err != nil {
			t.Fatal(err)
		}
		s := strconv.Itoa(item.Line)
		if item.Nth > 1 {
			s += fmt.Sprint("#", item.Nth)
		}
		if data := jsontext.Value(item.Data); item.Bad != nil {
			s += "!"
		} else if data.Compact() != nil || string(data) != e {
			s += "?"
		}
		got = append(got, s)
	}
	return strings.Join(got, " ")
}

func pretty(s string) string {
	v := jsontext.Value(s)
	_ = v.Indent()
	return string(v)
}

var q = strconv.Quote

var utf16, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(e + "\r\n" + e + "\r\n")

var cases = map[string]struct{ log, want string }{
	"nothing":                {"\n \n", ""},
	"alone":                  {e, "1"},
	"pretty":                 {pretty(e) + "\n" + e, "1 14"},
	"pretty with no indent":  {strings.ReplaceAll(pretty("["+e+","+e+"]"), "\t", ""), "2 15"},
	"search output":          {`{"reasons":[],"results":[` + e + "," + e + `]}`, "1 1#2"},
	"joined":                 {e + e + "\n\ufeff" + e, "1 1#2 2"},
	"nested":                 {`{"msg":"hi"}` + "\n" + `{"a":[{"b":{"cited":` + e + `}}],"a":"` + "\xff" + `"}`, "2"},
	"saved on Windows":       {"\ufeff" + e + "\r\n\r\n" + e + "\r\n", "1 3"},
	"UTF-16":                 {utf16, "1 2"},
	"in a string":            {`{"msg":` + q(pretty(e)) + `}`, "1"},
	"among words":            {`{"msg":` + q("{user} got "+e+" and then ["+e+"].") + `}`, "1 1#2"},
	"encoded thrice":         {q(q(`{"a":` + q(e) + `}`)), "1"},
	"cut short in a string":  {`{"msg":` + q("["+e+","+e[:90]) + `}`, "1 1#2!"},
	"as Python prints it":    {`{"msg":` + q(strings.ReplaceAll(e, `"`, `'`)) + `}`, "1!"},
	"as PowerShell nests it": {`{"a":["@{content_hash=sha256:1; format=cambium-envelope/v1; key_id=sha256:2; span=}"]}`, "1!"},
	"as Node prints it":      {`{"a":"{ content_hash: 'sha256:1', format: 'cambium-envelope/v1', key_id: 'sha256:2' }"}`, "1!"},
	"like some other code":   {`{"a":"sign({key_id: id, signature: s, span: 1, issued_at: now})"}`, ""},
	"merely mentioned":       {`{"msg":"is cambium-envelope/v1's citation_status {current}?","key_id":"k","passage":"p","span":1}`, ""},
	"inside a passage":       {strings.Replace(e, `"é {x}"`, q(e+e[:90]+strings.Repeat(`{"a":`, 99)), 1), "1?"},
	"NaN in a string":        {`{"msg":` + q(`{"a":`+e+`,"b":NaN,"c":[-Infinity,`+e+`]}`) + `}`, "1 1#2"},
	"NaN as a word":          {`{"a":"NaN","cited":` + e + `}`, "1"},
	"NaN":                    {`{"cited":` + e + `,"a":NaN}` + "\n" + e, "1! 2"},
	"not JSON":               {e + "\nINFO started\n42\n" + e, "1 2! 3! 4"},
	"after a logger's words": {"INFO:root:" + e + "\n[2027-01-04 10:00:00] [info] cited [" + e + "]\n\x1e" + pretty(e), "1 2 3"},
	"cut at the start":       {"1}}," + e + "]\n" + e[len(e)-20:] + "," + e + "]\n1," + e + "]", "1! 2! 3 3#2!"},
	"cut in a string":        {e[:10] + "\n" + e, "1! 2"},
	"cut before a value":     {`{"a":` + "\n" + e + "\n" + e, "1! 2 3"},
	"cut at the end":         {e + "\n" + e[:len(e)-1], "1 2!"},
	"junk after":             {e + " junk\n" + e, "1 1#2! 2"},
	"pretty and broken":      {strings.Replace(pretty(e), `"h",`, `"h"`, 1) + "\n" + e, "1! 14"},
	"deep":                   {strings.Repeat("[", MaxDepth-2) + e + strings.Repeat("]", MaxDepth-2), "1"},
	"too deep":               {strings.Repeat("[", MaxDepth-1) + e + strings.Repeat("]", MaxDepth-1) + "\n" + e, "1! 2"},
}

func TestScan(t *testing.T) {
	for name, c := range cases {
		for _, r := range []io.Reader{strings.NewReader(c.log), iotest.OneByteReader(strings.NewReader(c.log))} {
			if got := scan(t, r); got != c.want {
				t.Errorf("%s: got %q, want %q", name, got, c.want)
			}
		}
	}
}

// Spec: VER-3.
func TestDamagedEnvelopesAreNotSkipped(t *testing.T) {
	damaged := []string{`{"format":"cambium-envelope\/v2"}`, strings.Replace(e, `"cambium-envelope/v1"`, "null", 1)}
	for _, old := range append([]string{`"format"`, `"cambium-envelope/v1"`}, marks...) {
		damaged = append(damaged, strings.Replace(e, old, `"x"`, 1))
	}
	for _, d := range damaged {
		if got := scan(t, strings.NewReader(`{"a":`+d+"}\n"+q(strings.Replace(d, `\/`, "/", 1)))); got != "1? 2?" {
			t.Errorf("%s: got %q", d, got)
		}
	}
}

func TestNumbersOutsideJSONAreNamed(t *testing.T) {
	logs := map[string]string{
		`{"a": NaN, "cited": ` + e + `}`:                "NaN on line 1 ",
		`[` + e + `, Infinity]`:                         "Infinity on line 1 ",
		"\n{\n \"a\": " + e + ",\n \"b\": -Infinity\n}": "Infinity on line 4 ",
		`{"a": None}`: "not JSON: ",
		`{"a": Na`:    "not JSON: ",
	}
	for padding := 4080; padding < 4100; padding++ { // across the end of a buffer
		logs["["+strings.Repeat(" ", padding)+"-Infinity]"] = "Infinity on line 1 "
	}
	for log, want := range logs {
		var got []string
		for item, err := range Scan(strings.NewReader(log)) {
			got = append(got, fmt.Sprint(errors.Join(err, item.Bad)))
		}
		if len(got) != 1 || !strings.HasPrefix(got[0], want) {
			t.Errorf("%.60q: got %q, want %q", log, got, want)
		}
	}
}

func TestRecordSizeIsLimited(t *testing.T) {
	// The padding is many items, because the race detector is slow on one long gap.
	item := fmt.Sprintf("%1000s", "0,")
	padded := func(size int) string {
		gap := size - len(e) - 2
		return "[" + strings.Repeat(item, gap/len(item)) + strings.Repeat(" ", gap%len(item)) + e + "]\n"
	}
	if got := scan(t, strings.NewReader(padded(MaxRecordBytes)+padded(MaxRecordBytes+1)+e)); got != "1 2! 3" {
		t.Errorf("got %q", got)
	}
}

func TestReadErrorEndsTheScan(t *testing.T) {
	failure := errors.New("the disk failed")
	var got []error
	for _, err := range Scan(io.MultiReader(strings.NewReader(e+"\n"+e[:20]), iotest.ErrReader(failure))) {
		got = append(got, err)
	}
	if len(got) != 2 || got[0] != nil || !errors.Is(got[1], failure) {
		t.Errorf("got %v", got)
	}
}

// No line of junk hides the envelope on the next.
func FuzzScan(f *testing.F) {
	for _, c := range cases {
		f.Add(c.log)
	}
	f.Fuzz(func(t *testing.T, log string) {
		scan(t, strings.NewReader(log))
		got := scan(t, strings.NewReader("\n"+strings.ReplaceAll(log, "\n", " ")+"\n"+e))
		if !strings.HasSuffix(" "+got, " 3") {
			t.Errorf("got %q", got)
		}
	})
}
