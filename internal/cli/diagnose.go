package cli

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/diagnosis"
	"github.com/cambium-retrieve/retrieve/host"
	"github.com/cambium-retrieve/retrieve/internal/canon"
	"github.com/cambium-retrieve/retrieve/internal/term"
)

// maxExcludedLines bounds what sync and status say of exclusions.
const maxExcludedLines = 20

func (a *app) diagnoseCommand() *cobra.Command {
	var past whenFlags
	cmd := &cobra.Command{
		Use:   "diagnose [PATH]",
		Short: "Say why pages are not retrievable",
		Long: `Say why pages are not retrievable, as far as the policy and the grants let this
principal know. With a path from the workspace's root, explain that page: its
facts, their owners and its rule.`,
		Example: `  cambium-retrieve diagnose
  cambium-retrieve diagnose handbook/security.md`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := a.snapshot(cmd.Context(), past)
			if err != nil {
				return err
			}
			report := s.Diagnose(a.fromRoot(strings.Join(args, "")))
			if len(args) == 0 && a.host == "" {
				if err := a.noteIdleDenies(cmd.Context(), s, report); err != nil {
					return err
				}
			}
			if a.json {
				return a.writeJSON(report)
			}
			printDiagnosis(a.Stdout, report, len(args) == 1)
			return nil
		},
	}
	past.register(cmd)
	return cmd
}

// noteIdleDenies tells a principal who may know of every page about the denies
// that do nothing, as after a slip of the hand or the renaming of a page.
func (a *app) noteIdleDenies(ctx context.Context, s *retrieve.Snapshot, report diagnosis.Report) error {
	grants := host.NewFile(a.grantsFile())
	evidence, err := grants.Observe(ctx)
	if err != nil {
		return err
	}
	name, _ := a.principal() // the snapshot has asked already
	if oversees, err := grants.Oversees(ctx, evidence, host.Principal{Name: name}); !oversees {
		return err
	}
	// Grants without denies never ask for the pages, which saves a manifest.
	notices, err := grants.IdleDenies(evidence, func(yield func(string) bool) {
		for _, eligible := range s.Manifest().Objects {
			if !yield(eligible.Path) {
				return
			}
		}
		for _, excluded := range report.Objects {
			if !yield(excluded.Path) {
				return
			}
		}
	})
	for _, notice := range notices {
		fmt.Fprintln(a.Stderr, term.Line(notice))
	}
	return err
}

// fromRoot returns an absolute path as a path from the workspace's root.
func (w *workspaceFlags) fromRoot(page string) string {
	root, _ := filepath.Abs(w.dir) // on failure it is "", which Rel refuses
	if rel, err := filepath.Rel(root, page); err == nil && filepath.IsAbs(page) {
		return rel
	}
	return page
}

func printDiagnosis(w io.Writer, report diagnosis.Report, inFull bool) {
	for _, e := range report.Objects {
		fmt.Fprintln(w, headline(e))
		if inFull && e.Rule != "" {
			fmt.Fprintf(w, "  The rule %s decides, from these facts:\n", term.Line(e.Rule))
			for _, fact := range e.Facts {
				value, _ := canon.Marshal(fact.Value) // it was decoded from JSON
				fmt.Fprintln(w, term.Line(fmt.Sprintf("    %s is %s, from %s", fact.Name, value, fact.Owner)))
			}
		}
	}
	for _, b := range report.Aggregates {
		fmt.Fprintf(w, "%s with %s %s\n", english.Plural(b.Count, "page", ""), b.GroupBy, term.Line(b.Value))
	}
	if len(report.Objects)+len(report.Aggregates) == 0 {
		fmt.Fprintln(w, "Nothing to report to this principal.")
		if inFull { // the same words for every cause, since a hidden page must look absent
			fmt.Fprintln(w, "  PATH must name one page from the workspace's root, in the policy's scope,")
			fmt.Fprintln(w, "  on which the policy and the grants allow them object diagnostics.")
		}
	}
}

func headline(e diagnosis.Explanation) string {
	line := fmt.Sprintf("%s: %s (%s)", e.Path, e.Outcome, e.Reason)
	if e.Detail != "" {
		line += ": " + e.Detail
	}
	return term.Line(line)
}

// faulty reports whether a page is excluded by a mistake, not by a decision.
func faulty(e diagnosis.Explanation) bool { return e.Outcome == diagnosis.Unsupported }

// printExcluded names excluded pages, the faulty ones first.
func printExcluded(w io.Writer, excluded []diagnosis.Explanation) {
	if len(excluded) == 0 {
		return
	}
	fmt.Fprintf(w, "%s excluded:\n", english.Plural(len(excluded), "page", ""))
	decided := slices.DeleteFunc(slices.Clone(excluded), faulty)
	excluded = append(slices.DeleteFunc(slices.Clone(excluded), func(e diagnosis.Explanation) bool { return !faulty(e) }), decided...)
	for _, e := range excluded[:min(len(excluded), maxExcludedLines)] {
		fmt.Fprintln(w, "  "+headline(e))
	}
	if more := len(excluded) - maxExcludedLines; more > 0 {
		fmt.Fprintf(w, "  and %d more, which \"cambium-retrieve diagnose\" lists\n", more)
	}
}
