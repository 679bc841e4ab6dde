package attest

import (
	"crypto"
	"crypto/ed25519"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"github.com/secure-systems-lab/go-securesystemslib/dsse"

	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/internal/canon"
)

// Every error from opening or decoding wraps one of these, or [ErrBroken].
var (
	ErrMalformed = errors.New("malformed attestation or record")
	ErrUntrusted = errors.New("altered, or signed by no trusted key")
)

// Signed is a DSSE envelope. It marshals to and from DSSE's own JSON.
type Signed dsse.Envelope

// UnmarshalJSON reads s as strictly as every other format: an unknown, repeated
// or missing member is an [ErrMalformed].
func (s *Signed) UnmarshalJSON(data []byte) error {
	var read dsse.Envelope
	if err := canon.Unmarshal(data, &read); err != nil {
		return fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	*s = Signed(read)
	return nil
}

var fromURLSafe = strings.NewReplacer("-", "+", "_", "/")

// unbase64 reads either of the alphabets that DSSE allows. The decoder skips line
// breaks and spare bits, so it compares the spelling too.
func unbase64(text string) (data []byte, ok bool) {
	text = fromURLSafe.Replace(text)
	data, _ = base64.StdEncoding.DecodeString(text)
	return data, base64.StdEncoding.EncodeToString(data) == text
}

// Digest returns the digest of the signed payload, or zero if that is not base64.
func (s *Signed) Digest() digest.Digest {
	payload, ok := unbase64(s.Payload)
	if !ok {
		return digest.Digest{}
	}
	return digest.Of(payload)
}

func sign(key crypto.Signer, payloadType string, v any) (*Signed, error) {
	public, ok := key.Public().(ed25519.PublicKey)
	if !ok {
		return nil, fmt.Errorf("the signing key is a %T, not an Ed25519 key", key.Public())
	}
	payload, err := canon.Marshal(v)
	if err != nil {
		return nil, err
	}
	signature, err := key.Sign(nil, dsse.PAE(payloadType, payload), crypto.Hash(0))
	if err != nil {
		return nil, err
	}
	return &Signed{
		PayloadType: payloadType,
		Payload:     base64.StdEncoding.EncodeToString(payload),
		Signatures:  []dsse.Signature{{KeyID: digest.Of(public).String(), Sig: base64.StdEncoding.EncodeToString(signature)}},
	}, nil
}

// open returns the payload if a trusted key signed it. A key ID is only a hint
// in DSSE, so every key is tried.
func (s *Signed) open(payloadType string, trusted []ed25519.PublicKey) ([]byte, error) {
	if s.PayloadType != payloadType {
		return nil, fmt.Errorf("%w: payloadType is %q, not %q", ErrMalformed, s.PayloadType, payloadType)
	}
	payload, ok := unbase64(s.Payload)
	if !ok {
		return nil, fmt.Errorf("%w: payload is not base64", ErrMalformed)
	}
	message := dsse.PAE(payloadType, payload)
	for _, signature := range s.Signatures {
		sig, ok := unbase64(signature.Sig)
		for _, key := range trusted {
			if ok && len(key) == ed25519.PublicKeySize && ed25519.Verify(key, message, sig) {
				return payload, nil
			}
		}
	}
	return nil, ErrUntrusted
}

// openAs is open for a payload in one of our own formats.
func openAs[T any](line *Signed, payloadType, format string, trusted []ed25519.PublicKey) (*T, error) {
	payload, err := line.open(payloadType, trusted)
	if err != nil {
		return nil, err
	}
	v := new(T)
	if err := canon.Decode(payload, format, v); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	return v, nil
}
