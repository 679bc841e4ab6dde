package retrieve

import (
	"fmt"

	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/internal/mirror"
)

// A doubt says that a call found an index other than it was read back. It is
// never withdrawn, so processes cannot disagree about it: the next full
// read-back only leaves it behind.
type doubt struct {
	index    digest.Digest
	fulls    int
	mismatch bool // in its chunks, which the next call might not meet
}

func doubtOf(record *mirror.Record, mismatch bool) doubt {
	return doubt{record.Stamp.Index, record.Fulls, mismatch}
}

func (d doubt) memo() string { return fmt.Sprint("doubt ", d.index, d.fulls, d.mismatch) }

// doubted reports whether any doubt stands against a record, which may be nil.
func (x *index) doubted(record *mirror.Record) bool {
	return record != nil && (x.holds(doubtOf(record, false)) || x.mismatched(record))
}

func (x *index) mismatched(record *mirror.Record) bool { return x.holds(doubtOf(record, true)) }

func (x *index) holds(d doubt) bool {
	_, ok := x.doubts.Load(d)
	return ok
}

// raise keeps a doubt, and tells other processes of it.
func (x *index) raise(d doubt) {
	if shared, _ := x.doubts.LoadOrStore(d, false); !shared.(bool) {
		x.doubts.Store(d, x.cache.Remember(d.memo(), true) == nil) // or else the next call to meet it tries again
	}
}

// recallDoubts takes in those that other processes raised against a record.
func (x *index) recallDoubts(record *mirror.Record) {
	for _, d := range []doubt{doubtOf(record, false), doubtOf(record, true)} {
		if x.cache.Recall(d.memo(), new(bool)) {
			x.doubts.Store(d, true)
		}
	}
}
