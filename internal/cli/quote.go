package cli

import (
	"cmp"
	"crypto/ed25519"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/internal/logscan"
	"github.com/cambium-retrieve/retrieve/internal/term"
)

// quoteReport is what quote says with --json.
type quoteReport struct {
	envelope.Quotation
	Path string `json:"path,omitempty"`
}

func (a *app) quoteCommand() *cobra.Command {
	var keys keyFiles
	var loose bool
	cmd := &cobra.Command{
		Use:   "quote QUOTATION FILE",
		Short: "Check that a quotation is really in a cited passage",
		Long: `Look for an answer's quotation in the envelopes of a file, or of standard input
for "-", and give its byte span in the page. The exit status is 0 only if every
envelope is authentic and one has the exact words. Whether the citation still
holds is a question for "verify".`,
		Example: `  cambium-retrieve quote --key operator.pem "sixteen weeks of paid parental leave" answer.json`,
		Args:    cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			trusted, err := a.trusted(cmd.Context(), keys)
			if err != nil {
				return err
			}
			var best quoteReport
			err = a.readInput(args[1], func(log io.Reader) (err error) {
				best, err = findQuote(args[0], args[1], log, trusted)
				return err
			})
			if err == nil {
				err = a.printQuote(best)
			}
			if err == nil && best.Match != envelope.Exact && (!loose || best.Match == envelope.NotInThePassage) {
				return errCheckFailed
			}
			return err
		},
	}
	keys.register(cmd)
	cmd.Flags().BoolVar(&loose, "loose", false, "exit with 0 if only white space or typographic quotes differ")
	return cmd
}

// findQuote returns the first of the closest matches in a log.
func findQuote(quotation, name string, log io.Reader, trusted []ed25519.PublicKey) (best quoteReport, err error) {
	rank := func(m envelope.Match) int {
		return slices.Index([]envelope.Match{envelope.NotInThePassage, envelope.BothDiffer, envelope.QuotesDiffer, envelope.SpacingDiffers, envelope.Exact}, m)
	}
	for item, err := range logscan.Scan(log) {
		var e *envelope.Envelope
		if err = cmp.Or(err, item.Bad); err == nil {
			e, err = envelope.Open(item.Data, trusted...)
		}
		if err != nil {
			return best, fmt.Errorf("%s:%d: %w", name, item.Line, err)
		}
		if q := e.Quote(quotation); rank(q.Match) > rank(best.Match) {
			if best.Quotation = q; q.Match != envelope.NotInThePassage {
				best.Path = e.Path
			}
		}
	}
	if best.Match == "" {
		return best, fmt.Errorf("%s: it holds no envelope", name)
	}
	return best, nil
}

func (a *app) printQuote(q quoteReport) error {
	if a.json {
		return a.writeJSON(q)
	}
	text := string(q.Match) + "\n"
	if q.Path != "" {
		text = fmt.Sprintf("%s  %s, bytes %d to %d\n%s", q.Match, term.Line(q.Path), q.Span.Start, q.Span.End, term.Block("    | ", q.Text))
	}
	_, err := io.WriteString(a.Stdout, text)
	return err
}
