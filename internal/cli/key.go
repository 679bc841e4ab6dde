package cli

import (
	"github.com/spf13/cobra"

	"github.com/cambium-retrieve/retrieve/internal/pemkey"
)

func (a *app) keyCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "key",
		Short:   "Print the public key that verifies citations, as PEM",
		Example: "  cambium-retrieve key > operator.pem",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			r, _, err := a.open(cmd.Context())
			if err == nil {
				_, err = a.Stdout.Write(pemkey.Public(r.PublicKey()))
			}
			return err
		},
	}
}
