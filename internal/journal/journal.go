// Package journal remembers which manifests each principal was issued, which is
// what watermarks count and feeds are made from, and keeps the operator's record.
// Unlike a cache it cannot be rebuilt, so damage to it is always reported.
//
// A manifest is kept as the digests of its groups. Each group is stored once,
// however many principals and watermarks share it, as a bit for each of its
// objects in a pool that groups which differ share too.
package journal

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/cambium-retrieve/retrieve/attest"
	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/internal/canon"
	"github.com/cambium-retrieve/retrieve/internal/ident"
	"github.com/cambium-retrieve/retrieve/internal/store"
	"github.com/cambium-retrieve/retrieve/internal/view"
	"github.com/cambium-retrieve/retrieve/manifest"
)

// Keep is how many watermarks back a principal's feed can start.
const Keep = 1000

// The buckets.
const (
	meta   = "meta"   // stream, builds, tail, pools, and the open pool of each group number
	heads  = "heads"  // principal → head
	marks  = "marks"  // principal, watermark → mark
	groups = "groups" // group digest → its pool, and which items of that it has
	pools  = "pools"  // number → items
	refs   = "refs"   // group digest or pool → how many need it
	record = "record" // number → signed entry
)

// A Journal is safe for concurrent use, by many processes too.
type Journal struct {
	db     *store.DB
	stream digest.Digest

	mu     sync.Mutex
	issued map[string]issued // by principal, to spare a query the transaction
}

// issued is a principal's position, as of one version of the store.
type issued struct {
	Position
	version uint64
}

// Create starts a journal under a new stream, and returns the stream's ID.
func Create(path string) (digest.Digest, error) {
	var stream digest.Digest
	_, _ = rand.Read(stream[:]) // never fails
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return stream, fmt.Errorf("%s: %w", path, fs.ErrExist)
	}
	return stream, store.At(path).Create(func(tx *store.Tx) error {
		tx.Put(meta, "stream", stream[:])
		return nil
	})
}

// At returns the journal of a stream.
func At(path string, stream digest.Digest) *Journal {
	return &Journal{db: store.At(path), stream: stream, issued: map[string]issued{}}
}

func (j *Journal) transact(run func(func(*store.Tx) error) error, fn func(*store.Tx) error) error {
	err := run(func(tx *store.Tx) error {
		if string(tx.Get(meta, "stream")) != string(j.stream[:]) {
			tx.Damaged("it belongs to another stream")
			return nil
		}
		return fn(tx)
	})
	if errors.Is(err, store.ErrDamaged) {
		return fmt.Errorf("%w; move the state folder aside to start a new feed stream (an older copy would issue its watermarks again)", err)
	}
	return err
}

// A Position is a place in a principal's stream.
type Position struct {
	Watermark  int           `json:"watermark"`
	ManifestID digest.Digest `json:"manifest_id"`
	Link       digest.Digest `json:"link"`
}

// A head is the last manifest issued to a principal.
type head struct {
	Position
	Groups []byte `json:"groups"`
	// IssuedAt is the system's time in nanoseconds. It only orders racing calls.
	IssuedAt int64 `json:"issued_at"`
	// Attestation is the last one issued, and Attested names what it asserts.
	Attested    digest.Digest  `json:"attested,omitzero"`
	Attestation *attest.Signed `json:"attestation,omitzero"`
}

// A mark is one issued manifest.
type mark struct {
	Position
	Governance manifest.Governance `json:"governance"`
	Chunker    string              `json:"chunker"`
	Embedder   string              `json:"embedder,omitempty"`
	Undo       []byte              `json:"undo"` // the groups that changed, as they were before
}

func principalKey(v *view.View) string {
	key := digest.Of([]byte(v.Header.Principal))
	return string(key[:])
}

func readHead(tx *store.Tx, key string) (h head) {
	if !tx.GetJSON(heads, key, &h) {
		for range tx.Keys(marks, key) {
			tx.Damaged("a principal's last watermark is missing")
			break
		}
	} else if tx.Has(marks, key+store.Key(h.Watermark+1)) {
		tx.Damaged("a principal's last watermark is out of date")
	}
	return h
}

// ErrOvertaken says that a view may be older than the one last issued, so that
// issuing it could bring back what was revoked. Observe again.
var ErrOvertaken = errors.New("another manifest was issued meanwhile")

// Issue returns the position of v's manifest, which is a new one unless that is
// the manifest last issued to its principal. A new one goes into the operator's
// record, as entry makes it. began is the system's time before v was observed.
func (j *Journal) Issue(v *view.View, began time.Time, entry EntrySigner) (Position, error) {
	principal, version := v.Header.Principal, j.db.Version()
	j.mu.Lock()
	last := j.issued[principal]
	j.mu.Unlock()
	if last.version == version && last.ManifestID == v.ID {
		return last.Position, nil
	}
	at, err := j.advance(v, began, entry)
	j.mu.Lock()
	defer j.mu.Unlock()
	if err != nil {
		delete(j.issued, principal) // it may have been committed all the same
		return Position{}, err
	}
	if at.Watermark >= j.issued[principal].Watermark {
		j.issued[principal] = issued{at, version}
	}
	return at, nil
}

func (j *Journal) advance(v *view.View, began time.Time, entry EntrySigner) (at Position, err error) {
	err = j.transact(j.db.Update, func(tx *store.Tx) error {
		key := principalKey(v)
		h := readHead(tx, key)
		if at = h.Position; at.ManifestID == v.ID {
			return nil
		}
		now := time.Now().UnixNano()
		if began.UnixNano() < h.IssuedAt && h.IssuedAt <= now { // a clock that was set back holds nobody up
			return ErrOvertaken
		}
		if at.Watermark == 0 {
			at.Link = j.stream
		}
		at = Position{at.Watermark + 1, v.ID, ident.Link(at.Link, at.Watermark+1, v.ID)}

		m := mark{Position: at, Governance: v.Header.Governance, Chunker: v.Header.Chunker, Embedder: v.Header.Embedder}
		var before ident.Tree
		setGroups(&before, h.Groups)
		h = head{Position: at, IssuedAt: now}
		for group, was := range before {
			is := v.Group(group)
			if !is.IsZero() {
				h.Groups = appendGroup(h.Groups, group, is)
			}
			if is != was {
				retain(tx, v, group) // the mark takes over the head's hold on was
				if at.Watermark > 1 {
					m.Undo = appendGroup(m.Undo, group, was)
				}
			}
		}
		tx.PutJSON(heads, key, h)
		tx.PutJSON(marks, key+store.Key(at.Watermark), m)
		forget(tx, key+store.Key(at.Watermark-Keep-1))
		return j.append(tx, entry, issue(v, at, nil))
	})
	return at, err
}

func issue(v *view.View, at Position, attestation *attest.Signed) attest.Entry {
	return attest.Entry{Issue: &attest.Issue{
		Principal: v.Header.Principal, Watermark: at.Watermark,
		ManifestID: v.ID, SnapshotID: v.Header.SnapshotID, Attestation: attestation,
	}}
}

// Watermark returns the last watermark at which v's principal was issued v's
// manifest, or 0 if the journal knows of none.
func (j *Journal) Watermark(v *view.View) (watermark int, err error) {
	err = j.transact(j.db.View, func(tx *store.Tx) error {
		key := principalKey(v)
		var m mark
		for n := readHead(tx, key).Watermark; tx.GetJSON(marks, key+store.Key(n), &m); n-- {
			if m.ManifestID == v.ID {
				watermark = n
				break
			}
		}
		return nil
	})
	return watermark, err
}

// Attest returns an attestation of v at this position. asserts names all that
// one must say. If the last one issued says the same it stands, so that a sync of
// other people's pages neither shows nor grows the record.
func (j *Journal) Attest(v *view.View, at Position, asserts digest.Digest, sign func() (*attest.Signed, error), entry EntrySigner) (signed *attest.Signed, err error) {
	err = j.transact(j.db.Update, func(tx *store.Tx) error {
		key := principalKey(v)
		h := readHead(tx, key)
		if signed = h.Attestation; h.Attested == asserts {
			return nil
		}
		if signed, err = sign(); err != nil {
			return err
		}
		if h.Position == at {
			h.Attested, h.Attestation = asserts, signed
			tx.PutJSON(heads, key, h)
		}
		return j.append(tx, entry, issue(v, at, signed))
	})
	return signed, err
}

// NextIndex returns an index ID that this stream has never used.
func (j *Journal) NextIndex() (id digest.Digest, err error) {
	err = j.transact(j.db.Update, func(tx *store.Tx) error {
		id = canon.List(nil).Text("index").Digest(j.stream).Int(next(tx, "builds")).Sum()
		return nil
	})
	return id, err
}

// next advances a counter, and returns it.
func next(tx *store.Tx, counter string) int {
	n, _ := strconv.Atoi(string(tx.Get(meta, counter)))
	tx.Put(meta, counter, strconv.AppendInt(nil, int64(n+1), 10))
	return n + 1
}
