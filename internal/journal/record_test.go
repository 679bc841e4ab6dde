package journal

import (
	"path/filepath"
	"testing"

	"github.com/cambium-retrieve/retrieve/attest"
	"github.com/cambium-retrieve/retrieve/internal/store"
)

func TestEntriesComeInOrderAndLeaveTheJournalFree(t *testing.T) {
	const entries = 300 // more than a batch
	path := filepath.Join(t.TempDir(), "journal.db")
	stream, err := Create(path)
	if err != nil {
		t.Fatal(err)
	}
	j := At(path, stream)
	complete := func(e *attest.Entry) (*attest.Signed, error) {
		e.Corpus.Files = stream
		return sign(e)
	}
	grow := func(n int) {
		err := j.transact(j.db.Update, func(tx *store.Tx) (err error) {
			for ; n > 0 && err == nil; n-- {
				err = j.append(tx, complete, attest.Entry{})
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	grow(entries)
	read := 0
	for e, err := range j.Entries() {
		if read++; err != nil || e.Number != read {
			t.Fatalf("entry %d is %v, %v", read, e, err)
		}
		if read == 1 {
			grow(1) // which would deadlock inside the reader's transaction
		}
	}
	if anchor, err := j.Anchor(); read != entries || err != nil || anchor.Number != entries+1 {
		t.Errorf("read %d entries, and the anchor is at %d: %v", read, anchor.Number, err)
	}
}
