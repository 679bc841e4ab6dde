// Package pemkey reads and writes Ed25519 keys as the PEM files that OpenSSL uses.
package pemkey

import (
	"bytes"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"iter"

	"github.com/cambium-retrieve/retrieve/internal/text"
)

const (
	publicType  = "PUBLIC KEY"
	privateType = "PRIVATE KEY"
)

// Public returns key as a PEM block.
func Public(key ed25519.PublicKey) []byte {
	der, _ := x509.MarshalPKIXPublicKey(key) // fails only for other key types
	return pem.EncodeToMemory(&pem.Block{Type: publicType, Bytes: der})
}

// Private returns key as a PKCS #8 PEM block.
func Private(key ed25519.PrivateKey) []byte {
	der, _ := x509.MarshalPKCS8PrivateKey(key) // fails only for other key types
	return pem.EncodeToMemory(&pem.Block{Type: privateType, Bytes: der})
}

// ParsePublic reads one or more public keys.
func ParsePublic(data []byte) ([]ed25519.PublicKey, error) {
	return parse[ed25519.PublicKey](data, publicType, x509.ParsePKIXPublicKey)
}

// ParsePrivate reads exactly one private key.
func ParsePrivate(data []byte) (ed25519.PrivateKey, error) {
	keys, err := parse[ed25519.PrivateKey](data, privateType, x509.ParsePKCS8PrivateKey)
	if err != nil {
		return nil, err
	}
	if len(keys) > 1 {
		return nil, errors.New("holds more than one private key")
	}
	return keys[0], nil
}

func parse[K any](data []byte, blockType string, decode func([]byte) (any, error)) ([]K, error) {
	var keys []K
	for line, section := range sections(data) {
		block, _ := pem.Decode(section)
		if block == nil {
			return nil, fmt.Errorf("the PEM block on line %d is cut short, or has lost a line break", line)
		}
		if block.Type != blockType {
			return nil, fmt.Errorf("holds a %q block where a %q block is needed", block.Type, blockType)
		}
		parsed, err := decode(block.Bytes)
		if err != nil {
			return nil, err
		}
		key, ok := parsed.(K)
		if !ok {
			return nil, fmt.Errorf("holds a %T, not an Ed25519 key", parsed)
		}
		keys = append(keys, key)
	}
	if len(keys) == 0 {
		return nil, fmt.Errorf("holds no PEM block of type %q", blockType)
	}
	return keys, nil
}

// sections yields the text from each BEGIN line to the next, with that line's
// number and with no indent. Given the whole, [pem.Decode] would pass over a
// block that it cannot read, and a key would go missing unnoticed.
func sections(data []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		var section []byte
		first := 0
		for i, line := range bytes.Split(text.Clean(data), []byte("\n")) {
			// Files that were joined have a byte order mark between them.
			if line = bytes.Trim(line, " \t\ufeff"); bytes.HasPrefix(line, []byte("-----BEGIN")) {
				if first > 0 && !yield(first, section) {
					return
				}
				first, section = i+1, nil
			}
			section = append(append(section, line...), '\n')
		}
		if first > 0 {
			yield(first, section)
		}
	}
}
