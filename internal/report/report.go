// Package report runs logs past an auditor, and writes what it finds as text,
// JSON, CSV or HTML. It sees only what the auditor returns, never an envelope, so
// no format can show more than the auditor may read.
package report

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/internal/logscan"
	"github.com/cambium-retrieve/retrieve/internal/parallel"
)

// A batch is examined on every core, and then written in order.
const (
	batchItems = 256
	batchBytes = 4 << 20
)

// About says how an audit was run.
type About struct {
	Time      time.Time       `json:"checked_at"`
	Keys      []digest.Digest `json:"trusted_keys"`
	Offline   bool            `json:"offline"`
	Principal string          `json:"as,omitempty"`
	Rev       string          `json:"rev,omitempty"`
	AsOf      string          `json:"as_of,omitempty"`
}

// A row is one envelope of a log, or else a problem with the log.
type row struct {
	File    string `json:"file"`
	LogLine int    `json:"file_line,omitzero"`
	Nth     int    `json:"nth,omitzero"` // on that line
	Problem string `json:"problem,omitempty"`
	*retrieve.Examination
}

// where returns the row's place in the input.
func (r row) where() string {
	switch {
	case r.Nth > 1:
		return fmt.Sprintf("%s:%d#%d", r.File, r.LogLine, r.Nth)
	case r.LogLine > 0:
		return fmt.Sprintf("%s:%d", r.File, r.LogLine)
	}
	return r.File
}

// The statuses that people see besides the findings.
const (
	authentic = "authentic" // all that was asked, offline
	bad       = "unreadable"
)

// statuses is the order in which they are listed: those that need attention first.
var statuses = []string{"invalid", bad, "stale", "unverified", "withheld", "held-then", "current", authentic}

func (r row) status() string {
	switch {
	case r.Examination == nil:
		return bad
	case r.Pass && r.Finding == retrieve.FindingUnverified:
		return authentic
	}
	return string(r.Finding)
}

func (r row) passed() bool { return r.Examination != nil && r.Pass }

// Totals count what an audit has found.
type Totals struct {
	Citations int `json:"citations"`
	Passed    int `json:"passed"`
	Problems  int `json:"problems"` // bad records, and files with no envelope
	// ByStatus counts the citations, with "authentic" for those that pass offline.
	ByStatus map[string]int `json:"by_status"`
}

// Pass reports whether there was nothing wrong.
func (t Totals) Pass() bool { return t.Problems == 0 && t.Passed == t.Citations }

func (t Totals) String() string {
	var parts []string
	for _, status := range statuses {
		if n := t.ByStatus[status]; n > 0 {
			parts = append(parts, fmt.Sprint(humanize.Comma(int64(n)), " ", status))
		}
	}
	s := fmt.Sprintf("%s of %s passed", humanize.Comma(int64(t.Passed)), english.Plural(t.Citations, "citation", ""))
	if len(parts) > 0 {
		s += ": " + strings.Join(parts, ", ")
	}
	if t.Problems > 0 {
		s += "; " + english.Plural(t.Problems, "problem", "") + " with the input"
	}
	return s + "."
}

// A format writes rows as they come, or keeps a bounded number for the end.
type format interface {
	add(row) error
	end(Totals) error
}

// A Report is an audit under way.
type Report struct {
	auditor *retrieve.Auditor
	out     *bufio.Writer // its first error sticks, and shows when it is flushed
	format  format
	totals  Totals
}

// Formats are the names that [New] takes.
var Formats = []string{"text", "json", "csv", "html"}

// New starts a report in one of the [Formats]. HTML needs an auditor that
// locates passages.
func New(w io.Writer, name string, auditor *retrieve.Auditor, about About) *Report {
	r := &Report{auditor: auditor, out: bufio.NewWriter(w), totals: Totals{ByStatus: map[string]int{}}}
	switch name {
	case "json":
		r.format = newJSON(r.out, about)
	case "csv":
		r.format = newCSV(r.out)
	case "html":
		r.format = newHTML(r.out, about)
	default:
		r.format = &textFormat{out: r.out}
	}
	return r
}

// Read examines every envelope in a log.
func (r *Report) Read(ctx context.Context, name string, log io.Reader) error {
	name = strings.ToValidUTF8(name, "\ufffd")
	var batch []logscan.Item
	size, empty := 0, true
	for item, err := range logscan.Scan(log) {
		if err != nil {
			item.Bad = err
		}
		batch, size, empty = append(batch, item), size+len(item.Data), false
		if len(batch) == batchItems || size >= batchBytes {
			if err := r.examine(ctx, name, batch); err != nil {
				return err
			}
			batch, size = nil, 0
		}
	}
	if err := r.examine(ctx, name, batch); err != nil || !empty {
		return err
	}
	return r.add(row{File: name, Problem: "it holds no envelope"})
}

func (r *Report) examine(ctx context.Context, name string, batch []logscan.Item) error {
	rows := make([]row, len(batch))
	err := parallel.Try(ctx, len(batch), func(i int) error {
		item := batch[i]
		if rows[i] = (row{File: name, LogLine: item.Line, Nth: item.Nth}); item.Bad != nil {
			rows[i].Problem = item.Bad.Error()
			return nil
		}
		x, err := r.auditor.Examine(ctx, item.Data)
		rows[i].Examination = &x
		return err
	})
	for i := 0; i < len(rows) && err == nil; i++ {
		err = r.add(rows[i])
	}
	if err != nil {
		return err
	}
	return r.out.Flush()
}

func (r *Report) add(next row) error {
	if next.Examination == nil {
		r.totals.Problems++
	} else {
		r.totals.Citations++
		r.totals.ByStatus[next.status()]++
	}
	if next.passed() {
		r.totals.Passed++
	}
	return r.format.add(next)
}

// End completes the report.
func (r *Report) End() (Totals, error) {
	if err := r.format.end(r.totals); err != nil {
		return r.totals, err
	}
	return r.totals, r.out.Flush()
}
