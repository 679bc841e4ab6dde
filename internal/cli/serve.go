package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/internal/bearer"
	"github.com/cambium-retrieve/retrieve/internal/server"
	"github.com/cambium-retrieve/retrieve/internal/service"
	"github.com/cambium-retrieve/retrieve/internal/state"
	"github.com/cambium-retrieve/retrieve/internal/text"
)

type serveFlags struct {
	serviceFlags
	listen, cert, key string
	hosts, origins    []string
	oidc              bearer.ProviderConfig
}

func (a *app) serveCommand() *cobra.Command {
	var flags serveFlags
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve search over HTTP and MCP, and keep the index current",
		Long: `Serve the JSON API under /v1 and MCP at /mcp. It syncs whenever the pages, the
policy or the grants change.

Every caller needs a bearer token: one from "cambium-retrieve token", or one from
your OIDC provider. Any address but loopback needs TLS.`,
		Example: `  cambium-retrieve serve
  cambium-retrieve serve --listen :8443 --tls-cert cert.pem --tls-key key.pem \
    --oidc-issuer https://login.example.com --oidc-audience handbook`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.serve(cmd.Context(), &flags) },
	}
	flags.register(cmd)
	f := cmd.Flags()
	f.StringVar(&flags.listen, "listen", "127.0.0.1:8750", "listen on this `address`")
	f.StringVar(&flags.cert, "tls-cert", "", "the TLS certificate chain's PEM `file`")
	f.StringVar(&flags.key, "tls-key", "", "the TLS private key's PEM `file`")
	f.StringSliceVar(&flags.hosts, "allow-host", nil, "also answer to this host `name`, as a proxy may send; may be repeated")
	f.StringSliceVar(&flags.origins, "allow-origin", nil, "let browser pages of this `origin` call; may be repeated")
	f.StringVar(&flags.oidc.Issuer, "oidc-issuer", "", "also accept tokens from the OIDC provider at this `URL`")
	f.StringVar(&flags.oidc.Audience, "oidc-audience", "", "the `audience` that an OIDC token must have")
	f.StringVar(&flags.oidc.NameClaim, "oidc-name-claim", "sub", "the OIDC `claim` that names the principal")
	f.StringVar(&flags.oidc.GroupsClaim, "oidc-groups-claim", "groups", "the OIDC `claim` that lists the principal's groups; empty to take none")
	return cmd
}

func (a *app) serve(ctx context.Context, flags *serveFlags) error {
	config, err := flags.config()
	if err != nil {
		return err
	}
	var provider *bearer.Provider
	if flags.oidc.Issuer != "" || flags.oidc.Audience != "" {
		if provider, err = bearer.Discover(ctx, flags.oidc); err != nil {
			return err
		}
	}
	r, svc, err := a.openService(ctx, flags.serviceFlags)
	if err != nil {
		return err
	}
	issuer, err := bearer.NewIssuer(r.StateDir(), a.Now)
	if err != nil {
		return err
	}
	config.Service, config.Tokens = svc, bearer.NewVerifier(issuer, provider)
	s := server.New(config)
	l, err := s.Listen(flags.listen)
	if err != nil {
		return err
	}
	return s.Serve(ctx, l)
}

// config returns what the flags alone decide.
func (f *serveFlags) config() (server.Config, error) {
	config := server.Config{Version: version()}
	for _, name := range f.hosts {
		if name == "" || strings.ContainsAny(name, "/*") {
			return config, &retrieve.InputError{Problem: fmt.Sprintf("--allow-host %q is no host name", name), Remedy: "write it as search.example.com"}
		}
		config.Hosts = append(config.Hosts, (&url.URL{Host: name}).Hostname())
	}
	for _, origin := range f.origins {
		u, err := url.Parse(strings.ToLower(origin))
		if err != nil || u.Scheme == "" || u.Host == "" || len(u.Path) > 1 || strings.Contains(u.Host, "*") {
			return config, &retrieve.InputError{Problem: fmt.Sprintf("--allow-origin %q is no origin", origin), Remedy: "write it as https://app.example.com"}
		}
		config.Origins = append(config.Origins, u.Scheme+"://"+u.Host)
	}
	if f.cert != "" || f.key != "" {
		chain, err1 := os.ReadFile(f.cert)
		key, err2 := os.ReadFile(f.key)
		certificate, err3 := tls.X509KeyPair(text.Clean(chain), text.Clean(key))
		if err := cmp.Or(err1, err2, err3); err != nil {
			return config, &retrieve.InputError{Problem: "loading the TLS certificate: " + err.Error(), Remedy: "give --tls-cert and --tls-key, each a PEM file"}
		}
		config.Certificate = &certificate
	}
	return config, nil
}

// serviceFlags are those of the commands that keep running.
type serviceFlags struct {
	auditLog string
	workers  uint16
}

func (s *serviceFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&s.auditLog, "audit-log", "", "append each envelope issued to this `file`, which verify reads")
	cmd.Flags().Uint16Var(&s.workers, "workers", 0, "let at most `N` calls work at once (default: 8 for each core)")
}

// openService opens the workspace with a watcher. The run closes it.
func (a *app) openService(ctx context.Context, flags serviceFlags) (*retrieve.Retriever, *service.Service, error) {
	opts, err := a.options()
	if err != nil {
		return nil, nil, err
	}
	opts.NoWatch, opts.Progress = false, nil
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50) // the heap is large and has few pointers, so collecting sooner is cheap
	}
	r, err := a.openWith(ctx, opts)
	if err != nil {
		return nil, nil, err
	}
	config := service.Config{Workers: int(flags.workers), Log: slog.New(slog.NewTextHandler(a.Stderr, nil))}
	if a.json {
		config.Log = slog.New(slog.NewJSONHandler(a.Stderr, nil))
	}
	if flags.auditLog != "" {
		if state.Inside(a.dir, flags.auditLog) {
			return nil, nil, &retrieve.InputError{
				File: flags.auditLog, Problem: "the audit log is inside the workspace, which is never written to", Remedy: "name a file outside it",
			}
		}
		if config.AuditLog, err = service.OpenAuditLog(flags.auditLog); err != nil {
			return nil, nil, &retrieve.InputError{Problem: "--audit-log: " + err.Error(), Remedy: "name a file that you can write"}
		}
	}
	return r, service.New(r, config), nil
}
