package retrieve

import (
	"context"
	"errors"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/cambium-retrieve/retrieve/attest"
	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/envelope"
)

// AtIssue says whether a citation held when it was issued: [FindingHeldThen],
// [FindingStale] or [FindingUnverified].
type AtIssue struct {
	Finding Finding       `json:"status"`
	Reason  FindingReason `json:"reason,omitempty"`
	Commit  string        `json:"commit,omitempty"` // that it was checked against
}

// maxMoments is how many other snapshots stay open. A log is in order of time, so
// it needs few at once.
const maxMoments = 8

// A history is the workspace at other times, and what the operator's record says
// of them.
type history struct {
	main    *Snapshot
	files   digest.Digest            // of main
	events  []event                  // the record, in order
	issues  map[issue]int            // the first event of each
	commits map[digest.Digest]string // a commit that had these files

	mu     sync.Mutex
	opened *simplelru.LRU[moment, opened]
}

type event struct {
	time   time.Time
	files  digest.Digest
	commit string
}

type issue struct {
	stream, manifest digest.Digest // which covers the principal
	watermark        int
}

// A moment is a commit, or else the folder, on a date.
type moment struct{ commit, date string }

type opened struct {
	*Snapshot
	err error
}

func newHistory(main *Snapshot, record iter.Seq2[*attest.Entry, error]) (*history, error) {
	h := &history{main: main, files: main.corpus.Files(), issues: map[issue]int{}, commits: map[digest.Digest]string{}}
	h.opened, _ = simplelru.NewLRU(maxMoments, func(_ moment, o opened) { // fails only for a size below 1
		if o.err == nil {
			_ = o.Close()
		}
	})
	if record == nil {
		return h, nil
	}
	var stream digest.Digest
	for e, err := range record {
		if err != nil {
			return nil, err
		}
		if e.Number == 1 {
			stream = e.Previous
		}
		if e.Issue != nil {
			key := issue{stream, e.Issue.ManifestID, e.Issue.Watermark}
			if _, seen := h.issues[key]; !seen {
				h.issues[key] = len(h.events)
			}
		}
		if e.Corpus.Commit != "" {
			h.commits[e.Corpus.Files] = e.Corpus.Commit
		}
		h.events = append(h.events, event{e.Time, e.Corpus.Files, e.Corpus.Commit})
	}
	return h, nil
}

func (h *history) close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.opened.Purge()
}

// visit lends use the snapshot of a moment.
func (h *history) visit(ctx context.Context, m moment, use func(*Snapshot) error) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	o, ok := h.opened.Get(m)
	if !ok {
		known := h.main.corpus
		if last := h.opened.Values(); len(last) > 0 && last[len(last)-1].err == nil {
			known = last[len(last)-1].corpus // it likely differs least
		}
		date, _ := time.Parse(time.DateOnly, m.date) // an authentic envelope has a date
		if o.Snapshot, o.err = h.main.caller.pin(ctx, When{m.commit, date}, known); ctx.Err() == nil || o.err == nil {
			h.opened.Add(m, o)
		}
	}
	if o.err != nil {
		return o.err
	}
	return use(o.Snapshot)
}

// atIssue judges an authentic envelope in the states of the corpus that the record
// names for it. Any may show that it held. Only the commit from which its manifest
// was issued can show that it did not.
func (h *history) atIssue(ctx context.Context, e *envelope.Envelope) (*AtIssue, error) {
	first, ok := h.issues[issue{e.Stream, e.ManifestID, e.Watermark}]
	if !ok {
		return &AtIssue{Finding: FindingUnverified, Reason: ReasonNotRecorded}, nil
	}
	issued, result := h.events[first], &AtIssue{Finding: FindingUnverified, Reason: ReasonNoRevision}
	for _, commit := range h.candidates(first, e.IssuedAt) {
		var j judgement
		err := h.visit(ctx, moment{commit, e.AsOf}, func(s *Snapshot) (err error) {
			if s.corpus.Governance == e.Governance {
				j, err = s.judge(ctx, e)
			}
			return err
		})
		// A commit that this clone lacks, or cannot be governed, shows nothing.
		_, absent := errors.AsType[*InputError](err)
		unsupported, _ := errors.AsType[*UnsupportedError](err)
		if err != nil && !absent && (unsupported == nil || unsupported.Reason != envelope.GovernanceInvalid) {
			return nil, err
		}
		if j.holds() {
			return &AtIssue{Finding: FindingHeldThen, Commit: commit}, nil
		}
		// A manifest outlives its commit, so by a later date a source may have been renewed.
		lapsed := j.Reason == ReasonInvalidated && issued.time.Format(time.DateOnly) != e.AsOf
		if j.Finding == FindingStale && commit != "" && commit == issued.commit && !lapsed {
			result = &AtIssue{FindingStale, j.Reason, commit}
		}
	}
	return result, nil
}

// candidates returns the commits, with "" for the folder, that have the files of
// an issue's first event, or of the last event before an envelope was signed.
func (h *history) candidates(first int, signed time.Time) []string {
	later, _ := slices.BinarySearchFunc(h.events[first+1:], signed.Add(time.Second), func(e event, t time.Time) int { return e.time.Compare(t) })
	var commits []string
	for _, e := range []event{h.events[first], h.events[first+later]} {
		switch {
		case e.commit != "":
			commits = append(commits, e.commit)
		case h.commits[e.files] != "":
			commits = append(commits, h.commits[e.files])
		}
		if e.files == h.files {
			commits = append(commits, h.main.commit())
		}
	}
	return slices.Compact(commits)
}
