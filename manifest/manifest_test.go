package manifest_test

import (
	"errors"
	"regexp"
	"slices"
	"testing"

	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/internal/canon"
	"github.com/cambium-retrieve/retrieve/internal/ident"
	"github.com/cambium-retrieve/retrieve/manifest"
)

// download returns a manifest in which every optional member but the boundary is set.
func download() []byte {
	d := digest.Of([]byte("Ask early."))
	o := manifest.Object{
		ID: ident.Object("handbook", "leave.md"), Path: "leave.md", ContentHash: d, Spans: []manifest.Span{{ChunkID: d, End: 10, Line: 1}},
		Disclosure: manifest.Disclosure{
			Eligibility: &manifest.Eligibility{Reason: "approved", Rule: "data.p.d", Facts: map[string]any{"tags": []string{"hr"}, "revision": 3}},
			Sources:     []string{"law.md"}, Claims: []string{"paid"},
		},
	}
	var files ident.Tree
	files.Set(ident.Group(o.ID), canon.List{}.Text(o.Path).Digest(d))
	data, _ := manifest.New(manifest.Header{
		Corpus: "handbook", Tenant: "acme", Mode: manifest.Filtered, Principal: "alice", Host: manifest.Component{Name: "h", Version: "1"},
		PermissionEpoch: d, SnapshotID: ident.Snapshot(&files), Chunker: "c", Embedder: "e",
		Governance: manifest.Governance{
			Standards: manifest.Standards{Adopted: true, Version: "3", Revision: "r"},
			Profile:   manifest.Profile{ID: "p", Snapshot: d, CoversPolicy: true}, Policy: d,
		},
	}, []manifest.Object{o}).Encode()
	return data
}

// Spec: MAN-2.
func TestIdentitiesCoverEveryByte(t *testing.T) {
	data := download()
	if _, err := manifest.Decode(data); err != nil {
		t.Fatal(err)
	}
	for i := range data {
		changed := slices.Clone(data)
		changed[i] ^= 1
		if _, err := manifest.Decode(changed); !errors.Is(err, manifest.ErrMalformed) {
			t.Errorf("got %v for %s", err, changed)
		}
	}
	flags := regexp.MustCompile(`true`).FindAllIndex(data, -1)
	for _, at := range flags {
		changed := slices.Concat(data[:at[0]], []byte("false"), data[at[1]:])
		if _, err := manifest.Decode(changed); !errors.Is(err, manifest.ErrMalformed) {
			t.Errorf("got %v for %s", err, changed)
		}
	}
	if len(flags) != 2 {
		t.Errorf("tried %d flags, want 2", len(flags))
	}
}
