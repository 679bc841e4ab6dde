//go:build linux

package main

import (
	"fmt"
	"html"
	"io"
	"log"
	"math"
	"strings"
	"time"
)

// A baseline is what an operation is compared with. It took 0 if it was skipped.
type baseline struct {
	name string
	took time.Duration
}

// A row is one line of the table.
type row struct {
	operation, ours, baseline, result, target string
	met                                       bool
	speedup, wanted                           float64 // for the chart
}

func (r *run) add(row row) {
	log.Printf("  %s: %s %s", row.operation, row.ours, row.result)
	r.rows = append(r.rows, row)
}

func (r *run) plain(operation string, took time.Duration) {
	r.add(row{operation: operation, ours: round(took)})
}

func (r *run) compared(operation string, took time.Duration, b baseline, row row) {
	if b.took == 0 {
		r.plain(operation, took)
		return
	}
	row.operation, row.ours, row.baseline = operation, round(took), b.name+": "+round(b.took)
	r.add(row)
}

func (r *run) faster(operation string, took time.Duration, b baseline, target float64) {
	x := float64(b.took) / float64(took)
	r.compared(operation, took, b, row{result: fmt.Sprintf("%.1fx faster", x), target: fmt.Sprintf("%gx", target), met: x >= target, speedup: x, wanted: target})
}

func (r *run) within(operation string, took time.Duration, b baseline, target float64) {
	x := float64(took) / float64(b.took)
	r.compared(operation, took, b, row{result: fmt.Sprintf("%.2fx the time", x), target: fmt.Sprintf("at most %gx", target), met: x <= target})
}

func (r *run) more(operation string, took time.Duration, b baseline, target time.Duration) {
	result := round(took-b.took) + " more"
	if took < b.took {
		result = "no more"
	}
	r.compared(operation, took, b, row{result: result, target: "at most " + round(target), met: took-b.took <= target})
}

func (r *run) memory(operation string, mib, target float64) {
	r.add(row{operation: operation, ours: fmt.Sprintf("%.0f MiB", mib), target: fmt.Sprintf("under %g GiB", target/1024), met: mib < target})
}

func round(d time.Duration) string {
	if d >= time.Second {
		return fmt.Sprintf("%.3g s", d.Seconds())
	}
	return fmt.Sprintf("%.3g ms", float64(d)/float64(time.Millisecond))
}

// printTable writes the rows that have a target, and then the others, as Markdown.
func printTable(w io.Writer, rows []row) {
	fmt.Fprintln(w, "| Operation | Ours | Baseline | Result | Target | Met |\n|---|---|---|---|---|---|")
	for _, r := range rows {
		if r.target != "" {
			met := map[bool]string{true: "yes", false: "**no**"}[r.met]
			fmt.Fprintln(w, "|", strings.Join([]string{r.operation, r.ours, r.baseline, r.result, r.target, met}, " | "), "|")
		}
	}
	fmt.Fprintln(w, "\n| Operation | Time |\n|---|---|")
	for _, r := range rows {
		if r.target == "" {
			fmt.Fprintln(w, "|", r.operation, "|", r.ours, "|")
		}
	}
}

// drawChart returns an SVG with a bar for each speed-up, on a logarithmic scale.
func drawChart(rows []row, pages int) []byte {
	const left, decade, top, pitch = 340.0, 160.0, 56, 34
	x := func(speedup float64) float64 { return left + decade*math.Log10(max(speedup, 1)) }
	var bars strings.Builder
	y := top
	for _, r := range rows {
		if r.speedup == 0 {
			continue
		}
		plain := strings.NewReplacer("`", "").Replace
		name, _, _ := strings.Cut(r.baseline, ":")
		fmt.Fprintf(&bars, `<text x="%g" y="%d" text-anchor="end">%s</text>`, left-10, y+10, html.EscapeString(plain(r.operation)))
		fmt.Fprintf(&bars, `<text x="%g" y="%d" text-anchor="end" font-size="11" fill="#666">against %s</text>`, left-10, y+23, html.EscapeString(plain(name)))
		fmt.Fprintf(&bars, `<rect x="%g" y="%d" width="%.0f" height="20" fill="#3b7a57"/>`, left, y+2, x(r.speedup)-left)
		fmt.Fprintf(&bars, `<path d="M%.0f %dv26" stroke="#000" stroke-width="2"/>`, x(r.wanted), y-1)
		fmt.Fprintf(&bars, `<text x="%.0f" y="%d">%.1fx</text>`+"\n", max(x(r.speedup), x(r.wanted))+8, y+17, r.speedup)
		y += pitch
	}
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 780 %d" font-family="sans-serif" font-size="13">
<rect width="100%%" height="100%%" fill="#fff"/>
<text x="16" y="24" font-size="15" font-weight="bold">Times faster than the baseline, at %d pages</text>
<text x="16" y="42" font-size="11" fill="#666">Logarithmic scale from 1x. The black mark is the target.</text>
%s</svg>
`, y+8, pages, &bars)
}
