package bearer

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/cambium-retrieve/retrieve/host"
	"github.com/cambium-retrieve/retrieve/internal/durable"
	"github.com/cambium-retrieve/retrieve/internal/state"
)

const secretFile = "token.secret"

var errForeign = errors.New("the token is not one that the operator issued")

// An Issuer makes the operator's tokens. They are signed with HS256 under a
// secret in the state folder that signs nothing else, so no token can pass for a
// citation, nor the reverse.
type Issuer struct {
	Now    func() time.Time
	folder *state.Folder
}

type claims struct {
	jwt.Claims
	Tenant  string `json:"tenant"`
	Corpus  string `json:"corpus"`
	Metrics bool   `json:"metrics,omitempty"`
}

// NewIssuer returns the issuer of the state folder in dir. A nil clock is the real one.
func NewIssuer(dir string, now func() time.Time) (*Issuer, error) {
	if now == nil {
		now = time.Now
	}
	folder, err := state.Existing(dir)
	return &Issuer{now, folder}, err
}

// Issue returns a token for a principal's name or for the metrics.
func (i *Issuer) Issue(id Identity) (string, error) {
	secret, err := i.secret()
	if err == nil && secret == nil {
		secret, err = i.createSecret()
	}
	if err != nil {
		return "", err
	}
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.HS256, Key: secret}, new(jose.SignerOptions).WithType("JWT"))
	if err != nil {
		return "", fmt.Errorf(`%s: %w; run "cambium-retrieve token --revoke-all"`, i.path(), err)
	}
	return jwt.Signed(signer).Claims(claims{
		Claims: jwt.Claims{Subject: id.Principal.Name, Expiry: jwt.NewNumericDate(id.Expires)},
		Tenant: i.folder.Tenant, Corpus: i.folder.Corpus, Metrics: id.Metrics,
	}).Serialize()
}

// RevokeAll ends every token issued so far, in running servers too. If none
// stands, the error is [fs.ErrNotExist].
func (i *Issuer) RevokeAll() error { return os.Remove(i.path()) }

func (i *Issuer) verify(token string, secret []byte) (Identity, error) {
	parsed, err := jwt.ParseSigned(token, []jose.SignatureAlgorithm{jose.HS256})
	if err != nil {
		return Identity{}, errForeign
	}
	var c claims
	switch {
	case secret == nil || parsed.Claims(secret, &c) != nil:
		return Identity{}, errors.New("the token was altered, revoked or issued from another state folder")
	case c.Tenant != i.folder.Tenant || c.Corpus != i.folder.Corpus:
		return Identity{}, errors.New("the token is for another tenant or corpus")
	case c.Metrics != (c.Subject == ""):
		return Identity{}, errors.New("the token must be for either a principal or the metrics")
	}
	return Identity{Principal: host.Principal{Name: c.Subject}, Metrics: c.Metrics, Expires: c.Expiry.Time()}, nil
}

func (i *Issuer) path() string { return filepath.Join(i.folder.Dir, secretFile) }

// secret returns the secret as it is now, or nil if no token stands.
func (i *Issuer) secret() ([]byte, error) {
	secret, err := os.ReadFile(i.path())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return secret, err
}

// createSecret links the file into place, so that of two racing processes one
// wins and both use its secret.
func (i *Issuer) createSecret() ([]byte, error) {
	draft := i.path() + "." + rand.Text()
	defer os.Remove(draft)
	err := durable.WriteFile(draft, []byte(rand.Text()+rand.Text()))
	if err == nil {
		err = os.Link(draft, i.path())
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	return os.ReadFile(i.path())
}
