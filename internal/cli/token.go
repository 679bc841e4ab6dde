package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/spf13/cobra"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/internal/bearer"
	"github.com/cambium-retrieve/retrieve/internal/term"
)

const maxTokenLife = 366 * 24 * time.Hour

// tokenReport is what token says with --json.
type tokenReport struct {
	Token     string    `json:"token"`
	Principal string    `json:"principal,omitempty"`
	ExpiresAt time.Time `json:"expires_at"`
}

func (a *app) tokenCommand() *cobra.Command {
	var ttl time.Duration
	var metrics, revoke bool
	cmd := &cobra.Command{
		Use:   "token",
		Short: "Issue a bearer token for serve",
		Long: `Issue a bearer token for the principal that --as names. It works only with a
server on this state folder. It proves who is calling and grants nothing, so a
change to the grants holds at once.`,
		Example: `  cambium-retrieve token --as alice --ttl 8h
  cambium-retrieve token --metrics --ttl 2160h
  cambium-retrieve token --revoke-all`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch {
			case ttl < time.Second || ttl > maxTokenLife:
				return &retrieve.InputError{Problem: fmt.Sprintf("--ttl is %v", ttl), Remedy: fmt.Sprintf("give 1s to %.0fh", maxTokenLife.Hours())}
			case revoke && (metrics || a.as != ""):
				return &retrieve.InputError{Problem: "--revoke-all ends everyone's tokens", Remedy: "give it alone; to shut out one principal, change the grants"}
			case metrics && a.as != "":
				return &retrieve.InputError{Problem: "a token is for a principal or for the metrics", Remedy: "give --as or --metrics"}
			}
			r, caller, err := a.open(cmd.Context())
			if err != nil {
				return err
			}
			issuer, err := bearer.NewIssuer(r.StateDir(), a.Now)
			if err != nil {
				return err
			}
			if revoke {
				return a.revokeAll(issuer, r.StateDir())
			}
			id := bearer.Identity{Metrics: metrics, Expires: issuer.Now().Add(ttl).UTC().Truncate(time.Second)}
			if !metrics {
				id.Principal.Name, _ = a.principal() // open has asked already
				// A misspelt name should fail here, and not at its first request.
				if _, err := caller.At(cmd.Context(), retrieve.When{}); err != nil {
					return err
				}
			}
			token, err := issuer.Issue(id)
			if err != nil {
				return err
			}
			if a.json {
				return a.writeJSON(tokenReport{token, id.Principal.Name, id.Expires})
			}
			_, err = fmt.Fprintln(a.Stdout, token)
			return err
		},
	}
	cmd.Flags().DurationVar(&ttl, "ttl", 24*time.Hour, "how long it lasts")
	cmd.Flags().BoolVar(&metrics, "metrics", false, "issue one that reads /metrics and nothing else")
	cmd.Flags().BoolVar(&revoke, "revoke-all", false, "issue none, and end every token issued so far")
	return cmd
}

// revokeAll names the state folder, since a server on another keeps its tokens.
func (a *app) revokeAll(issuer *bearer.Issuer, dir string) error {
	switch err := issuer.RevokeAll(); {
	case errors.Is(err, fs.ErrNotExist):
		fmt.Fprintf(a.Stderr, "Nothing was revoked: no token stands in %s. If the server has another state folder, give it with --state.\n", term.Line(dir))
	case err != nil:
		return err
	default:
		fmt.Fprintf(a.Stderr, "Every token issued so far from %s is revoked.\n", term.Line(dir))
	}
	return nil
}
