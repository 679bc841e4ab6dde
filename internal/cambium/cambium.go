// Package cambium reads the governed state of a Cambium repository: the adopted
// Standards, the selected Profile, the task's ledgers and the receipts behind them.
// It gives each page's facts from the owner that Cambium names for them.
// docs/cambium.md lists the facts, and what makes a repository unsupported.
//
// Cambium's writers take no lock against readers, so a consistent read is
// [Repository.Observe], then the pages, then Observe again with an equal Key.
package cambium

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json"

	"github.com/cambium-retrieve/retrieve/digest"
	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/internal/problem"
	"github.com/cambium-retrieve/retrieve/internal/tree"
	"github.com/cambium-retrieve/retrieve/manifest"
)

// version changes whenever the same files could give other facts, or the memo
// changes its shape. It is part of every Key.
const version = "cambium/2"

// The governed state.
const (
	standardsFile = ".cambium/governance/standards_state.yaml"
	ledgerFile    = ".cambium/state/coverage_ledger.yaml"
	queueFile     = ".cambium/state/required_queue.yaml"
	progressFile  = ".cambium/state/progress_ledger.yaml"
	receiptsDir   = ".cambium/receipts"
	coldDir       = receiptsDir + "/cold"
	segmentsDir   = coldDir + "/segments"
	sealJournal   = coldDir + "/journal.jsonl"
	sealManifest  = coldDir + "/manifest.jsonl"
)

func invalid(format string, args ...any) error {
	return problem.Unsupportedf(envelope.GovernanceInvalid, format, args...)
}

func midWrite(format string, args ...any) error {
	return problem.Unsupportedf(envelope.MidWrite, format, args...)
}

func irregular(name string) error {
	return invalid("%s is a link or a special file, which Cambium refuses; put the real thing there", name)
}

// errChanged says that the governed state changed while it was being read.
var errChanged = midWrite("the governed state changed while it was being read; try again")

// Governs reports whether t is a Cambium repository. One that has lost its
// Standards state but kept its ledger still is, and is unsupported: to read it as
// a plain folder would trust each page's word for its own status.
func Governs(t tree.Tree) (bool, error) {
	if entry, err := t.Stat(".cambium"); errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err == nil && entry.Kind == tree.Other {
		return false, irregular(".cambium")
	}
	for _, name := range []string{standardsFile, ledgerFile} {
		if _, err := t.Stat(name); !errors.Is(err, fs.ErrNotExist) {
			return err == nil, err
		}
	}
	return false, nil
}

// PolicyDir returns the selected Profile's folder, from the Standards state alone.
func PolicyDir(t tree.Tree) (string, error) {
	_, std, err := readStandards(t)
	return path.Dir(std.Manifest), err
}

// A Repository observes one tree, and remembers what it has read. It is safe
// for concurrent use.
type Repository struct {
	tree tree.Tree

	mu      sync.Mutex
	files   inventory // as last seen
	state   *State    // of those files, if they are valid
	refusal error     // or else why not, once that is known
	parses  parseCache
}

// A memo lets a new process see from stamps alone that nothing has changed.
type memo struct {
	Version string
	Files   inventory
	Summary summary
}

// A summary is what is needed of a valid state when no page has to be read.
type summary struct {
	Standards standards
	Profile   profile
	Adopted   digest.Digest // the Profile's hash as adopted, if its receipt resolves
	Present   digest.Digest // and that of its whole folder now
}

// Open returns a Repository over t. saved is an earlier [Repository.Memo], or nil.
func Open(t tree.Tree, saved []byte) *Repository {
	r := &Repository{tree: t}
	var m memo
	if json.Unmarshal(saved, &m) == nil && m.Version == version {
		r.files, r.state = m.Files, &State{summary: m.Summary, repository: r, files: m.Files, key: m.Files.key()}
	}
	return r
}

// Memo returns a few bytes a file, for a later [Open]. They are equal for as long
// as the stamps are, and nil unless the state last seen was valid.
func (r *Repository) Memo() []byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.state == nil {
		return nil
	}
	saved, _ := json.Marshal(memo{version, r.files, r.state.summary}) // no memo is merely slower
	return saved
}

// Observe returns the governed state as it is now. While nothing has changed it
// reads no file. State that is mid-write, inconsistent or not vouched for gives a
// [*problem.Unsupported].
func (r *Repository) Observe(ctx context.Context) (*State, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	state, err := r.observe(ctx)
	if refusal, ok := errors.AsType[*problem.Unsupported](err); ok && refusal.Reason == envelope.GovernanceInvalid {
		// A writer that came and went during the read leaves files that disagree.
		if _, again := r.observe(ctx); again == nil || again.Error() != err.Error() {
			return nil, errChanged
		}
	}
	return state, err
}

func (r *Repository) observe(ctx context.Context) (*State, error) {
	files, std, err := r.survey(ctx)
	if err != nil {
		return nil, err
	}
	unchanged := slices.EqualFunc(files, r.files, func(a, b file) bool { return a.Path == b.Path && a.Hash == b.Hash })
	if r.files = files; unchanged && (r.state != nil || r.refusal != nil) {
		return r.state, r.refusal
	}
	state := &State{summary: summary{Standards: std}, repository: r, files: files, key: files.key()}
	r.state, r.refusal = nil, nil
	if err := state.build(ctx); err != nil {
		if _, lasting := errors.AsType[*problem.Unsupported](err); lasting && !errors.Is(err, errChanged) {
			r.refusal = err
		}
		return nil, err
	}
	r.state = state
	return state, nil
}

// A State is the governed state at one moment. It is safe for concurrent use.
type State struct {
	summary
	repository *Repository
	files      inventory
	key        digest.Digest
	task       atomic.Pointer[task] // nil until loaded
}

// build reads and checks the whole state.
func (s *State) build(ctx context.Context) (err error) {
	if s.Profile, err = readProfile(s.repository.tree, s.files, s.Standards); err != nil {
		return err
	}
	t, err := s.readTask(ctx)
	if err != nil {
		return err
	}
	if s.Adopted, err = s.Standards.adoption(t); err != nil {
		return err
	}
	s.Present = s.files.treeHash(s.PolicyDir())
	s.task.Store(t)
	return nil
}

// Load reads the ledgers and receipts, unless that is done. It must succeed
// before [State.Facts] is called, and is not needed for anything else.
func (s *State) Load(ctx context.Context) error {
	if s.task.Load() != nil {
		return nil
	}
	s.repository.mu.Lock()
	defer s.repository.mu.Unlock()
	if s.task.Load() != nil {
		return nil
	}
	t, err := s.readTask(ctx)
	s.task.Store(t)
	return err
}

// Key changes whenever any page's facts, or the identity, could. It covers other
// people's pages, so it is for caches and never for an artefact.
func (s *State) Key() digest.Digest { return s.key }

// PolicyDir returns the selected Profile's folder.
func (s *State) PolicyDir() string { return path.Dir(s.Standards.Manifest) }

// Layers returns the folders that the Profile gives to the corpus.
func (s *State) Layers() []string { return s.Profile.Layers }

// HasLedger reports whether a task is under way. Without one, nothing owns a
// page's status.
func (s *State) HasLedger() bool { return s.files.find(ledgerFile) != nil }

// Identity returns the Standards and Profile that govern a policy made of these files.
func (s *State) Identity(policyFiles []string) (manifest.Standards, manifest.Profile) {
	outside := func(name string) bool { return !strings.HasPrefix(name, s.PolicyDir()+"/") }
	covered := !s.Adopted.IsZero() && s.Adopted == s.Present && !slices.ContainsFunc(policyFiles, outside)
	return manifest.Standards{Adopted: true, Version: s.Standards.Version, Revision: s.Standards.Revision},
		manifest.Profile{ID: s.Profile.ID, Snapshot: s.Adopted, CoversPolicy: covered}
}
