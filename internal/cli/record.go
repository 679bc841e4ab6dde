package cli

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"fmt"
	"io"
	"iter"

	"github.com/dustin/go-humanize/english"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/cambium-retrieve/retrieve/attest"
	"github.com/cambium-retrieve/retrieve/internal/text"
)

func (a *app) recordCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "record",
		Short: "Export or check the operator's record",
		Long: `The operator's record is a signed, hash-linked log of every read-back, manifest
and attestation, and the state of the whole corpus at each. It names every
principal, so it is for operators and auditors only.`,
		Example: `  cambium-retrieve record export > record.jsonl
  cambium-retrieve record anchor > anchor.json
  cambium-retrieve record check --key operator.pem --anchor anchor.json record.jsonl`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(&cobra.Command{
		Use:   "export",
		Short: "Write the record as JSON Lines, ending with its anchor",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return a.exportRecord(cmd.Context(), true) },
	}, &cobra.Command{
		Use:   "anchor",
		Short: "Write the record's signed tail, to keep where the operator cannot change it",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return a.exportRecord(cmd.Context(), false) },
	}, a.checkRecordCommand())
	return cmd
}

func (a *app) exportRecord(ctx context.Context, entries bool) error {
	folder, err := a.stateFolder(ctx)
	if err != nil {
		return err
	}
	key, err := a.externalKey()
	if err == nil && key == nil {
		key, err = folder.Key()
	}
	if err == nil {
		err = folder.Trust(key.Public().(ed25519.PublicKey))
	}
	if err != nil {
		return err
	}
	anchor, err := folder.Journal.Anchor()
	if err != nil {
		return err
	}
	if entries {
		for line, err := range folder.Journal.Record(anchor) {
			if err == nil {
				err = a.writeJSON(line)
			}
			if err != nil {
				return err
			}
		}
	}
	anchor.Time = a.now()
	line, err := anchor.Sign(key)
	if err != nil {
		return err
	}
	return a.writeJSON(line)
}

// recordReport is what "record check" says with --json.
type recordReport struct {
	Entries int `json:"entries"`
	Anchors int `json:"kept_anchors"`
}

func (a *app) checkRecordCommand() *cobra.Command {
	var keys keyFiles
	var anchors anchorFiles
	cmd := &cobra.Command{
		Use:   "check FILE",
		Short: "Check that an exported record is whole",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			trusted, err := a.trusted(cmd.Context(), keys)
			if err != nil {
				return err
			}
			kept, err := anchors.open(trusted)
			if err != nil {
				return err
			}
			report := recordReport{Anchors: len(kept)}
			for _, err := range a.readRecord(args[0], kept, trusted) {
				if err != nil {
					return err
				}
				report.Entries++
			}
			if a.json {
				return a.writeJSON(report)
			}
			_, err = fmt.Fprintf(a.Stdout, "The record is whole up to entry %d, and agrees with %s.\n", report.Entries, english.Plural(report.Anchors, "kept anchor", ""))
			return err
		},
	}
	keys.register(cmd)
	anchors.register(cmd)
	return cmd
}

// anchorFiles hold anchors that were kept apart from the record.
type anchorFiles []string

func (f *anchorFiles) register(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar((*[]string)(f), "anchor", nil, "the record must agree with each anchor kept in this `file`; may be repeated")
}

func (f anchorFiles) open(trusted []ed25519.PublicKey) (kept []*attest.Anchor, err error) {
	parse := func(data []byte) ([]*attest.Anchor, error) { return parseAnchors(text.Clean(data), trusted) }
	for _, name := range f {
		more, err := parseFile(name, parse, `give what "cambium-retrieve record anchor" wrote, and trust its key`)
		if err != nil {
			return nil, err
		}
		kept = append(kept, more...)
	}
	return kept, nil
}

// parseAnchors reads one anchor, or several that were appended to one file.
func parseAnchors(data []byte, trusted []ed25519.PublicKey) (kept []*attest.Anchor, err error) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data))
	for rest := data; len(kept) == 0 || len(rest) > 0; rest = bytes.TrimLeft(data[decoder.InputOffset():], " \t\n") {
		var line attest.Signed
		var anchor *attest.Anchor
		value, err := decoder.ReadValue()
		if err == nil {
			err = line.UnmarshalJSON(value)
		}
		if err == nil {
			anchor, err = attest.OpenAnchor(&line, trusted...)
		}
		if err != nil {
			return nil, fmt.Errorf("line %d has no sound anchor: %w", text.LineNumber(data, len(data)-len(rest)), err)
		}
		kept = append(kept, anchor)
	}
	return kept, nil
}

// readRecord is [attest.ReadRecord] for the file that a flag names.
func (a *app) readRecord(name string, kept []*attest.Anchor, trusted []ed25519.PublicKey) iter.Seq2[*attest.Entry, error] {
	return func(yield func(*attest.Entry, error) bool) {
		err := a.readInput(name, func(export io.Reader) error {
			for e, err := range attest.ReadRecord(export, kept, trusted...) {
				if err != nil {
					return fmt.Errorf("%s: %w", name, err)
				}
				if !yield(e, nil) {
					break
				}
			}
			return nil
		})
		if err != nil {
			yield(nil, err)
		}
	}
}
