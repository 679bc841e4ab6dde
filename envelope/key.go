package envelope

import (
	"crypto/ed25519"

	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/internal/pemkey"
)

// KeyID names a public key: the digest of its 32 bytes.
func KeyID(key ed25519.PublicKey) digest.Digest { return digest.Of(key) }

// ParseKeys reads the Ed25519 public keys in a PEM file, such as the output of
// "cambium-retrieve key" or "openssl pkey -pubout".
func ParseKeys(pem []byte) ([]ed25519.PublicKey, error) { return pemkey.ParsePublic(pem) }
