package report

import (
	"errors"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// jsonFormat is one object, written as the rows come.
type jsonFormat struct {
	*jsontext.Encoder
	err error
}

func newJSON(w io.Writer, about About) *jsonFormat {
	j := &jsonFormat{Encoder: jsontext.NewEncoder(w, json.Deterministic(true))}
	j.err = errors.Join(j.WriteToken(jsontext.BeginObject), j.member("about", about),
		j.WriteToken(jsontext.String("results")), j.WriteToken(jsontext.BeginArray))
	return j
}

func (j *jsonFormat) member(name string, v any) error {
	return errors.Join(j.WriteToken(jsontext.String(name)), json.MarshalEncode(j.Encoder, v))
}

func (j *jsonFormat) add(r row) error { return errors.Join(j.err, json.MarshalEncode(j.Encoder, r)) }

func (j *jsonFormat) end(t Totals) error {
	return errors.Join(j.err, j.WriteToken(jsontext.EndArray), j.member("totals", t), j.member("pass", t.Pass()), j.WriteToken(jsontext.EndObject))
}
