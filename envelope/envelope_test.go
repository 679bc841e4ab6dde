package envelope_test

import (
	"bytes"
	"crypto/ed25519"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/internal/ident"
	"github.com/cambium-retrieve/retrieve/internal/pemkey"
	"github.com/cambium-retrieve/retrieve/manifest"
)

var (
	key      = ed25519.NewKeyFromSeed(bytes.Repeat([]byte{1}, 32))
	otherKey = ed25519.NewKeyFromSeed(bytes.Repeat([]byte{2}, 32))
	public   = key.Public().(ed25519.PublicKey)
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// citing returns a signed envelope of a passage that follows before in its file.
// It has every member that can go with a current snapshot and a principal.
func citing(before, passage string) *envelope.Envelope {
	d := func(s string) digest.Digest { return digest.Of([]byte(s)) }
	const path = "handbook/time off.md"
	e := &envelope.Envelope{
		Passage: passage, Headings: []string{"Leave", "<Sick> days"}, Path: path, Score: 0.000001,
		Span:     manifest.Span{ChunkID: d("chunk"), Start: len(before), End: len(before + passage), Line: 1},
		ObjectID: ident.Object("acme", path), ContentHash: d(before + passage),
		Disclosure: manifest.Disclosure{
			Eligibility: &manifest.Eligibility{Reason: "approved", Rule: "data.rule", Facts: map[string]any{
				"n": 3.0, "public": false, "signature": "the director's", "tags": []any{"a"},
			}},
			Sources: []string{"memo.md"}, Claims: []string{"C-1"},
		},
		Trace:          []envelope.Step{{Layer: "chunker", Identity: "lines"}},
		CitationStatus: envelope.Current, SnapshotStatus: envelope.Current, Reasons: []envelope.Reason{},
		ManifestID: d("manifest"), Stream: d("stream"), Watermark: 2,
		Header: manifest.Header{
			Corpus: "acme", Tenant: "acme", Mode: manifest.Filtered, Principal: "alice", Host: manifest.Component{Name: "grants", Version: "1"},
			PermissionEpoch: d("epoch"), SnapshotID: d("snapshot"), Chunker: "lines", Embedder: "model",
			Governance: manifest.Governance{
				Standards: manifest.Standards{Adopted: true, Version: "1.1", Revision: "r"},
				Profile:   manifest.Profile{ID: "shop", Snapshot: d("profile")}, Policy: d("policy"),
			},
		},
		Index: envelope.Index{
			ID: d("index"), Adapter: manifest.Component{Name: "lexical", Version: "1"},
			ManifestID: d("manifest"), Watermark: 2, Attestation: d("attestation"),
		},
		AsOf: "2027-01-02", IssuedAt: time.Date(2027, 1, 2, 3, 4, 5, 0, time.UTC), PermissionExpiresAt: time.Date(2028, 1, 1, 0, 0, 0, 0, time.UTC),
	}
	return signed(e, key)
}

func signed(e *envelope.Envelope, key ed25519.PrivateKey) *envelope.Envelope {
	return must(e, e.Sign(key))
}

func sample() *envelope.Envelope {
	return citing("# Leave\n\n", "Ask <early> & often.\u2028 Café 😀")
}

// bounded returns one with the members that [citing] lacks, and few others.
func bounded() *envelope.Envelope {
	e := sample()
	e.Mode, e.Principal, e.Boundary = manifest.PreBounded, "", &manifest.Boundary{Name: "public", Evidence: "ticket"}
	e.SnapshotStatus, e.Reasons, e.Index = envelope.Unverified, []envelope.Reason{envelope.NoReadBack}, envelope.Index{}
	e.Headings, e.Disclosure, e.Trace, e.Profile, e.Embedder, e.PermissionExpiresAt = nil, manifest.Disclosure{}, nil, manifest.Profile{}, "", time.Time{}
	return signed(e, key)
}

func tree(e *envelope.Envelope) any {
	v := new(any)
	return *must(v, stdjson.Unmarshal(must(e.Encode()), v))
}

// mutate calls try with every tree that differs from v in one place. Members are
// added from extras, with their own values and with empty ones.
func mutate(v, extras any, at string, try func(at string, mutant any)) {
	try(at+" made null", nil)
	switch v := v.(type) {
	case map[string]any:
		more, _ := extras.(map[string]any)
		with := func(name string, value any) any {
			m := maps.Clone(v)
			m[name] = value
			return m
		}
		for name, value := range v {
			less := maps.Clone(v)
			delete(less, name)
			try(at+"."+name+" removed", less)
			try(at+"."+name+" added in capitals", with(strings.ToUpper(name), value))
			mutate(value, more[name], at+"."+name, func(at string, mutant any) { try(at, with(name, mutant)) })
		}
		try(at+".note added", with("note", "x"))
		for name, value := range more {
			if _, has := v[name]; !has {
				for _, added := range []any{value, nil, "", []any{}, map[string]any{}} {
					try(fmt.Sprint(at, ".", name, " added as ", added), with(name, added))
				}
			}
		}
	case []any:
		try(at+" lengthened", append(slices.Clone(v), "x"))
		for i, item := range v {
			try(at+" shortened", slices.Delete(slices.Clone(v), i, i+1))
			mutate(item, nil, at+"[]", func(at string, mutant any) { try(at, slices.Replace(slices.Clone(v), i, i+1, mutant)) })
		}
	case string:
		last := map[bool]string{true: "1", false: "0"}[strings.HasSuffix(v, "0")]
		for _, s := range []string{"", v + "\n", v[:len(v)-1] + last, strings.ToUpper(v), strings.Replace(v, "Z", "+00:00", 1), strings.Replace(v, "current", "stale", 1)} {
			if s != v {
				try(fmt.Sprintf("%s made %q", at, s), s)
			}
		}
	case float64:
		try(at+" raised", v+1)
		try(at+" quoted", fmt.Sprint(v))
	case bool:
		try(at+" flipped", !v)
	}
}

func TestEveryFieldIsSigned(t *testing.T) {
	pair := []any{tree(sample()), tree(bounded())}
	var tried strings.Builder
	for i, v := range pair {
		if _, err := envelope.Open(must(stdjson.Marshal(v)), public); err != nil {
			t.Fatal(err)
		}
		mutate(v, pair[1-i], "", func(at string, mutant any) {
			tried.WriteString(at + "\n")
			if _, err := envelope.Open(must(stdjson.Marshal(mutant)), public); err == nil {
				t.Errorf("it verifies with %s", at)
			}
		})
	}
	// So that a new field cannot be left out of the samples.
	var walk func(reflect.Type)
	walk = func(of reflect.Type) {
		for of.Kind() == reflect.Pointer || of.Kind() == reflect.Slice {
			of = of.Elem()
		}
		if of.Kind() != reflect.Struct {
			return
		}
		for field := range of.Fields() {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && !strings.Contains(tried.String(), "."+name+" removed") {
				t.Errorf("no sample has %s.%s", of, field.Name)
			}
			if field.IsExported() {
				walk(field.Type)
			}
		}
	}
	walk(reflect.TypeFor[envelope.Envelope]())
	t.Log(strings.Count(tried.String(), "\n"), "mutants")
}

func TestLayoutIsFree(t *testing.T) {
	want := sample()
	members := tree(want).(map[string]any)
	var reversed []string
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(members))) {
		reversed = append(reversed, fmt.Sprintf("%q : %s", name, must(stdjson.Marshal(members[name]))))
	}
	for name, data := range map[string]string{
		"pretty, with other escapes": string(must(stdjson.MarshalIndent(members, "", "\t"))),
		"reordered":                  "{" + strings.Join(reversed, ",\r\n") + "}\n",
		"with another spelling":      strings.Replace(string(must(want.Encode())), "0.000001", "1e-06", 1),
	} {
		got, err := envelope.Open([]byte(data), public)
		if diff := cmp.Diff(want, got); err != nil || diff != "" || data == string(must(want.Encode())) {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestOtherKeysAreNotTrusted(t *testing.T) {
	forged := signed(sample(), otherKey)
	if _, err := envelope.Open(must(forged.Encode()), public); !errors.Is(err, envelope.ErrUntrusted) {
		t.Errorf("signed again: %v", err)
	}
	if err := forged.Verify(public, otherKey.Public().(ed25519.PublicKey)); err != nil {
		t.Errorf("with both keys trusted: %v", err)
	}
	if forged.KeyID = envelope.KeyID(public); !errors.Is(forged.Verify(public), envelope.ErrAltered) {
		t.Error("it passed under a borrowed key ID")
	}
	if err := sample().Verify(); !errors.Is(err, envelope.ErrUntrusted) {
		t.Errorf("with no key: %v", err)
	}
}

func TestContradictionsAreRejected(t *testing.T) {
	for name, change := range map[string]func(*envelope.Envelope){
		"a short span":          func(e *envelope.Envelope) { e.Span.End-- },
		"a negative span":       func(e *envelope.Envelope) { e.Span.Start, e.Span.End = -1, len(e.Passage)-1 },
		"another object":        func(e *envelope.Envelope) { e.Path = "other.md" },
		"an escaping path":      func(e *envelope.Envelope) { e.Path, e.ObjectID = "../x", ident.Object("acme", "../x") },
		"no principal":          func(e *envelope.Envelope) { e.Principal = "" },
		"no date":               func(e *envelope.Envelope) { e.AsOf = "today" },
		"stale for no reason":   func(e *envelope.Envelope) { e.SnapshotStatus = envelope.Stale },
		"current with a reason": func(e *envelope.Envelope) { e.Reasons = []envelope.Reason{envelope.NoReadBack} },
		"no attestation":        func(e *envelope.Envelope) { e.Index.Attestation = digest.Digest{} },
		"an index behind":       func(e *envelope.Envelope) { e.Index.Watermark-- },
	} {
		e := sample()
		change(e)
		if _, err := envelope.Open(must(signed(e, key).Encode()), public); !errors.Is(err, envelope.ErrMalformed) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAnotherFormatIsNamed(t *testing.T) {
	for _, data := range []string{`{"format":"cambium-envelope/v2","new":1}`, strings.Replace(string(must(sample().Encode())), "envelope/v1", "envelope/v2", 1)} {
		if _, err := envelope.Open([]byte(data), public); !errors.Is(err, envelope.ErrMalformed) || !strings.Contains(err.Error(), "envelope/v2") {
			t.Errorf("got %v", err)
		}
	}
}

func TestAProgramNeedsOnlyThisPackage(t *testing.T) {
	const program = "./testdata/verifier"
	deps := string(must(exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", "{{with .Module}}{{.Path}}{{end}}", program).Output()))
	modules := slices.Compact(slices.Sorted(strings.FieldsSeq(deps)))
	modules = slices.DeleteFunc(modules, func(m string) bool { return strings.HasPrefix(m, "golang.org/x/") })
	want := []string{"github.com/cambium-retrieve/retrieve", "github.com/go-json-experiment/json"}
	if diff := cmp.Diff(want, modules); diff != "" {
		t.Errorf("the modules that it links, besides Go's own (-want +got):\n%s", diff)
	}

	keys := filepath.Join(t.TempDir(), "key.pem")
	must(0, os.WriteFile(keys, pemkey.Public(public), 0o600))
	run := exec.CommandContext(t.Context(), "go", "run", program, keys)
	run.Env, run.Stdin = append(os.Environ(), "CGO_ENABLED=0"), bytes.NewReader(must(sample().Encode()))
	if out, err := run.CombinedOutput(); err != nil || string(out) != sample().Path {
		t.Errorf("%v: %s", err, out)
	}
}

// Whatever opens says exactly what was signed.
func FuzzOpen(f *testing.F) {
	originals := []string{string(must(sample().Encode())), string(must(bounded().Encode()))}
	for _, seed := range append(originals, "{}", `{"signature":"","format":"cambium-envelope/v1"}`) {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if e, err := envelope.Open(data, public); err == nil && !slices.Contains(originals, string(must(e.Encode()))) {
			t.Errorf("%s opened", data)
		}
	})
}
