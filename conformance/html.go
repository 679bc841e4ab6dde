package conformance

import (
	_ "embed"
	"html/template"
	"io"
)

//go:embed report.html
var page string

// WriteHTML writes the report as one page, with no scripts and nothing to fetch.
func (r *Report) WriteHTML(w io.Writer) error {
	t, err := template.New("report").Funcs(template.FuncMap{"tally": r.tally, "verdict": r.verdict}).Parse(page)
	if err != nil {
		return err
	}
	return t.Execute(w, r)
}
