package cli

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	xterm "golang.org/x/term"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/attest"
	"github.com/cambium-retrieve/retrieve/diagnosis"
	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/internal/aside"
)

// syncReport is what sync says with --json. It holds no count of the whole
// corpus unless the operator asks, since those depend on hidden pages.
type syncReport struct {
	Method    attest.Method           `json:"method"`
	ExpiresAt time.Time               `json:"expires_at"`
	Excluded  []diagnosis.Explanation `json:"excluded"`
	Counts    *retrieve.SyncCounts    `json:"counts,omitzero"`
}

func (a *app) syncCommand() *cobra.Command {
	var full, rebuild, counts bool
	cmd := &cobra.Command{
		Use:   "sync",
		Short: "Bring the index into step, read it back and attest it",
		Long: `Bring the index into step with the pages, the policy and the grants, read it
back, and attest what it holds. One sync serves every principal. It names the
excluded pages that --as may know about.`,
		Example: `  cambium-retrieve sync
  cambium-retrieve sync --full --counts`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			r, caller, err := a.open(cmd.Context())
			if err != nil {
				return err
			}
			sync := r.Sync
			if rebuild {
				sync = r.Rebuild
			} else if full {
				sync = r.FullSync
			}
			done, err := sync(cmd.Context())
			if err != nil {
				return err
			}
			excluded, err := caller.Diagnose(aside.Sequel.With(cmd.Context(), true), "")
			if e, ok := errors.AsType[*retrieve.UnsupportedError](err); err != nil && (!ok || e.Reason != envelope.UnknownPrincipal) {
				return err // a sync needs no principal, so an unknown one is only told nothing
			}
			report := syncReport{Method: done.Method, ExpiresAt: done.ExpiresAt, Excluded: excluded.Objects}
			if counts {
				report.Counts = &done.SyncCounts
			}
			return a.printSync(report)
		},
	}
	cmd.Flags().BoolVar(&full, "full", false, "read every chunk back, not only those that changed")
	cmd.Flags().BoolVar(&rebuild, "rebuild", false, "build a new index")
	cmd.Flags().BoolVar(&counts, "counts", false, "count pages and chunks over the whole corpus, whoever may read them")
	return cmd
}

func (a *app) printSync(report syncReport) error {
	if a.json {
		return a.writeJSON(report)
	}
	fmt.Fprintf(a.Stdout, "Synced, and attested by %s read-back.\n", report.Method)
	if c := report.Counts; c != nil {
		fmt.Fprintf(a.Stdout, "%s of %s eligible; %s indexed, %s written, %s deleted.\n",
			humanize.Comma(int64(c.Eligible)), english.Plural(c.Pages, "page", ""),
			english.Plural(c.Chunks, "chunk", ""), humanize.Comma(int64(c.Put)), humanize.Comma(int64(c.Deleted)))
	}
	printExcluded(a.Stdout, report.Excluded)
	return nil
}

// progress returns what draws a progress bar, if standard error is a terminal.
func (a *app) progress(doing string) func(done, total int) {
	if f, ok := a.Stderr.(*os.File); !ok || !xterm.IsTerminal(int(f.Fd())) {
		return nil
	}
	var bar *progressbar.ProgressBar
	return func(done, total int) {
		if total == 0 {
			return
		}
		if done == 0 {
			bar = progressbar.NewOptions(total, progressbar.OptionSetWriter(a.Stderr), progressbar.OptionSetDescription(doing),
				progressbar.OptionShowCount(), progressbar.OptionSetWidth(30), progressbar.OptionSetRenderBlankState(true), progressbar.OptionClearOnFinish())
		}
		_ = bar.Set(done)
	}
}
