package retrieve

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"

	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/host"
	"github.com/cambium-retrieve/retrieve/internal/corpus"
	"github.com/cambium-retrieve/retrieve/internal/policy"
	"github.com/cambium-retrieve/retrieve/internal/problem"
	"github.com/cambium-retrieve/retrieve/internal/tree"
)

// A Candidate is a change to preview. What it leaves unset stays as it is.
type Candidate struct {
	// Policy is the path of a file to stand in for retrieval.yaml. Its Rego is
	// looked for beside it, and then beside the present policy.
	Policy string
	Host   host.Directory
}

// An Effect is what a [Candidate] would do to one principal's manifest.
type Effect struct {
	Principal string   `json:"principal"` // empty for a pre-bounded corpus
	Gains     []string `json:"gains"`
	Losses    []string `json:"losses"`
}

// Preview says who would gain and who would lose which pages under a candidate.
// It applies nothing and issues nothing. The caller needs object diagnostics
// over the whole corpus, and the Host must be a [host.Directory].
func (c *Caller) Preview(ctx context.Context, candidate Candidate) ([]Effect, error) {
	effects, err := c.preview(ctx, candidate)
	return effects, forCaller(err)
}

func (c *Caller) preview(ctx context.Context, candidate Candidate) ([]Effect, error) {
	before, err := c.r.observe(ctx)
	if err != nil {
		return nil, err
	}
	present, ok := c.r.opts.Host.(host.Directory)
	if !ok {
		return nil, problem.Unsupportedf(envelope.EvidenceUnavailable, "this Host cannot list its principals")
	}
	oversees, err := present.Oversees(ctx, before.evidence.Evidence, c.principal)
	if err != nil {
		return nil, hostFailed(ctx, err)
	}
	if !oversees || !before.corpus.Disclosure.Diagnostics {
		return nil, problem.Unsupportedf(envelope.NotAuthorised,
			`a preview needs diagnostics: true in the policy, and a grant of diagnostics: objects on "**" with no deny`)
	}

	observer := corpus.NewObserver(tree.Dir(c.r.dir), nil)
	observer.Resume(before.corpus) // under the same policy, no page is read again
	if candidate.Policy != "" {
		if observer.Candidate, err = newCandidateTree(candidate.Policy, c.r.dir, before.policy); err != nil {
			return nil, err
		}
	}
	if candidate.Host == nil {
		candidate.Host = present
	}
	after, err := c.r.look(ctx, observer, candidate.Host, before.now, before.now)
	if err != nil {
		return nil, err
	}

	names, err := present.Principals(ctx, before.evidence.Evidence)
	more, moreErr := candidate.Host.Principals(ctx, after.evidence.Evidence)
	if err := errors.Join(err, moreErr); err != nil {
		return nil, hostFailed(ctx, err)
	}
	moves := comparePages(before.corpus, after.corpus)
	effects := []Effect{}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(names, more)))) {
		effect, err := effectOn(ctx, host.Principal{Name: name}, before, after, moves)
		if err != nil {
			return nil, err
		}
		if len(effect.Gains)+len(effect.Losses) > 0 {
			effects = append(effects, effect)
		}
	}
	return effects, nil
}

// A move is the pages that go from one set of labels to another. A page that
// is not eligible has none. Each principal then costs the number of moves, and
// not the number of pages.
type move struct {
	from, to []string
	paths    []string
}

func comparePages(before, after *corpus.Corpus) map[string]*move {
	moves := map[string]*move{}
	labels := func(p *corpus.Page) []string {
		if p == nil || !p.Eligible() {
			return nil
		}
		return p.Labels
	}
	add := func(path string, from, to []string) {
		key := fmt.Sprintf("%q%q", from, to)
		if moves[key] == nil {
			moves[key] = &move{from: from, to: to}
		}
		moves[key].paths = append(moves[key].paths, path)
	}
	for p := range before.Pages() {
		add(p.Path, labels(p), labels(after.Page(p.Path)))
	}
	for p := range after.Pages() {
		if before.Page(p.Path) == nil {
			add(p.Path, nil, labels(p))
		}
	}
	return moves
}

func effectOn(ctx context.Context, p host.Principal, before, after *observation, moves map[string]*move) (Effect, error) {
	effect := Effect{Principal: p.Name, Gains: []string{}, Losses: []string{}}
	had, err := before.evidence.accessOrNone(ctx, p, before.corpus.Labels())
	if err != nil {
		return effect, err
	}
	has, err := after.evidence.accessOrNone(ctx, p, after.corpus.Labels())
	if err != nil {
		return effect, err
	}
	for _, m := range moves {
		switch was, is := had.ReadsAny(m.from), has.ReadsAny(m.to); {
		case is && !was:
			effect.Gains = append(effect.Gains, m.paths...)
		case was && !is:
			effect.Losses = append(effect.Losses, m.paths...)
		}
	}
	slices.Sort(effect.Gains)
	slices.Sort(effect.Losses)
	return effect, nil
}

// A candidateTree shows a candidate policy as if it were in the policy's folder.
type candidateTree struct {
	tree.Tree // the candidate's own folder
	name      string
	fallback  tree.Tree
}

func newCandidateTree(file, workspace string, present *policy.Policy) (tree.Tree, error) {
	resolved, err := filepath.EvalSymlinks(file)
	if err != nil {
		return nil, &InputError{File: file, Problem: "the candidate policy cannot be read", Remedy: "check its path"}
	}
	fallback := tree.Dir(filepath.Join(workspace, path.Dir(present.Files[0])))
	return candidateTree{tree.Dir(filepath.Dir(resolved)), filepath.Base(resolved), fallback}, nil
}

func (t candidateTree) ReadFile(name string, limit int64) ([]byte, tree.Stamp, error) {
	if name == policy.File {
		return t.Tree.ReadFile(t.name, limit)
	}
	data, stamp, err := t.Tree.ReadFile(name, limit)
	if errors.Is(err, fs.ErrNotExist) {
		return t.fallback.ReadFile(name, limit)
	}
	return data, stamp, err
}
