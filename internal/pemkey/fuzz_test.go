package pemkey

import (
	"bytes"
	"crypto/ed25519"
	"testing"
)

// Whatever is accepted is a whole key, which survives being written again.
func FuzzParse(f *testing.F) {
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	public := Public(key.Public().(ed25519.PublicKey))
	for _, seed := range [][]byte{Private(key), public, bytes.Repeat(public, 2), bytes.ReplaceAll(public, []byte("\n"), []byte("\r\n")), public[:40]} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		keys, err := ParsePublic(data)
		if (err == nil) == (len(keys) == 0) {
			t.Fatalf("%d keys, and %v", len(keys), err)
		}
		for _, key := range keys {
			if again, err := ParsePublic(Public(key)); err != nil || !key.Equal(again[0]) {
				t.Errorf("%x: %v", key, err)
			}
		}
		if key, privateErr := ParsePrivate(data); privateErr == nil {
			if again, againErr := ParsePrivate(Private(key)); err == nil || againErr != nil || !key.Equal(again) {
				t.Errorf("a private key passes for a public one, or changes: %v", againErr)
			}
		}
	})
}
