package servertest

import (
	"crypto/ed25519"
	"maps"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"
	"github.com/go-json-experiment/json"

	"github.com/cambium-retrieve/retrieve/internal/bearer"
)

// Audience is that of an [OIDC] issuer's tokens.
const Audience = "handbook"

// An OIDC is an identity provider on loopback.
type OIDC struct {
	URL      string
	Requests atomic.Int64
	key      atomic.Pointer[ed25519.PrivateKey]
}

// StartOIDC runs a provider until the test ends.
func StartOIDC(t testing.TB) *OIDC {
	o := new(OIDC)
	o.Rotate()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		o.Requests.Add(1)
		s := &oidctest.Server{
			Algorithms: []string{oidc.EdDSA},
			PublicKeys: []oidctest.PublicKey{{PublicKey: o.key.Load().Public(), KeyID: "key", Algorithm: oidc.EdDSA}},
		}
		s.SetIssuer("http://" + r.Host)
		s.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	o.URL = server.URL
	return o
}

// Rotate replaces the provider's key, and withdraws the old one.
func (o *OIDC) Rotate() {
	_, key, _ := ed25519.GenerateKey(nil) // the system's randomness does not fail
	o.key.Store(&key)
}

// Config returns the usual way to read its tokens.
func (o *OIDC) Config() bearer.ProviderConfig {
	return bearer.ProviderConfig{Issuer: o.URL, Audience: Audience, NameClaim: "sub", GroupsClaim: "groups"}
}

// Claims are those of a token.
type Claims = map[string]any

// Token signs a day's token for erin, with these changes. A nil value drops a claim.
func (o *OIDC) Token(changes Claims) string {
	claims := Claims{"iss": o.URL, "aud": Audience, "sub": "erin", "exp": time.Now().Add(24 * time.Hour).Unix()}
	maps.Copy(claims, changes)
	maps.DeleteFunc(claims, func(_ string, value any) bool { return value == nil })
	data, _ := json.Marshal(claims)
	return oidctest.SignIDToken(*o.key.Load(), "key", oidc.EdDSA, string(data))
}
