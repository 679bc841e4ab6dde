package journal

import (
	"github.com/cambium-retrieve/retrieve/attest"
	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/internal/store"
)

// An Entry completes an entry of the operator's record with its time and
// corpus, and signs it.
type Entry func(*attest.Entry) (*attest.Signed, error)

// tail is the end of the operator's record.
type tail struct {
	Number int           `json:"number"`
	Digest digest.Digest `json:"digest"`
}

func (j *Journal) append(tx *store.Tx, complete Entry, e attest.Entry) error {
	last := tail{Digest: j.stream}
	tx.GetJSON(meta, "tail", &last)
	e.Number, e.Previous = last.Number+1, last.Digest
	signed, err := complete(&e)
	if err != nil {
		return err
	}
	tx.PutJSON(record, store.Key(e.Number), signed)
	tx.PutJSON(meta, "tail", tail{e.Number, signed.Digest()})
	return nil
}

// RecordReadBack appends the outcome of a sync to the operator's record.
func (j *Journal) RecordReadBack(readBack attest.ReadBack, entry Entry) error {
	return j.transact(j.db.Update, func(tx *store.Tx) error {
		return j.append(tx, entry, attest.Entry{ReadBack: &readBack})
	})
}
