//go:build linux

package faults

import (
	"bytes"
	"crypto/ed25519"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/attest"
	"github.com/cambium-retrieve/retrieve/internal/state"
)

var updateFeeds = flag.Bool("update", false, "write the golden feeds again; the golden state folder is never written")

// testdata/state-v1/README.md tells this folder's history.
// Spec: ID-2.
func TestTheGoldenStateFolderOpens(t *testing.T) {
	t.Parallel()
	const golden, entries = "testdata/state-v1", 16
	w, e := newWorld(t), edition{t.TempDir(), today}
	w.ok(os.CopyFS(w.state, os.DirFS(golden+"/state")), os.CopyFS(e.Dir, os.DirFS(golden+"/workspace")))

	folder, err := state.Existing(w.state)
	w.ok(err)
	key, err := folder.Key()
	w.ok(err)
	anchor, err := folder.Journal.Anchor()
	w.ok(err)
	previous := folder.Stream
	for signed, err := range folder.Journal.Record(anchor) {
		w.ok(err)
		entry, err := attest.OpenEntry(signed, key.Public().(ed25519.PublicKey))
		if w.ok(err); entry.Previous != previous {
			t.Errorf("entry %d does not follow the one before", entry.Number)
		}
		previous = signed.Digest()
	}
	if anchor.Number != entries || anchor.Digest != previous {
		t.Errorf("the record ends at %+v", anchor)
	}

	w.ok(w.with(e, func(r *retrieve.Retriever) error {
		for principal, watermark := range map[string]int{"alice": 4, "bob": 2} {
			var got []byte
			for since := range watermark + 1 {
				f, err := r.As(principal).Feed(t.Context(), since)
				w.ok(err)
				line, err := f.Encode()
				w.ok(err)
				got = fmt.Appendf(got, "%s\n", bytes.TrimSpace(line))
			}
			name := filepath.Join(golden, principal+".jsonl")
			if *updateFeeds {
				w.ok(os.WriteFile(name, got, 0o600))
			}
			want, err := os.ReadFile(name)
			if w.ok(err); !bytes.Equal(got, want) {
				t.Errorf("the feeds differ from %s:\n%s", name, got)
			}
		}
		_, err := r.Sync(t.Context())
		w.ok(err)
		if status, err := r.As("alice").Status(t.Context()); err != nil || status.Attestation == nil {
			t.Errorf("after a sync: %+v, %v", status, err)
		}
		return nil
	}))
}
