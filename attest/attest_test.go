package attest

import (
	"bytes"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/hex"
	stdjson "encoding/json"
	"errors"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"
	stock "github.com/in-toto/attestation/go/v1"
	"github.com/secure-systems-lab/go-securesystemslib/dsse"
	"github.com/secure-systems-lab/go-securesystemslib/signerverifier"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/internal/intoto"
	"github.com/cambium-retrieve/retrieve/manifest"
)

var (
	key      = ed25519.NewKeyFromSeed(bytes.Repeat([]byte{1}, 32))
	otherKey = ed25519.NewKeyFromSeed(bytes.Repeat([]byte{2}, 32))
	public   = key.Public().(ed25519.PublicKey)
	noon     = time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func d(s string) digest.Digest { return digest.Of([]byte(s)) }

func conformance(role Role) Conformance {
	return Conformance{ConformanceFormat, Suite, d("fixtures"), role, manifest.Component{Name: "x", Version: "1"}, []manifest.Mode{manifest.Filtered}}
}

func view() *AppliedView {
	return &AppliedView{
		ManifestID: d("manifest"), Stream: d("stream"), Watermark: 1,
		Header: manifest.Header{
			Corpus: "acme", Tenant: "acme", Mode: manifest.Filtered, Principal: "alice",
			PermissionEpoch: d("epoch"), SnapshotID: d("snapshot"), Governance: manifest.Governance{Policy: d("policy")},
		},
		IndexID: d("index"), Layers: map[string]string{"analyser": "english"}, Inventory: d("inventory"), Chunks: 7,
		Method: Full, ObservedAt: noon, ExpiresAt: noon.Add(time.Hour), Evidence: d("evidence"),
		AdapterConformance: conformance(Retriever), HostConformance: conformance(Host),
	}
}

func TestStockLibrariesVerifyAnAttestation(t *testing.T) {
	var wire dsse.Envelope
	must(0, stdjson.Unmarshal(must(json.Marshal(must(view().Sign(key)))), &wire))
	verify := func(key ed25519.PrivateKey) ([]byte, error) {
		verifier := must(signerverifier.NewED25519SignerVerifierFromSSLibKey(&signerverifier.SSLibKey{
			KeyID:  digest.Of(public).String(),
			KeyVal: signerverifier.KeyVal{Public: hex.EncodeToString(key.Public().(ed25519.PublicKey))},
		}))
		_, payload, err := must(dsse.NewEnvelopeVerifier(verifier)).VerifyAndDecode(t.Context(), &wire)
		return payload, err
	}
	if _, err := verify(otherKey); err == nil {
		t.Error("another key verified it")
	}
	var read stock.Statement
	must(0, protojson.Unmarshal(must(verify(key)), &read))
	must(0, read.Validate())
	want := []any{"application/vnd.in-toto+json", stock.StatementTypeUri, d("manifest").Hex(), "alice"}
	got := []any{wire.PayloadType, read.GetType(), read.GetSubject()[0].GetDigest()["sha256"], read.GetPredicate().AsMap()["principal"]}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestOpen(t *testing.T) {
	signed := must(view().Sign(key))
	signature := &signed.Signatures[0]
	signature.KeyID = "only a hint"
	signature.Sig = base64.URLEncoding.EncodeToString(must(base64.StdEncoding.DecodeString(signature.Sig)))
	v := must(Open(signed, otherKey.Public().(ed25519.PublicKey), public))
	if diff := cmp.Diff(view(), v); diff != "" {
		t.Error(diff)
	}
	for offset, want := range map[time.Duration]bool{-time.Second: false, 0: true, time.Hour - time.Second: true, time.Hour: false} {
		if v.Live(noon.Add(offset)) != want {
			t.Errorf("at %v it is live: %v", offset, !want)
		}
	}
}

func TestOpenRejects(t *testing.T) {
	resigned := func(change func(*statement)) *Signed {
		s := view().statement()
		change(&s)
		return must(sign(key, intoto.PayloadType, s))
	}
	must(Open(resigned(func(*statement) {}), public))
	borrowed, swapped := must(view().Sign(otherKey)), must(view().Sign(key))
	borrowed.Signatures[0].KeyID = digest.Of(public).String()
	swapped.Payload = resigned(func(s *statement) { s.Predicate.Chunks++ }).Payload
	for name, c := range map[string]struct {
		signed *Signed
		want   error
	}{
		"a borrowed key ID":    {borrowed, ErrUntrusted},
		"another payload":      {swapped, ErrUntrusted},
		"no signature":         {&Signed{PayloadType: intoto.PayloadType, Payload: swapped.Payload}, ErrUntrusted},
		"another payload type": {must(new(Entry).Sign(key)), ErrMalformed},
		"an older statement":   {resigned(func(s *statement) { s.Type = "https://in-toto.io/Statement/v0.1" }), ErrMalformed},
		"another predicate":    {resigned(func(s *statement) { s.PredicateType += "1" }), ErrMalformed},
		"no subject":           {resigned(func(s *statement) { s.Subject = nil }), ErrMalformed},
		"another subject":      {resigned(func(s *statement) { s.Predicate.ManifestID = d("other") }), ErrMalformed},
		"an acknowledgement":   {resigned(func(s *statement) { s.Predicate.Method = "acknowledged" }), ErrMalformed},
		"no audience":          {resigned(func(s *statement) { s.Predicate.Principal = "" }), ErrMalformed},
	} {
		if _, err := Open(c.signed, public); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func TestConformanceCoversOnlyWhatPassed(t *testing.T) {
	written := conformance(Host)
	c, old := must(DecodeConformance(must(written.Encode()))), written
	old.Suite = "0"
	got := []bool{
		c.Covers(Host, c.Component, manifest.Filtered),
		c.Covers(Retriever, c.Component, manifest.Filtered),
		c.Covers(Host, manifest.Component{Name: "x", Version: "2"}, manifest.Filtered),
		c.Covers(Host, c.Component, manifest.Scoped),
		old.Covers(Host, c.Component, manifest.Filtered),
	}
	if diff := cmp.Diff([]bool{true, false, false, false, false}, got); diff != "" {
		t.Error(diff)
	}
}

// The payload is signed afresh, so that the decoders behind the signature are reached.
func FuzzPayloads(f *testing.F) {
	record := conformance(Host)
	f.Add(must(base64.StdEncoding.DecodeString(must(view().Sign(key)).Payload)))
	f.Add(must(record.Encode()))
	f.Fuzz(func(t *testing.T, payload []byte) {
		if _, err := DecodeConformance(payload); err != nil && !errors.Is(err, ErrMalformed) {
			t.Error(err)
		}
		encode := base64.StdEncoding.EncodeToString
		signature := dsse.Signature{Sig: encode(ed25519.Sign(key, dsse.PAE(intoto.PayloadType, payload)))}
		_, err := Open(&Signed{PayloadType: intoto.PayloadType, Payload: encode(payload), Signatures: []dsse.Signature{signature}}, public)
		if err != nil && !errors.Is(err, ErrMalformed) {
			t.Error(err)
		}
	})
}
