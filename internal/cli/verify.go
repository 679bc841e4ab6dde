package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/internal/report"
)

type verifyFlags struct {
	whenFlags
	keys                        keyFiles
	anchors                     anchorFiles
	record, format              string
	offline, atIssue, selectors bool
}

func (a *app) verifyCommand() *cobra.Command {
	var v verifyFlags
	cmd := &cobra.Command{
		Use:   "verify FILE...",
		Short: "Check that citations are authentic, and that they still hold",
		Long: `Check every envelope in some files, or in standard input for "-": on its own, in
search output, or anywhere in the records of a JSON Lines log. Each passes if a
trusted key signed it, and its bytes, its facts and your permission hold.

The exit status is 0 only if all pass, and each file has at least one.`,
		Example: `  cambium-retrieve search --json parental leave | cambium-retrieve verify -
  cambium-retrieve verify --offline --key operator.pem answers.jsonl
  cambium-retrieve verify --key operator.pem --format html answers.jsonl > audit.html`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, files []string) error { return a.verify(cmd.Context(), v, files) },
	}
	v.register(cmd)
	v.keys.register(cmd)
	v.anchors.register(cmd)
	f := cmd.Flags()
	f.Lookup("as-of").Usage = "the `date` that the policy sees (default: today or, with --rev, each envelope's own)"
	f.BoolVar(&v.offline, "offline", false, "check authenticity alone, with no workspace")
	f.BoolVar(&v.atIssue, "at-issue", false, "also check that each held when it was issued, by the state folder's record")
	f.StringVar(&v.record, "operator-record", "", "like --at-issue, by the exported record in this `file`")
	f.StringVar(&v.format, "format", "", "the report's `format`: "+strings.Join(report.Formats, ", ")+" (default: text)")
	f.BoolVar(&v.selectors, "selectors", false, "write JSON, with W3C Web Annotation selectors for the citations that hold")
	return cmd
}

// settle picks the format, and refuses flags that would have to be ignored.
func (v *verifyFlags) settle(json bool) error {
	json = json || v.selectors
	if v.format = strings.ToLower(v.format); v.format == "" {
		if v.format = "text"; json {
			v.format = "json"
		}
	}
	switch {
	case !slices.Contains(report.Formats, v.format):
		return &retrieve.InputError{Problem: fmt.Sprintf("there is no format %q", v.format), Remedy: "use one of " + strings.Join(report.Formats, ", ")}
	case json && v.format != "json":
		return &retrieve.InputError{Problem: "--json and --selectors write JSON, not " + v.format, Remedy: "ask for one format"}
	case v.offline && (v.whenFlags != whenFlags{} || v.atIssue || v.record != "" || v.selectors):
		return &retrieve.InputError{Problem: "--rev, --as-of, --at-issue, --operator-record and --selectors need the workspace", Remedy: "leave out --offline"}
	case len(v.anchors) > 0 && v.record == "":
		return &retrieve.InputError{Problem: "--anchor checks an exported record", Remedy: "name that with --operator-record"}
	}
	return nil
}

func (a *app) verify(ctx context.Context, v verifyFlags, files []string) error {
	if err := v.settle(a.json); err != nil {
		return err
	}
	for _, name := range files { // before any of the report is written
		if _, err := os.Stat(name); err != nil && name != "-" {
			return unopened(name, err)
		}
	}
	if slices.Contains(files, "-") {
		// The command that feeds it may be about to make the key, on its first run.
		piped := bufio.NewReader(a.Stdin)
		_, _ = piped.Peek(1) // reading it will meet any error again
		a.Stdin = piped
	}
	opts, err := a.auditOptions(ctx, v)
	if err != nil {
		return err
	}
	auditor, err := retrieve.NewAuditor(ctx, opts)
	if err != nil {
		return err
	}
	a.closers = append(a.closers, auditor)

	about := report.About{Time: a.now(), Offline: v.offline, Principal: opts.Principal.Name, Rev: v.rev, AsOf: v.asOf}
	for _, key := range opts.Trusted {
		about.Keys = append(about.Keys, envelope.KeyID(key))
	}
	r := report.New(a.Stdout, v.format, auditor, about)
	for _, name := range files {
		if err := a.readInput(name, func(log io.Reader) error { return r.Read(ctx, name, log) }); err != nil {
			return err
		}
	}
	totals, err := r.End()
	if err != nil {
		return err
	}
	if v.format == "csv" || v.format == "html" {
		fmt.Fprintln(a.Stderr, totals)
	}
	if !totals.Pass() {
		return errCheckFailed
	}
	return nil
}

func (a *app) auditOptions(ctx context.Context, v verifyFlags) (opts retrieve.AuditOptions, err error) {
	if opts.Trusted, err = a.trusted(ctx, v.keys); err != nil || v.offline {
		return opts, err
	}
	opts.Workspace, opts.State, opts.Now, opts.Locate = a.dir, a.state, a.Now, v.selectors || v.format == "html"
	if opts.Workspace == "" { // which must not pass for --offline
		opts.Workspace = "."
	}
	// Left to the Host, this would tell an auditor to run init.
	if _, err := os.Stat(a.grantsFile()); a.host == "" && errors.Is(err, fs.ErrNotExist) {
		return opts, &retrieve.InputError{
			File: a.grantsFile(), Problem: "there is no grants file",
			Remedy: "name the workspace with -C or its grants with --grants, or check authenticity alone with --offline",
		}
	}
	if opts.Principal.Name, err = a.principal(); err != nil {
		return opts, err
	}
	if opts.When, err = v.parse(); err != nil {
		return opts, err
	}
	if opts.Host, err = a.openHost(); err != nil {
		return opts, err
	}
	if v.record != "" {
		kept, err := v.anchors.open(opts.Trusted)
		if err != nil {
			return opts, err
		}
		opts.Record = a.readRecord(v.record, kept, opts.Trusted)
	} else if v.atIssue {
		folder, err := a.stateFolder(ctx)
		if err != nil {
			return opts, err
		}
		opts.Record = folder.Journal.Entries()
	}
	return opts, nil
}
