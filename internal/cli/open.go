package cli

import (
	"cmp"
	"context"
	"os"
	"os/user"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/attest"
	"github.com/cambium-retrieve/retrieve/host"
	"github.com/cambium-retrieve/retrieve/internal/text"
)

// workspaceFlags say which workspace to open, and for whom.
type workspaceFlags struct {
	dir, state, as string
	grants, host   string
	signingKey     string
	scoped         bool
	records        []string
}

func (w *workspaceFlags) register(root *cobra.Command) {
	f := root.PersistentFlags()
	f.StringVarP(&w.dir, "workspace", "C", ".", "the workspace's `folder`")
	f.StringVar(&w.state, "state", "", "the private state `folder` (default: one under your state directory)")
	f.StringVar(&w.as, "as", "", "the principal's `name` (default: the OS user)")
	f.StringVar(&w.grants, "grants", "", "the grants `file` (default: grants.yaml in the workspace)")
	f.StringVar(&w.host, "host", "", "a `command` that serves permissions, in place of a grants file")
	f.StringVar(&w.signingKey, "signing-key", "", "sign with the Ed25519 key in this PEM `file` (default: the state folder's)")
	f.BoolVar(&w.scoped, "scoped", false, "use an index that holds only this principal's pages")
	f.StringArrayVar(&w.records, "conformance-record", nil, "trust the conformance record in this `file`; may be repeated")
	_ = root.MarkPersistentFlagDirname("workspace") // these fail only for an unknown flag
	_ = root.MarkPersistentFlagDirname("state")
	_ = root.MarkPersistentFlagFilename("grants", "yaml", "yml")
}

// principal returns the name that --as gives, or the OS user's.
func (w *workspaceFlags) principal() (string, error) {
	if w.as != "" {
		return w.as, nil
	}
	u, err := user.Current()
	if err != nil {
		return "", &retrieve.InputError{Problem: "the OS user has no name", Remedy: "give one with --as"}
	}
	return u.Username[strings.LastIndexByte(u.Username, '\\')+1:], nil // less any Windows domain
}

func (w *workspaceFlags) grantsFile() string {
	return cmp.Or(w.grants, filepath.Join(w.dir, "grants.yaml"))
}

// options returns what the flags ask for, as suits a command that runs once.
func (a *app) options() (retrieve.Options, error) {
	opts := retrieve.Options{State: a.state, Now: a.Now, NoWatch: true, Progress: a.progress("indexing")}
	var err error
	if opts.Index, opts.IndexName, err = a.opener(); err != nil {
		return opts, err
	}
	if opts.Host, err = a.openHost(); err != nil {
		return opts, err
	}
	if opts.Key, err = a.externalKey(); err != nil {
		return opts, err
	}
	if a.scoped {
		if opts.ScopedTo, err = a.principal(); err != nil {
			return opts, err
		}
	}
	for _, name := range a.records {
		var record attest.Conformance
		data, err := os.ReadFile(name)
		if err == nil {
			record, err = attest.DecodeConformance(text.Clean(data))
		}
		if err != nil {
			return opts, &retrieve.InputError{File: name, Problem: err.Error(), Remedy: `write one with "cambium-retrieve conformance --record"`}
		}
		opts.ConformanceRecords = append(opts.ConformanceRecords, record)
	}
	return opts, nil
}

// openHost returns the Host that the flags name. The run closes it.
func (a *app) openHost() (host.Host, error) {
	if a.host == "" {
		return host.NewFile(a.grantsFile()), nil
	}
	if a.grants != "" {
		return nil, &retrieve.InputError{Problem: "--host and --grants both say who may read what", Remedy: "give one of them"}
	}
	words, err := commandLine("--host", a.host)
	if err != nil {
		return nil, err
	}
	child := host.Command(words[0], words[1:]...)
	a.closers = append(a.closers, child)
	return child, nil
}

// openWith opens the workspace. The run closes it.
func (a *app) openWith(ctx context.Context, opts retrieve.Options) (*retrieve.Retriever, error) {
	r, err := retrieve.Open(ctx, a.dir, opts)
	if err == nil {
		a.closers = append(a.closers, r)
	}
	return r, err
}

// open opens the workspace as the flags say, and binds the principal.
func (a *app) open(ctx context.Context) (*retrieve.Retriever, *retrieve.Caller, error) {
	name, err := a.principal()
	if err != nil {
		return nil, nil, err
	}
	opts, err := a.options()
	if err != nil {
		return nil, nil, err
	}
	r, err := a.openWith(ctx, opts)
	if err != nil {
		return nil, nil, err
	}
	return r, r.As(name), nil
}
