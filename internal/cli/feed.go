package cli

import "github.com/spf13/cobra"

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
