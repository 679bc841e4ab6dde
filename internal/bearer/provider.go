package bearer

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/time/rate"

	"github.com/cambium-retrieve/retrieve/host"
	"github.com/cambium-retrieve/retrieve/internal/problem"
	"github.com/cambium-retrieve/retrieve/internal/remote"
)

// keysLast is how long fetched keys are trusted, so that a withdrawn one ages out.
const keysLast = time.Hour

// ProviderConfig says which of an OIDC provider's tokens to accept, and how to read them.
type ProviderConfig struct {
	Issuer, Audience string
	// A claim's name may be a dotted path, such as realm_access.roles.
	NameClaim, GroupsClaim string
}

// A Provider is an OIDC identity provider.
type Provider struct {
	config   ProviderConfig
	provider *oidc.Provider
	client   *http.Client

	mu      sync.Mutex
	keys    *oidc.IDTokenVerifier
	renewAt time.Time
}

// Discover fetches the provider's configuration.
func Discover(ctx context.Context, config ProviderConfig) (*Provider, error) {
	if config.Issuer == "" || config.Audience == "" || config.NameClaim == "" {
		return nil, &problem.Input{Problem: "OIDC needs an issuer, an audience and a name claim", Remedy: "give --oidc-issuer and --oidc-audience"}
	}
	p := &Provider{config: config, client: &http.Client{Timeout: 10 * time.Second, Transport: guarded{rate.NewLimiter(1, 10)}}}
	var err error
	if p.provider, err = oidc.NewProvider(oidc.ClientContext(ctx, p.client), config.Issuer); err != nil {
		return nil, &problem.Input{Problem: "discovering the OIDC issuer: " + err.Error(), Remedy: `give it exactly as its tokens' "iss" claim has it`}
	}
	return p, nil
}

// guarded is the transport to a provider. It covers redirects and the address of
// the keys too. Its rate is limited since every bad signature prompts a fetch.
type guarded struct{ limit *rate.Limiter }

func (g guarded) RoundTrip(r *http.Request) (*http.Response, error) {
	if err := g.check(r); err != nil {
		return nil, err
	}
	return http.DefaultTransport.RoundTrip(r)
}

func (g guarded) check(r *http.Request) error {
	if r.URL.Scheme != "https" && !remote.Loopback(r.URL) {
		return errors.New("a provider on another machine needs https")
	}
	if !g.limit.Allow() {
		return errors.New("the keys were fetched a moment ago")
	}
	return nil
}

func (p *Provider) verifier(now func() time.Time) *oidc.IDTokenVerifier {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !now().Before(p.renewAt) {
		ctx := oidc.ClientContext(context.Background(), p.client)
		p.keys, p.renewAt = p.provider.VerifierContext(ctx, &oidc.Config{ClientID: p.config.Audience, Now: now}), now().Add(keysLast)
	}
	return p.keys
}

func (p *Provider) verify(ctx context.Context, token string, now func() time.Time) (Identity, error) {
	verified, err := p.verifier(now).Verify(ctx, token)
	if err != nil {
		return Identity{}, err
	}
	var claims map[string]any
	if err := verified.Claims(&claims); err != nil {
		return Identity{}, err
	}
	principal, err := p.config.principal(claims)
	return Identity{Principal: principal, Expires: verified.Expiry}, err
}

// principal reads the claims. Groups that it cannot read in full are an error,
// since a missing one could dodge a deny.
func (c ProviderConfig) principal(claims map[string]any) (host.Principal, error) {
	p := host.Principal{External: true}
	if p.Name, _ = claim(claims, c.NameClaim).(string); p.Name == "" {
		return p, fmt.Errorf("the token's %q claim is no name", c.NameClaim)
	}
	if vouched, said := claims["email_verified"]; c.NameClaim == "email" && said && vouched != true && vouched != "true" {
		return p, errors.New("the token's email address is not verified")
	}
	if c.GroupsClaim == "" {
		return p, nil
	}
	if claim(claims, "_claim_names."+c.GroupsClaim) != nil || claims["hasgroups"] != nil {
		return p, errors.New("the token's groups did not fit in it")
	}
	value := claim(claims, c.GroupsClaim)
	groups, ok := value.([]any)
	if !ok && value != nil {
		groups = []any{value}
	}
	for _, group := range groups {
		name, ok := group.(string)
		if !ok {
			return p, fmt.Errorf("the token's %q claim is no list of names", c.GroupsClaim)
		}
		p.Groups = append(p.Groups, name)
	}
	slices.Sort(p.Groups)
	return p, nil
}

// claim looks a name up whole, as for "https://example.com/groups", and then as a path.
func claim(claims map[string]any, name string) any {
	if value, ok := claims[name]; ok {
		return value
	}
	first, rest, _ := strings.Cut(name, ".")
	if inner, ok := claims[first].(map[string]any); ok {
		return claim(inner, rest)
	}
	return nil
}
