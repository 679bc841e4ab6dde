package journal

import (
	"testing"

	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/feed"
	"github.com/cambium-retrieve/retrieve/manifest"
)

func TestScopeBetween(t *testing.T) {
	policy := manifest.Governance{Policy: digest.Of(nil)}
	for _, c := range []struct {
		to   manifest.Header
		want feed.Scope
	}{
		{manifest.Header{PermissionEpoch: digest.Of(nil), SnapshotID: digest.Of(nil)}, ""},
		{manifest.Header{Governance: policy}, feed.Governance},
		{manifest.Header{Governance: manifest.Governance{Standards: manifest.Standards{Adopted: true}}}, feed.Governance},
		{manifest.Header{Governance: manifest.Governance{Profile: manifest.Profile{ID: "p"}}}, feed.Governance},
		{manifest.Header{Chunker: "c"}, feed.Content},
		{manifest.Header{Embedder: "e", Governance: policy}, feed.Content},
	} {
		if got := scopeBetween(&manifest.Header{}, &c.to); got != c.want {
			t.Errorf("to %+v: got %q, want %q", c.to, got, c.want)
		}
	}
}
