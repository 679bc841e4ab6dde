package retrieve

import (
	"fmt"
	"slices"

	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/internal/mirror"
)

// A doubt says that a call found an index other than it was read back. It is
// never withdrawn, so processes cannot disagree about it: the next full
// read-back only leaves it behind.
type doubt struct {
	index  digest.Digest
	fulls  int
	reason envelope.Reason
}

// doubtReasons are those that a doubt can have. Every call meets a replaced
// index for itself, but the next might not meet damage or a mismatch.
var doubtReasons = []envelope.Reason{envelope.IndexReplaced, envelope.IndexDamaged, envelope.IndexMismatch}

func doubtOf(record *mirror.Record, reason envelope.Reason) doubt {
	return doubt{record.Stamp.Index, record.Fulls, reason}
}

func (d doubt) memo() string { return fmt.Sprint("doubt ", d.index, d.fulls, " ", d.reason) }

// doubted reports whether any doubt stands against a record, which may be nil.
func (x *index) doubted(record *mirror.Record) bool {
	return record != nil && slices.ContainsFunc(doubtReasons, func(reason envelope.Reason) bool { return x.doubtedFor(record, reason) })
}

func (x *index) doubtedFor(record *mirror.Record, reason envelope.Reason) bool {
	_, ok := x.doubts.Load(doubtOf(record, reason))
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
	for _, reason := range doubtReasons {
		if d := doubtOf(record, reason); x.cache.Recall(d.memo(), new(bool)) {
			x.doubts.Store(d, true)
		}
	}
}
