// Package bearer turns bearer tokens into identities. A token is a JWT, either
// from an OIDC [Provider] or from the operator's own [Issuer]. There is no
// identity without one.
package bearer

import (
	"context"
	"errors"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/host"
	"github.com/cambium-retrieve/retrieve/internal/canon"
)

const (
	maxTokenBytes = 32 << 10
	// A verified token is remembered for this long, unless it expires sooner.
	remember      = time.Minute
	maxRemembered = 4096
)

// An Identity is whom a token speaks for.
type Identity struct {
	Principal host.Principal
	// Metrics marks the operator's scraper, which is no principal and reads no page.
	Metrics bool
	Expires time.Time
}

// A Verifier checks tokens. It is safe for concurrent use.
type Verifier struct {
	issuer   *Issuer
	provider *Provider
	verified *lru.Cache[digest.Digest, verified]
}

type verified struct {
	Identity
	until time.Time
}

// NewVerifier accepts the issuer's tokens, and the provider's unless that is nil.
func NewVerifier(issuer *Issuer, provider *Provider) *Verifier {
	cache, _ := lru.New[digest.Digest, verified](maxRemembered) // fails only for a size below 1
	return &Verifier{issuer, provider, cache}
}

// ProviderURL returns the OIDC issuer whose tokens are accepted, or "".
func (v *Verifier) ProviderURL() string {
	if v.provider == nil {
		return ""
	}
	return v.provider.config.Issuer
}

// Verify returns the token's identity. Its errors are for the operator's log.
func (v *Verifier) Verify(ctx context.Context, token string) (Identity, error) {
	if len(token) > maxTokenBytes {
		return Identity{}, errors.New("the token is too long")
	}
	secret, err := v.issuer.secret()
	if err != nil {
		return Identity{}, err
	}
	// With the secret in the key, revoking it forgets its tokens at once.
	key, now := canon.List(nil).Digest(digest.Of(secret)).Digest(digest.Of([]byte(token))).Sum(), v.issuer.Now()
	if known, ok := v.verified.Get(key); ok && now.Before(known.until) {
		return known.Identity, nil
	}
	id, err := v.issuer.verify(token, secret)
	if errors.Is(err, errForeign) && v.provider != nil {
		id, err = v.provider.verify(ctx, token, v.issuer.Now)
	}
	if err != nil {
		return Identity{}, err
	}
	if !now.Before(id.Expires) {
		return Identity{}, errors.New("the token has expired, or has no expiry")
	}
	v.verified.Add(key, verified{id, now.Add(min(remember, id.Expires.Sub(now)))})
	return id, nil
}
