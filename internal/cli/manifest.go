package cli

import "github.com/spf13/cobra"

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
