package journal

import (
	"encoding/base64"
	"iter"

	"github.com/go-json-experiment/json"

	"github.com/cambium-retrieve/retrieve/attest"
	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/internal/store"
)

// An EntrySigner completes an entry of the operator's record with its time and
// corpus, and signs it.
type EntrySigner func(*attest.Entry) (*attest.Signed, error)

// tail is the end of the operator's record.
type tail struct {
	Number int           `json:"number"`
	Digest digest.Digest `json:"digest"`
}

func (j *Journal) append(tx *store.Tx, complete EntrySigner, e attest.Entry) error {
	last := tail{Digest: j.stream}
	tx.GetJSON(meta, "tail", &last)
	e.Number, e.Previous = last.Number+1, last.Digest
	if tx.Has(record, store.Key(e.Number)) {
		tx.Damaged("the end of the operator's record is out of date")
	}
	signed, err := complete(&e)
	if err != nil {
		return err
	}
	tx.PutJSON(record, store.Key(e.Number), signed)
	tx.PutJSON(meta, "tail", tail{e.Number, signed.Digest()})
	return nil
}

// RecordReadBack appends the outcome of a sync to the operator's record.
func (j *Journal) RecordReadBack(readBack attest.ReadBack, entry EntrySigner) error {
	return j.transact(j.db.Update, func(tx *store.Tx) error {
		return j.append(tx, entry, attest.Entry{ReadBack: &readBack})
	})
}

// Anchor returns the end of the operator's record, with no time.
func (j *Journal) Anchor() (attest.Anchor, error) {
	last := tail{Digest: j.stream}
	err := j.transact(j.db.View, func(tx *store.Tx) error {
		tx.GetJSON(meta, "tail", &last)
		return nil
	})
	return attest.Anchor{Stream: j.stream, Number: last.Number, Digest: last.Digest}, err
}

// Record yields the operator's record up to an anchor. It reads a few entries at
// a time, so that a slow consumer never keeps a search from the journal.
func (j *Journal) Record(upTo attest.Anchor) iter.Seq2[*attest.Signed, error] {
	const batch = 256
	return func(yield func(*attest.Signed, error) bool) {
		for done := 0; done < upTo.Number; done += batch {
			entries := make([]attest.Signed, min(batch, upTo.Number-done))
			err := j.transact(j.db.View, func(tx *store.Tx) error {
				for i := range entries {
					if !tx.GetJSON(record, store.Key(done+i+1), &entries[i]) {
						tx.Damaged("an entry of the operator's record is missing")
					}
				}
				return nil
			})
			if err != nil {
				yield(nil, err)
				return
			}
			for i := range entries {
				if !yield(&entries[i], nil) {
					return
				}
			}
		}
	}
}

// Entries yields the whole record, decoded. The journal is trusted, so it checks
// no signature, and a key that is no longer trusted does not stop it.
func (j *Journal) Entries() iter.Seq2[*attest.Entry, error] {
	return func(yield func(*attest.Entry, error) bool) {
		anchor, err := j.Anchor()
		if err != nil {
			yield(nil, err)
			return
		}
		for signed, err := range j.Record(anchor) {
			e := new(attest.Entry)
			if err == nil {
				payload, _ := base64.StdEncoding.DecodeString(signed.Payload) // what is not base64 is no JSON either
				err = json.Unmarshal(payload, e)
			}
			if !yield(e, err) || err != nil {
				return
			}
		}
	}
}
