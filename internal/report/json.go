package report

import (
	"bytes"
	"errors"
	"io"

	"github.com/go-json-experiment/json"
)

// A Document is the report in JSON.
type Document struct {
	About   About  `json:"about"`
	Results []row  `json:"results"`
	Totals  Totals `json:"totals"`
	Pass    bool   `json:"pass"`
}

// jsonFormat writes a [Document] as its rows come, and never holds them.
type jsonFormat struct {
	out   io.Writer
	about About
	rows  int
	err   error
}

func newJSON(w io.Writer, about About) *jsonFormat {
	j := &jsonFormat{out: w, about: about}
	before, _ := j.frame(Totals{})
	j.write(before)
	return j
}

// frame returns the text before the rows, and after them.
func (j *jsonFormat) frame(t Totals) (before, after []byte) {
	const opening = `"results":[`
	before, after, _ = bytes.Cut(j.marshal(Document{About: j.about, Totals: t, Pass: t.Pass()}), []byte(opening))
	return append(before, opening...), append(after, '\n')
}

func (j *jsonFormat) marshal(v any) []byte {
	data, err := json.Marshal(v, json.Deterministic(true))
	j.err = errors.Join(j.err, err)
	return data
}

func (j *jsonFormat) write(data []byte) {
	if j.err == nil {
		_, j.err = j.out.Write(data)
	}
}

func (j *jsonFormat) add(r row) error {
	if j.rows++; j.rows > 1 {
		j.write([]byte(","))
	}
	j.write(j.marshal(r))
	return j.err
}

func (j *jsonFormat) end(t Totals) error {
	_, after := j.frame(t)
	j.write(after)
	return j.err
}
