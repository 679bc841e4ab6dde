package cli

import (
	"crypto/ed25519"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/internal/logscan"
	"github.com/cambium-retrieve/retrieve/internal/term"
)

func (a *app) verifyCommand() *cobra.Command {
	var past whenFlags
	var keyFiles []string
	var offline bool
	cmd := &cobra.Command{
		Use:   "verify FILE...",
		Short: "Check that citations are authentic, and that they still hold",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, files []string) error {
			ctx := cmd.Context()
			var keys []ed25519.PublicKey
			for _, name := range keyFiles {
				data, err := os.ReadFile(name)
				if err != nil {
					return &retrieve.InputError{Problem: err.Error()}
				}
				more, err := envelope.ParseKeys(data)
				if err != nil {
					return &retrieve.InputError{File: name, Problem: err.Error()}
				}
				keys = append(keys, more...)
			}
			if len(keys) == 0 {
				r, _, err := a.open(ctx)
				if err != nil {
					return err
				}
				keys = append(keys, r.PublicKey())
			}
			var s *retrieve.Snapshot
			if !offline {
				var err error
				if s, err = a.snapshot(ctx, past); err != nil {
					return err
				}
			}
			var failed error
			for _, name := range files {
				in := a.Stdin
				if name != "-" {
					f, err := os.Open(name)
					if err != nil {
						return &retrieve.InputError{Problem: err.Error()}
					}
					in, a.closers = io.Reader(f), append(a.closers, f)
				}
				n := 0
				for item, err := range logscan.Scan(in) {
					if err != nil {
						return err
					}
					n++
					e, err := envelope.Open(item.Data, keys...)
					if err != nil {
						failed = errCheckFailed
						fmt.Fprintf(a.Stdout, "%s:%d: invalid\n", term.Line(name), item.Line)
						continue
					}
					v := retrieve.Verdict{Finding: "authentic"}
					if s != nil {
						if v, err = s.Verify(ctx, e, keys...); err != nil {
							return err
						}
						if v.Finding != retrieve.Current && v.Finding != retrieve.HeldThen {
							failed = errCheckFailed
						}
					}
					line := string(v.Finding)
					if v.Reason != "" {
						line += " (" + v.Reason + ")"
					}
					if v.Finding != retrieve.Withheld {
						line += fmt.Sprintf("  %s:%d", e.Path, e.Span.Line)
					}
					fmt.Fprintln(a.Stdout, term.Line(fmt.Sprintf("%s:%d: %s", name, item.Line, line)))
				}
				if n == 0 {
					failed = errCheckFailed
					fmt.Fprintf(a.Stdout, "%s: no envelopes\n", term.Line(name))
				}
			}
			return failed
		},
	}
	past.register(cmd)
	cmd.Flags().StringArrayVar(&keyFiles, "key", nil, "trust the public keys in this PEM `file`; may be repeated")
	cmd.Flags().BoolVar(&offline, "offline", false, "check authenticity alone")
	return cmd
}
