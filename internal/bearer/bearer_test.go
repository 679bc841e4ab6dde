package bearer_test

import (
	"cmp"
	"encoding/base64"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cambium-retrieve/retrieve/host"
	"github.com/cambium-retrieve/retrieve/internal/bearer"
	"github.com/cambium-retrieve/retrieve/internal/server/servertest"
	"github.com/cambium-retrieve/retrieve/internal/state"
)

var must = servertest.Must

type claims = servertest.Claims

// A folder is a state folder, with a clock that the test moves.
type folder struct {
	*bearer.Issuer
	dir string
	now time.Time
}

func newFolder(t testing.TB, tenant, corpus string) *folder {
	f := &folder{dir: filepath.Join(t.TempDir(), "state"), now: time.Now()}
	_, err := state.Open(t.Context(), f.dir, tenant, corpus)
	must(t, err)
	f.Issuer, err = bearer.NewIssuer(f.dir, func() time.Time { return f.now })
	must(t, err)
	return f
}

func (f *folder) token(t testing.TB, life time.Duration) string {
	token, err := f.Issue(bearer.Identity{Principal: host.Principal{Name: "alice"}, Expires: f.now.Add(life)})
	must(t, err)
	return token
}

func (f *folder) trusting(t testing.TB, config bearer.ProviderConfig) *bearer.Verifier {
	provider, err := bearer.Discover(t.Context(), config)
	must(t, err)
	return bearer.NewVerifier(f.Issuer, provider)
}

// expect checks that a token is accepted if refusal is "", and else refused with it.
func expect(t *testing.T, v *bearer.Verifier, token, refusal string) bearer.Identity {
	t.Helper()
	id, err := v.Verify(t.Context(), token)
	if (err == nil) != (refusal == "") || err != nil && !strings.Contains(err.Error(), refusal) {
		t.Errorf("got %+v and %v, want the refusal %q", id, err, refusal)
	}
	return id
}

func unsigned(token string) string {
	return base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`)) + "." + strings.Split(token, ".")[1] + "."
}

func TestOperatorTokensExpireThoughRemembered(t *testing.T) {
	f := newFolder(t, "acme", "handbook")
	v, token := bearer.NewVerifier(f.Issuer, nil), f.token(t, 10*time.Second)
	if id := expect(t, v, token, ""); !reflect.DeepEqual(id.Principal, host.Principal{Name: "alice"}) || id.Metrics {
		t.Errorf("the identity is %+v", id)
	}
	expect(t, v, unsigned(token), "not one that the operator issued")
	f.now = f.now.Add(10 * time.Second)
	expect(t, v, token, "expired")
}

func TestRevokeAllHoldsAtOnce(t *testing.T) {
	f := newFolder(t, "acme", "handbook")
	v, old := bearer.NewVerifier(f.Issuer, nil), f.token(t, time.Hour)
	expect(t, v, old, "")
	must(t, f.RevokeAll())
	expect(t, v, old, "revoked")
	expect(t, v, f.token(t, time.Hour), "")
	expect(t, v, old, "revoked")
}

func TestOperatorTokensAreBoundToTheirCorpus(t *testing.T) {
	f := newFolder(t, "acme", "handbook")
	token := f.token(t, time.Hour)
	secret, err := os.ReadFile(filepath.Join(f.dir, "token.secret"))
	must(t, err)
	for names, refusal := range map[[2]string]string{
		{"acme", "handbook"}: "", {"acme", "wiki"}: "another tenant or corpus", {"umbrella", "handbook"}: "another tenant or corpus",
	} {
		other := newFolder(t, names[0], names[1])
		v := bearer.NewVerifier(other.Issuer, nil)
		expect(t, v, other.token(t, time.Hour), "")
		expect(t, v, token, "another state folder")
		must(t, os.WriteFile(filepath.Join(other.dir, "token.secret"), secret, 0o600))
		expect(t, v, token, refusal)
	}
}

func TestRacingIssuersShareOneSecret(t *testing.T) {
	f := newFolder(t, "acme", "handbook")
	tokens := make([]string, 8)
	var wg sync.WaitGroup
	for i := range tokens {
		wg.Go(func() { tokens[i], _ = f.Issue(bearer.Identity{Metrics: true, Expires: f.now.Add(time.Hour)}) })
	}
	wg.Wait()
	for _, token := range tokens {
		expect(t, bearer.NewVerifier(f.Issuer, nil), token, "")
	}
}

func TestProviderTokens(t *testing.T) {
	f, idp := newFolder(t, "acme", "handbook"), servertest.StartOIDC(t)
	for name, c := range map[string]struct {
		nameClaim, groupsClaim string
		claims                 claims
		want                   string // the name and groups
		refusal                string
	}{
		"no groups":         {want: "erin"},
		"groups":            {claims: claims{"groups": []string{"staff", "hr"}}, want: "erin hr staff"},
		"one group":         {claims: claims{"groups": "hr"}, want: "erin hr"},
		"nested groups":     {groupsClaim: "realm.roles", claims: claims{"realm": claims{"roles": []string{"hr"}}}, want: "erin hr"},
		"dotted claim":      {groupsClaim: "example.com/groups", claims: claims{"example.com/groups": []string{"hr"}}, want: "erin hr"},
		"two audiences":     {claims: claims{"aud": []string{"mail", servertest.Audience}}, want: "erin"},
		"email":             {nameClaim: "email", claims: claims{"email": "e@example.com", "email_verified": true}, want: "e@example.com"},
		"asks for metrics":  {claims: claims{"metrics": true}, want: "erin"},
		"unverified email":  {nameClaim: "email", claims: claims{"email": "e@example.com", "email_verified": false}, refusal: "not verified"},
		"expired":           {claims: claims{"exp": time.Now().Add(-time.Minute).Unix()}, refusal: "expired"},
		"no expiry":         {claims: claims{"exp": nil}, refusal: "expired"},
		"not yet valid":     {claims: claims{"nbf": time.Now().Add(time.Hour).Unix()}, refusal: "before the nbf"},
		"wrong audience":    {claims: claims{"aud": "mail"}, refusal: "expected audience"},
		"no audience":       {claims: claims{"aud": nil}, refusal: "expected audience"},
		"wrong issuer":      {claims: claims{"iss": idp.URL + "/other"}, refusal: "different provider"},
		"no name":           {claims: claims{"sub": nil}, refusal: "no name"},
		"numbers as groups": {claims: claims{"groups": []int{7}}, refusal: "no list of names"},
		"too many groups": {
			claims: claims{"_claim_names": claims{"groups": "a"}, "_claim_sources": claims{"a": claims{}}}, refusal: "did not fit",
		},
	} {
		t.Run(name, func(t *testing.T) {
			config := idp.Config()
			config.NameClaim, config.GroupsClaim = cmp.Or(c.nameClaim, "sub"), cmp.Or(c.groupsClaim, "groups")
			id := expect(t, f.trusting(t, config), idp.Token(c.claims), c.refusal)
			p := id.Principal
			if got := strings.Join(append([]string{p.Name}, p.Groups...), " "); got != c.want || p.External != (c.want != "") || id.Metrics {
				t.Errorf("got %+v, want %q", id, c.want)
			}
		})
	}
	v := f.trusting(t, idp.Config())
	expect(t, v, unsigned(idp.Token(nil)), "malformed")
	expect(t, v, servertest.StartOIDC(t).Token(claims{"iss": idp.URL}), "signature")
	expect(t, v, f.token(t, time.Hour), "")
	expect(t, bearer.NewVerifier(f.Issuer, nil), idp.Token(nil), "not one that the operator issued")
}

func TestProviderKeysRotateAndAgeOut(t *testing.T) {
	f, idp := newFolder(t, "acme", "handbook"), servertest.StartOIDC(t)
	v := f.trusting(t, idp.Config())
	expect(t, v, idp.Token(nil), "")
	idp.Rotate()
	second := idp.Token(nil)
	servertest.Eventually(t, "accepted the new key", func() bool { _, err := v.Verify(t.Context(), second); return err == nil })
	idp.Rotate()
	f.now = f.now.Add(time.Hour)
	expect(t, v, second, "signature")
}

func TestBadSignaturesDoNotFloodTheProvider(t *testing.T) {
	f, idp := newFolder(t, "acme", "handbook"), servertest.StartOIDC(t)
	v, withdrawn := f.trusting(t, idp.Config()), idp.Token(nil)
	idp.Rotate()
	began := time.Now()
	for range 200 {
		expect(t, v, withdrawn, "signature")
	}
	if n := idp.Requests.Load(); n < 2 || n > 11+int64(time.Since(began).Seconds()) {
		t.Errorf("the provider got %d requests", n)
	}
	expect(t, v, idp.Token(nil), "")
}

func FuzzVerify(f *testing.F) {
	folder := newFolder(f, "acme", "handbook")
	v, token := bearer.NewVerifier(folder.Issuer, nil), folder.token(f, time.Hour)
	for _, seed := range []string{token, unsigned(token), "", "..", token + "."} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, token string) {
		if id, err := v.Verify(t.Context(), token); err == nil && id.Principal.Name != "alice" {
			t.Errorf("%q passed as %+v", token, id)
		}
	})
}
