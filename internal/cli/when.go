package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/internal/dates"
)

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
