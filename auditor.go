package retrieve

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"iter"
	"time"

	"github.com/cambium-retrieve/retrieve/attest"
	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/host"
	"github.com/cambium-retrieve/retrieve/internal/corpus"
	"github.com/cambium-retrieve/retrieve/internal/state"
)

// AuditOptions configure an [Auditor]. Only Trusted is needed.
type AuditOptions struct {
	Trusted []ed25519.PublicKey

	// Workspace is the corpus's folder, or a clone of it. Without one, the auditor
	// checks authenticity alone and the options below play no part.
	Workspace string
	// Principal is the auditor, whose permissions decide what is withheld.
	Principal host.Principal
	// When picks another state of the workspace than now. Given only a revision,
	// the policy sees each envelope's own date.
	When When
	// Record, if set, is the operator's record, from [attest.ReadRecord]. A citation
	// then passes only if it also held when it was issued.
	Record iter.Seq2[*attest.Entry, error]
	// Locate fills in each [Examination]'s Excerpt and Target.
	Locate bool

	// These are as in [Options], but the state folder need not exist. If it does,
	// it spares reading every page.
	Host  host.Host
	State string
	Now   func() time.Time
}

// An Auditor examines any number of envelopes against one observation of a
// workspace. It needs no index, state folder or private key, and creates none.
// It is safe for concurrent use.
type Auditor struct {
	opts    AuditOptions
	main    *Snapshot // nil offline
	history *history
}

// An Examination is what an auditor may know of one envelope. If they are not
// known to have the right to read its page, that is the verdict alone.
type Examination struct {
	Verdict
	// Pass is whether the envelope met every test that the options ask for.
	Pass    bool     `json:"pass"`
	AtIssue *AtIssue `json:"at_issue,omitzero"`

	Path      string    `json:"path,omitempty"`
	Line      int       `json:"line,omitzero"`
	Principal string    `json:"principal,omitempty"` // to whom it was issued
	IssuedAt  time.Time `json:"issued_at,omitzero"`
	// Exclusion is why the page is no longer eligible, for those with diagnostics.
	Exclusion string `json:"exclusion,omitempty"`

	// These are set only while the auditor could retrieve the page: what was
	// withdrawn is not passed on. Target also needs the file to be the cited one.
	Passage string           `json:"passage,omitempty"`
	Excerpt *Excerpt         `json:"-"`
	Target  *envelope.Target `json:"target,omitzero"`
}

// NewAuditor observes the workspace and reads the record. Close it when done.
func NewAuditor(ctx context.Context, opts AuditOptions) (*Auditor, error) {
	if len(opts.Trusted) == 0 {
		return nil, &InputError{Problem: "no key is trusted", Remedy: "give the operator's public key"}
	}
	a := &Auditor{opts: opts}
	if opts.Workspace == "" {
		return a, nil
	}
	r, err := newRetriever(ctx, opts.Workspace, Options{Host: opts.Host, Now: opts.Now, NoWatch: true})
	if err != nil {
		return nil, err
	}
	var known *corpus.Corpus
	if folder, err := state.Find(ctx, opts.State, r.dir, r.observer.Name, r.opts.Host); err == nil {
		known = lastObserved(folder)
	}
	if a.main, err = r.For(opts.Principal).pin(ctx, opts.When, known); err != nil {
		return nil, err
	}
	if a.history, err = newHistory(a.main, opts.Record); err != nil {
		_ = a.main.Close()
		return nil, err
	}
	return a, nil
}

// Close releases what reads Git revisions.
func (a *Auditor) Close() error {
	if a.main == nil {
		return nil
	}
	a.history.close()
	return a.main.Close()
}

// Examine verifies one envelope, given as JSON. A bad envelope is no error.
func (a *Auditor) Examine(ctx context.Context, data []byte) (Examination, error) {
	e, err := envelope.Open(data, a.opts.Trusted...)
	if err != nil {
		return Examination{Verdict: invalid(err)}, nil
	}
	if a.main == nil {
		return Examination{Verdict: authentic(FindingUnverified, ReasonOffline), Pass: true}, nil
	}
	var x Examination
	describe := func(s *Snapshot) (err error) {
		x, err = a.describe(ctx, s, e)
		return err
	}
	if when := a.opts.When; when.Rev != "" && when.AsOf.IsZero() {
		err = a.history.visit(ctx, moment{a.main.commit(), e.AsOf}, describe)
	} else {
		err = describe(a.main)
	}
	if err == nil && a.opts.Record != nil && x.Path != "" {
		x.AtIssue, err = a.history.atIssue(ctx, e)
		x.Pass = x.Pass && err == nil && x.AtIssue.Finding == FindingHeldThen
	}
	if err != nil {
		return Examination{Verdict: authentic(FindingUnsupported, "")}, cmp.Or(ctx.Err(), err)
	}
	return x, nil
}

func (a *Auditor) describe(ctx context.Context, s *Snapshot, e *envelope.Envelope) (Examination, error) {
	j, err := s.judge(ctx, e)
	x := Examination{Verdict: j.Verdict, Pass: j.holds()}
	if err != nil || !j.readable {
		return x, err
	}
	x.Path, x.Line, x.Principal, x.IssuedAt = e.Path, e.Span.Line, e.Principal, e.IssuedAt
	if j.page != nil && !j.page.Eligible() {
		explanation, _ := s.view.Explain(j.page, s.policy) // empty without the right
		x.Exclusion = explanation.Reason
	}
	if j.file == nil {
		return x, nil
	}
	if x.Passage = e.Passage; a.opts.Locate {
		x.Excerpt = excerpt(e, j)
		x.Target, _ = e.Target(j.file) // nil if the file has changed
	}
	return x, nil
}
