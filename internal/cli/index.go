package cli

import (
	"fmt"
	"os/exec"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/adapter"
	"github.com/cambium-retrieve/retrieve/reference/lexical"
)

// indexFlags pick the adapter.
type indexFlags struct {
	index string
}

func (x *indexFlags) register(root *cobra.Command) {
	root.PersistentFlags().StringVar(&x.index, "index", "lexical", "the `index`: lexical, or a command that serves an adapter")
}

// opener returns the adapter that --index names, and the name of its index. The
// lexical one has the SDK's default name, so that the two share it.
func (x *indexFlags) opener() (open adapter.Opener, name string, err error) {
	if x.index == "lexical" {
		return lexical.Open, "", nil
	}
	words, err := commandLine("--index", x.index)
	if err != nil {
		return nil, "", err
	}
	return adapter.Command(words[0], words[1:]...), x.index, nil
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
