package retrieve

import (
	"time"

	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/internal/mirror"
)

// A doubt says that a call found the index other than a record has it. It stands,
// for every process, until the next full read-back. The zero doubt is about nothing.
type doubt struct {
	Index    digest.Digest
	FullAt   time.Time
	Mismatch bool // in its chunks, which the next call might not meet
}

// doubtAbout returns the doubt that stands against a record, or nil.
func (x *index) doubtAbout(record *mirror.Record) *doubt {
	if d := x.doubt.Load(); d != nil && record != nil && d.Index == record.Stamp.Index && d.FullAt.Equal(record.FullAt) {
		return d
	}
	return nil
}

func (x *index) raiseDoubt(record *mirror.Record, mismatch bool) {
	if d := x.doubtAbout(record); d == nil || mismatch && !d.Mismatch {
		raised := &doubt{record.Stamp.Index, record.FullAt, mismatch}
		x.doubt.Store(raised)
		_ = x.cache.Remember(x.doubtMemo(), raised) // the call has its answer, and this process its doubt
	}
}

// settleDoubt lifts d, which may be nil. The read-back that settled it may be in
// the same second as the last.
func (x *index) settleDoubt(d *doubt) error {
	if d == nil {
		return nil
	}
	if now := x.doubt.Load(); now.Index == d.Index && now.FullAt.Equal(d.FullAt) {
		x.doubt.Store(new(doubt))
		return x.cache.Remember(x.doubtMemo(), doubt{})
	}
	return nil
}

// recallDoubt takes in what another process raised or settled.
func (x *index) recallDoubt() {
	if d := new(doubt); x.cache.Recall(x.doubtMemo(), d) {
		x.doubt.Store(d)
	}
}

func (x *index) doubtMemo() string { return "doubt " + x.name }
