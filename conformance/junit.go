package conformance

import (
	"encoding/xml"
	"io"
)

type junitSuite struct {
	XMLName  xml.Name    `xml:"testsuite"`
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Skipped  int         `xml:"skipped,attr"`
	Time     float64     `xml:"time,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name  string     `xml:"name,attr"`
	Class string     `xml:"classname,attr"`
	Time  float64    `xml:"time,attr"`
	Note  *junitNote // nil for a pass
}

type junitNote struct {
	XMLName xml.Name
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// WriteJUnit writes the report as JUnit XML, in which a known failure is a skip.
func (r *Report) WriteJUnit(w io.Writer) error {
	suite := junitSuite{
		Name: r.Component.String(), Tests: len(r.Cases), Time: r.Seconds,
		Failures: r.Count(Fail), Errors: r.Count(Error), Skipped: r.Count(Skip) + r.Count(KnownFailure),
	}
	elements := map[Outcome]string{Fail: "failure", Error: "error", KnownFailure: "skipped", Skip: "skipped"}
	for _, c := range r.Cases {
		test := junitCase{Name: c.ID, Class: "conformance." + string(r.Role), Time: c.Seconds}
		if c.Outcome != Pass {
			test.Note = &junitNote{XMLName: xml.Name{Local: elements[c.Outcome]}, Message: c.Skipped}
		}
		if c.Failure != nil {
			test.Note.Message, test.Note.Text = string(c.Outcome)+": "+c.Title, c.Failure.String()
		}
		suite.Cases = append(suite.Cases, test)
	}
	data, err := xml.MarshalIndent(suite, "", "  ")
	if err == nil {
		_, err = io.WriteString(w, xml.Header+string(data)+"\n")
	}
	return err
}
