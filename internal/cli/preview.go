package cli

import (
	"bufio"
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/host"
	"github.com/cambium-retrieve/retrieve/internal/term"
)

// previewReport is what preview says with --json.
type previewReport struct {
	Effects []retrieve.Effect `json:"effects"`
}

func (a *app) previewCommand() *cobra.Command {
	var candidate retrieve.Candidate
	var grants string
	cmd := &cobra.Command{
		Use:   "preview",
		Short: "Show who would gain and lose which pages under a new policy or grants file",
		Long: `Show who would gain and lose which pages under a candidate policy or grants file.
Nothing is applied or issued. It needs object diagnostics over the whole corpus.`,
		Example: `  cambium-retrieve preview --new-grants next/grants.yaml
  cambium-retrieve preview --new-policy next/retrieval.yaml --as olivia`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if grants != "" {
				candidate.Host = host.NewFile(grants)
			} else if candidate.Policy == "" {
				return &retrieve.InputError{Problem: "there is nothing to preview", Remedy: "give --new-policy, --new-grants or both"}
			}
			_, caller, err := a.open(cmd.Context())
			if err != nil {
				return err
			}
			effects, err := caller.Preview(cmd.Context(), candidate)
			if err != nil {
				return err
			}
			return a.printEffects(effects)
		},
	}
	cmd.Flags().StringVar(&candidate.Policy, "new-policy", "", "a `file` to stand in for retrieval.yaml, with any new Rego beside it")
	cmd.Flags().StringVar(&grants, "new-grants", "", "a `file` to stand in for the grants")
	return cmd
}

func (a *app) printEffects(effects []retrieve.Effect) error {
	if a.json {
		return a.writeJSON(previewReport{effects})
	}
	out := bufio.NewWriter(a.Stdout) // there is a line for each principal and page
	for _, e := range effects {
		fmt.Fprintf(out, "%s gains %d and loses %d:\n", term.Line(cmp.Or(e.Principal, "every caller")), len(e.Gains), len(e.Losses))
		for _, path := range e.Gains {
			fmt.Fprintln(out, "  +", term.Line(path))
		}
		for _, path := range e.Losses {
			fmt.Fprintln(out, "  -", term.Line(path))
		}
	}
	if len(effects) == 0 {
		fmt.Fprintln(out, "Nobody would gain or lose a page.")
	}
	return out.Flush()
}
