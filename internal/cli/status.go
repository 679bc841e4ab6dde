package cli

import (
	"fmt"
	"io"
	"slices"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/internal/service"
)

func (a *app) statusCommand() *cobra.Command {
	var requireCurrent bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Say whether the index is current for a principal, and what to do if not",
		Example: `  cambium-retrieve status --as alice
  cambium-retrieve status --require-current || cambium-retrieve sync`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, caller, err := a.open(cmd.Context())
			if err != nil {
				return err
			}
			status, err := service.OverviewOf(cmd.Context(), caller)
			if err != nil {
				return err
			}
			if a.json {
				err = a.writeJSON(status)
			} else {
				printCurrency(a.Stdout, status.Currency)
				fmt.Fprintf(a.Stdout, "view: %s in %s, at watermark %d\n", english.Plural(status.Chunks, "chunk", ""), english.Plural(status.Objects, "page", ""), status.Watermark)
				printExcluded(a.Stdout, status.Excluded)
			}
			if err == nil && requireCurrent && status.SnapshotStatus != envelope.Current {
				return errCheckFailed
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&requireCurrent, "require-current", false, "exit with 1 unless the snapshot is current")
	return cmd
}

var meanings = map[envelope.Reason]string{
	envelope.ManifestChanged:     "what you may retrieve has changed since the last sync",
	envelope.EpochChanged:        "your rights, or the pages that they cover, have changed",
	envelope.ComponentChanged:    "the index was built by another adapter, analyser or embedder",
	envelope.IndexMismatch:       "the index does not hold what was sent to it",
	envelope.SyncUnfinished:      "a sync is under way, or was cut short",
	envelope.NoReadBack:          "the index has not been synced",
	envelope.ReadBackExpired:     "the index has not been read back lately",
	envelope.IndexReplaced:       "the index is not the one that was read back",
	envelope.IndexDamaged:        "the index cannot be read",
	envelope.NoConformanceRecord: "the adapter or the Host has no conformance record for its version and this mode",
}

// printCurrency writes the snapshot status, its reasons and what to do next.
func printCurrency(w io.Writer, c retrieve.Currency) {
	fmt.Fprintf(w, "snapshot: %s\n", c.SnapshotStatus)
	for _, reason := range c.Reasons {
		fmt.Fprintf(w, "  %s: %s\n", reason, meanings[reason])
	}
	uncertified := slices.Contains(c.Reasons, envelope.NoConformanceRecord)
	switch {
	case slices.Contains(c.Reasons, envelope.IndexMismatch), slices.Contains(c.Reasons, envelope.IndexDamaged):
		fmt.Fprintln(w, `  Run "sync --full" with the same flags.`)
	case len(c.Reasons) > 1 || len(c.Reasons) == 1 && !uncertified:
		fmt.Fprintln(w, `  Run "sync" with the same flags.`)
	}
	if uncertified {
		fmt.Fprintln(w, `  Run "conformance" on it, and pass its record with --conformance-record.`)
	}
}
