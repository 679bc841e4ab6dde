package cli

import (
	"github.com/spf13/cobra"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/host"
	"github.com/cambium-retrieve/retrieve/internal/mcpserver"
)

func (a *app) mcpCommand() *cobra.Command {
	var flags serviceFlags
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Serve the MCP tools search, fetch and verify over stdio",
		Long: `Serve the read-only MCP tools search, fetch and verify over standard input and
output, as the principal that --as names. It syncs whenever the pages, the policy
or the grants change. For MCP over HTTP, see "cambium-retrieve serve".`,
		Example: `  cambium-retrieve mcp -C /srv/handbook --as alice`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			name, err := a.principal()
			if err != nil {
				return err
			}
			_, svc, err := a.openService(ctx, flags)
			if err != nil {
				return err
			}
			stop := svc.Follow(ctx, func(retrieve.SyncReport, error) {})
			defer stop()
			return mcpserver.New(svc, version()).Run(ctx, svc.For(host.Principal{Name: name}), a.Stdin, a.Stdout)
		},
	}
	flags.register(cmd)
	return cmd
}
