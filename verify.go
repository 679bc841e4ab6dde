package retrieve

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"errors"
	"reflect"
	"slices"

	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/internal/corpus"
	"github.com/cambium-retrieve/retrieve/internal/policy"
)

// Verify is [Snapshot.Verify] for now.
func (c *Caller) Verify(ctx context.Context, e *envelope.Envelope, trusted ...ed25519.PublicKey) (Verdict, error) {
	s, err := c.At(ctx, When{})
	if err != nil {
		return Verdict{Finding: FindingUnsupported}, err
	}
	return s.Verify(ctx, e, trusted...)
}

// Verify checks that a trusted key signed e, and whether its citation holds in
// the snapshot. With no keys given, it trusts every key that has signed from the
// state folder. For a log of envelopes, use an [Auditor].
func (s *Snapshot) Verify(ctx context.Context, e *envelope.Envelope, trusted ...ed25519.PublicKey) (Verdict, error) {
	if r := s.caller.r; len(trusted) == 0 {
		trusted = []ed25519.PublicKey{r.PublicKey()}
		if e.KeyID != envelope.KeyID(r.PublicKey()) { // another process may have just rotated it
			var err error
			if trusted, err = r.state.PublicKeys(); err != nil {
				return Verdict{Finding: FindingUnsupported}, err
			}
		}
	}
	if err := e.Verify(trusted...); err != nil {
		return invalid(err), nil
	}
	j, err := s.judge(ctx, e)
	return j.Verdict, err
}

// A judgement is a verdict, and as much of its grounds as the caller may see.
type judgement struct {
	Verdict
	readable bool         // they may read the path
	page     *corpus.Page // set if they may, and it is there
	file     []byte       // set if they could retrieve it
	at       int          // where file has the passage, or -1
}

// judge says whether an authentic envelope's citation holds.
func (s *Snapshot) judge(ctx context.Context, e *envelope.Envelope) (judgement, error) {
	if e.Corpus != s.corpus.Name || e.Tenant != s.evidence.Tenant {
		return judgement{Verdict: authentic(FindingUnverified, ReasonOtherCorpus)}, nil
	}
	j := judgement{readable: true, page: s.corpus.Page(e.Path)}
	if reads, err := s.mayRead(ctx, e.Path, j.page); err != nil {
		return judgement{Verdict: authentic(FindingUnsupported, "")}, forCaller(err)
	} else if !reads {
		return judgement{Verdict: authentic(FindingWithheld, "")}, nil
	}
	switch {
	case j.page == nil:
		j.Verdict = authentic(FindingStale, ReasonRemoved)
	case j.page.Hash.IsZero():
		j.Verdict = authentic(FindingUnverified, ReasonUnreadable)
	case !j.page.Eligible():
		j.Verdict = authentic(FindingStale, ReasonInvalidated)
	default:
		j.Verdict = s.readThrough(e, &j)
	}
	return j, nil
}

func (s *Snapshot) mayRead(ctx context.Context, path string, page *corpus.Page) (bool, error) {
	if page != nil {
		return s.view.Access.ReadsAny(page.Labels), nil
	}
	reads, err := s.evidence.readable(ctx, s.caller.principal, []string{path})
	return err == nil && reads[0], err
}

// readThrough compares e with the bytes and facts of an eligible page.
func (s *Snapshot) readThrough(e *envelope.Envelope, j *judgement) Verdict {
	var err error
	if j.file, err = s.files.Read(j.page, s.tree); errors.Is(err, corpus.ErrChanged) {
		s.caller.r.observer.Suspect(e.Path)
		return authentic(FindingUnverified, ReasonChangedMeanwhile)
	} else if err != nil {
		return authentic(FindingUnverified, ReasonUnreadable)
	}
	j.at = locate(e, j.page, j.file)
	switch {
	case j.at < 0:
		return authentic(FindingStale, ReasonEdited)
	case j.at != e.Span.Start:
		return authentic(FindingStale, ReasonMoved)
	case j.page.Hash != e.ContentHash:
		return authentic(FindingStale, ReasonEditedElsewhere)
	case s.factsChanged(e, j.page):
		return authentic(FindingStale, ReasonFactsChanged)
	case s.past:
		return authentic(FindingHeldThen, "")
	}
	return authentic(FindingCurrent, "")
}

// locate returns where the page's body has the passage, or -1. Frontmatter is
// not searched, since the caller may have no right to it.
func locate(e *envelope.Envelope, page *corpus.Page, file []byte) int {
	if len(page.Spans) == 0 {
		return -1
	}
	body := page.Spans[0].Start
	if e.Span.Start >= body && e.LiesIn(file) {
		return e.Span.Start
	}
	if at := bytes.Index(file[body:], []byte(e.Passage)); at >= 0 {
		return body + at
	}
	return -1
}

// factsChanged reports whether what e disclosed of a page's eligibility is no
// longer so. A ledger or a default can change that and leave the bytes alone.
func (s *Snapshot) factsChanged(e *envelope.Envelope, page *corpus.Page) bool {
	if e.Eligibility == nil {
		return false
	}
	if e.Policy == s.corpus.Governance.Policy && e.Eligibility.Rule != page.Rule {
		return true
	}
	for name, now := range policy.DecodeFacts(page.Facts) {
		then, disclosed := e.Eligibility.Facts[name]
		if list, ok := now.([]any); ok {
			shown, _ := then.([]any)
			now = dropRedacted(page, list, shown)
		}
		if disclosed && !reflect.DeepEqual(then, now) {
			return true
		}
	}
	return false
}

// dropRedacted removes from a fact's list each item that names a page and was not
// shown, since it may have been kept from the envelope's principal.
func dropRedacted(page *corpus.Page, list, shown []any) []any {
	redacted := map[any]bool{}
	for _, name := range page.Names {
		if name.Kind != corpus.Opaque {
			redacted[name.Text] = true
		}
	}
	for _, item := range shown {
		if text, ok := item.(string); ok {
			delete(redacted, text)
		}
	}
	return slices.DeleteFunc(list, func(item any) bool { return redacted[item] })
}
