package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/diagnosis"
	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/internal/aside"
	"github.com/cambium-retrieve/retrieve/internal/term"
)

func (a *app) searchCommand() *cobra.Command {
	var k int
	var sync, requireCurrent bool
	cmd := &cobra.Command{
		Use:   "search QUERY...",
		Short: "Find passages, each with a signed citation",
		Long: `Find the passages that a principal may retrieve. The query is plain words.

Each passage is read from its file and checked, so its citation is current even
when the snapshot is stale. A stale snapshot means that others may be missing.`,
		Example: `  cambium-retrieve search --sync parental leave
  cambium-retrieve search --as alice -k 3 --require-current --json "sick days"`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, words []string) error {
			ctx := cmd.Context()
			r, caller, err := a.open(ctx)
			if err == nil && sync {
				_, err = r.Sync(ctx)
			}
			if err != nil {
				return err
			}
			results, err := caller.Search(ctx, strings.Join(words, " "), k)
			if err != nil {
				return err
			}
			if sync { // this may be the only sync that they ever run, so a typo must show here
				report, err := caller.Diagnose(aside.Sequel.With(ctx, true), "")
				if err != nil {
					return err
				}
				printExcluded(a.Stderr, slices.DeleteFunc(report.Objects, func(e diagnosis.Explanation) bool { return !faulty(e) }))
			}
			if requireCurrent && results.SnapshotStatus != envelope.Current {
				results.Passages = nil
				if a.json {
					_ = a.writeJSON(results)
				}
				printCurrency(a.Stderr, results.Currency)
				return errCheckFailed
			}
			return a.printResults(results)
		},
	}
	cmd.Flags().IntVarP(&k, "limit", "k", 5, "return at most `N` passages")
	cmd.Flags().BoolVar(&sync, "sync", false, "sync first")
	cmd.Flags().BoolVar(&requireCurrent, "require-current", false, "return nothing and exit with 1 unless the snapshot is current")
	return cmd
}

func (a *app) printResults(results retrieve.Results) error {
	if a.json {
		return a.writeJSON(results)
	}
	var b strings.Builder
	for i, e := range results.Passages {
		fmt.Fprintf(&b, "[%d] %s:%d  citation: %s\n%s", i+1, term.Line(e.Path), e.Span.Line, e.CitationStatus, term.Block("    | ", e.Passage))
		if len(e.Sources) > 0 {
			fmt.Fprintf(&b, "    sources: %s\n", term.Line(strings.Join(e.Sources, ", ")))
		}
		if len(e.Claims) > 0 {
			fmt.Fprintf(&b, "    claims: %s\n", term.Line(strings.Join(e.Claims, ", ")))
		}
		b.WriteString("\n")
	}
	if len(results.Passages) == 0 {
		b.WriteString("No passages.\n\n")
	}
	printCurrency(&b, results.Currency)
	_, err := fmt.Fprint(a.Stdout, b.String())
	return err
}
