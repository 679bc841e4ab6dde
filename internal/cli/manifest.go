package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/internal/dates"
)

func (a *app) manifestCommand() *cobra.Command {
	var past whenFlags
	cmd := &cobra.Command{
		Use:   "manifest",
		Short: "List what a principal may retrieve, as canonical JSON",
		Long: `List the pages and byte spans that a principal may retrieve, as canonical JSON.
It needs no sync. With --rev or --as-of it says what held then, under the grants
as they are now, and moves no watermark.`,
		Example: `  cambium-retrieve manifest --as alice
  cambium-retrieve manifest --rev v1.2 --as-of 2026-03-31`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if past != (whenFlags{}) {
				s, err := a.snapshot(cmd.Context(), past)
				if err != nil {
					return err
				}
				return a.writeJSON(s.Manifest())
			}
			_, caller, err := a.open(cmd.Context())
			if err != nil {
				return err
			}
			m, err := caller.Manifest(cmd.Context())
			if err != nil {
				return err
			}
			return a.writeJSON(m)
		},
	}
	past.register(cmd)
	return cmd
}

func (a *app) feedCommand() *cobra.Command {
	var since int
	cmd := &cobra.Command{
		Use:   "feed",
		Short: "List the changes to a principal's manifest, as canonical JSON",
		Long: `List the net changes to a principal's manifest since a watermark, as canonical
JSON. Keep the watermark that it gives for the next call. It needs no sync.`,
		Example: `  cambium-retrieve feed --as alice
  cambium-retrieve feed --as alice --since 3`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, caller, err := a.open(cmd.Context())
			if err != nil {
				return err
			}
			f, err := caller.Feed(cmd.Context(), since)
			if err != nil {
				return err
			}
			return a.writeJSON(f)
		},
	}
	cmd.Flags().IntVar(&since, "since", 0, "start at this `watermark`; at 0 the principal had nothing")
	return cmd
}

// whenFlags pick an earlier state of the workspace.
type whenFlags struct{ rev, asOf string }

func (w *whenFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&w.rev, "rev", "", "read this Git `revision` in place of the folder")
	cmd.Flags().StringVar(&w.asOf, "as-of", "", "the `date` that the policy sees (default: today, in UTC)")
}

func (w whenFlags) parse() (retrieve.When, error) {
	when := retrieve.When{Rev: w.rev}
	if w.asOf != "" {
		var err error
		if when.AsOf, err = dates.Instant(w.asOf); err != nil {
			return when, &retrieve.InputError{Problem: "--as-of: " + err.Error(), Remedy: "write it as 2026-03-31"}
		}
	}
	return when, nil
}

// snapshot opens the workspace and takes the principal's snapshot. The run closes it.
func (a *app) snapshot(ctx context.Context, flags whenFlags) (*retrieve.Snapshot, error) {
	when, err := flags.parse()
	if err != nil {
		return nil, err
	}
	_, caller, err := a.open(ctx)
	if err != nil {
		return nil, err
	}
	s, err := caller.At(ctx, when)
	if err == nil {
		a.closers = append(a.closers, s)
	}
	return s, err
}
