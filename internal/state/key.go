package state

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/internal/durable"
	"github.com/cambium-retrieve/retrieve/internal/pemkey"
)

const (
	keyFile = "key.pem"
	keysDir = "keys"
	keyNote = "Key ID: "
)

// Key returns the folder's signing key.
func (f *Folder) Key() (ed25519.PrivateKey, error) {
	return readKey(filepath.Join(f.Dir, keyFile), func(data []byte) (ed25519.PrivateKey, error) {
		key, err := pemkey.ParsePrivate(data)
		if err == nil && bytes.Contains(data, []byte(keyNote)) && !bytes.Contains(data, []byte(noteFor(key))) {
			err = errors.New("it is not the key that its first line names")
		}
		return key, err
	})
}

// writeKey names the key above its PEM block, where other readers ignore it. Any
// 32 bytes are a key, so a corrupt one would otherwise go on to sign as another.
func writeKey(dir string, key ed25519.PrivateKey) error {
	return durable.WriteFile(filepath.Join(dir, keyFile), append([]byte(noteFor(key)+"\n"), pemkey.Private(key)...))
}

func noteFor(key ed25519.PrivateKey) string {
	return keyNote + envelope.KeyID(key.Public().(ed25519.PublicKey)).String()
}

func readKey[K any](name string, parse func([]byte) (K, error)) (key K, err error) {
	data, err := os.ReadFile(name)
	if err != nil {
		return key, damaged(name, errors.Unwrap(err))
	}
	if key, err = parse(data); err != nil {
		return key, damaged(name, err)
	}
	return key, nil
}

// PublicKeys returns the keys that verify what was signed from this folder: its
// own, if it still has one, and then those that it was told to [Folder.Trust].
func (f *Folder) PublicKeys() ([]ed25519.PublicKey, error) {
	others, _ := fs.Glob(os.DirFS(f.Dir), keysDir+"/*.pem") // fails only for a bad pattern
	var keys []ed25519.PublicKey
	if _, err := os.Stat(filepath.Join(f.Dir, keyFile)); err == nil || len(others) == 0 {
		own, err := f.Key()
		if err != nil {
			return nil, err
		}
		keys = append(keys, own.Public().(ed25519.PublicKey))
	}
	for _, name := range others {
		more, err := readKey(filepath.Join(f.Dir, name), pemkey.ParsePublic)
		if err != nil {
			return nil, err
		}
		for _, key := range more {
			if !slices.ContainsFunc(keys, func(k ed25519.PublicKey) bool { return k.Equal(key) }) {
				keys = append(keys, key)
			}
		}
	}
	return keys, nil
}

// Trust adds a key to [Folder.PublicKeys], for good.
func (f *Folder) Trust(key ed25519.PublicKey) error {
	name := filepath.Join(f.Dir, keysDir, envelope.KeyID(key).Hex()+".pem")
	if _, err := os.Stat(name); err == nil {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	return durable.WriteFile(name, pemkey.Public(key))
}

// Rotate replaces the signing key, and goes on trusting the old one.
func (f *Folder) Rotate() error {
	old, err := f.Key()
	if err != nil {
		return err
	}
	public, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return err
	}
	// The new one too, or a rotation in another process could make it forgotten.
	if err := errors.Join(f.Trust(old.Public().(ed25519.PublicKey)), f.Trust(public)); err != nil {
		return err
	}
	return writeKey(f.Dir, key)
}
