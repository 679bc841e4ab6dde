package cli

import (
	"context"
	"errors"
	"fmt"
	"os/exec"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/internal/jsonl"
	"github.com/cambium-retrieve/retrieve/reference/lexical"
)

// indexFlags pick the adapter.
type indexFlags struct {
	index  string
	flags  *pflag.FlagSet
	vector vectorFlags
}

func (x *indexFlags) register(root *cobra.Command) {
	x.flags = root.PersistentFlags()
	x.flags.StringVar(&x.index, "index", "lexical", "the `index`: lexical, a Qdrant URL (see \"help vector\"), or a command that serves an adapter")
	x.vector.register(root)
}

// opener returns the adapter that --index names, and the name of its index. The
// lexical one has the SDK's default name, so that the two share it.
func (x *indexFlags) opener() (open adapter.Opener, name string, err error) {
	if err := fromEnvironment(x.flags.Lookup("index")); err != nil {
		return nil, "", err
	}
	if isVector(x.index) {
		return x.vector.opener(x.index)
	}
	if err := x.vector.checkUnused(); err != nil {
		return nil, "", err
	}
	if x.index == "lexical" {
		return lexical.Open, "", nil
	}
	words, err := commandLine("--index", x.index)
	if err != nil {
		return nil, "", err
	}
	return func(ctx context.Context, home adapter.Home) (adapter.Adapter, error) {
		a, err := adapter.Command(words[0], words[1:]...)(ctx, home)
		if errors.Is(err, jsonl.ErrBroken) && ctx.Err() == nil {
			err = noProtocol("--index", err)
		}
		return a, err
	}, x.index, nil
}

// noProtocol reports a command that runs but serves nothing, as when its script
// is missing. An error with a source is never shown to a remote caller.
func noProtocol(source string, err error) error {
	return &retrieve.InputError{File: source, Problem: err.Error() + "\nThe command must speak the stdio protocol of SPEC.md", Remedy: "docs/vendors.md is the guide"}
}

// commandLine splits a flag's value into words as a shell would, and does
// nothing else that a shell does.
func commandLine(flag, value string) ([]string, error) {
	words, err := shellquote.Split(value)
	if err == nil && len(words) == 0 {
		err = exec.ErrNotFound
	} else if err == nil {
		_, err = exec.LookPath(words[0])
	}
	if err != nil {
		return nil, &retrieve.InputError{
			Problem: fmt.Sprintf("%s %q is no command that can be run: %v", flag, value, err),
			Remedy:  `see "cambium-retrieve --help"`,
		}
	}
	return words, nil
}
