package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"text/tabwriter"
	"time"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/attest"
	"github.com/cambium-retrieve/retrieve/conformance"
	"github.com/cambium-retrieve/retrieve/manifest"
)

type conformanceFlags struct {
	conformance.Options
	modes               []string
	list                bool
	record, junit, html string
}

func (a *app) conformanceCommand() *cobra.Command {
	var c conformanceFlags
	cmd := &cobra.Command{
		Use:   "conformance [-- COMMAND...]",
		Short: "Test an adapter or a Host against the specification",
		Long: `Test an adapter or a Host against the specification, and say exactly what fails.

The subject is the adapter that COMMAND serves, or else the Host that --host
names, or else --index. A Host's command gets one more argument: a file that
describes the permissions to answer for. No workspace is read, and each case has
a store of its own.`,
		Example: `  cambium-retrieve conformance --record conformance.json -- python3 adapter.py
  cambium-retrieve conformance --case no-labels -- python3 adapter.py
  cambium-retrieve conformance --host "python3 host.py"`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if c.list {
				return a.listCases()
			}
			subject, role, err := a.subject(cmd, args, &c)
			if err != nil {
				return err
			}
			c.Rerun, c.Progress = rerun(cmd, args), a.caseProgress(role, c.Only)
			report, err := conformance.Run(cmd.Context(), subject, c.Options)
			if errors.Is(err, conformance.ErrNoSubject) {
				return noProtocol("", err)
			} else if err != nil {
				return err
			}
			return a.writeReports(report, &c)
		},
	}
	f := cmd.Flags()
	f.BoolVar(&c.list, "list", false, "list the cases, and run none")
	f.StringSliceVar(&c.Only, "case", nil, "run only the case with this `id`; may be repeated")
	f.StringSliceVar(&c.KnownFailures, "known-failure", nil, "expect the case with this `id` to fail; may be repeated")
	f.StringSliceVar(&c.modes, "modes", []string{"filtered", "scoped"}, "the `modes` that a Host declares")
	f.IntVar(&c.Parallel, "parallel", 4, "run `N` cases at once")
	f.DurationVar(&c.Timeout, "timeout", time.Minute, "the longest that one case may take")
	f.StringVar(&c.record, "record", "", "if every case passes, write the conformance record to this `file`")
	f.StringVar(&c.junit, "junit", "", "write the report as JUnit XML to this `file`")
	f.StringVar(&c.html, "html", "", "write the report as a page to this `file`")
	return cmd
}

// subject returns what the arguments name, if they agree with each other.
func (a *app) subject(cmd *cobra.Command, args []string, c *conformanceFlags) (s conformance.Subject, role attest.Role, err error) {
	refuse := func(problem, remedy string) (conformance.Subject, attest.Role, error) {
		return s, role, &retrieve.InputError{Problem: problem, Remedy: remedy}
	}
	indexed := cmd.Flags().Changed("index")
	switch {
	case len(args) > 0 && cmd.ArgsLenAtDash() != 0:
		return refuse(fmt.Sprintf("%q comes before --", args[0]), "put the adapter's command after --, and a case after --case")
	case len(args) > 0 && indexed, a.host != "" && (len(args) > 0 || indexed):
		return refuse("a run has one subject", "give only one of -- COMMAND, --host and --index")
	case c.record != "" && len(c.Only)+len(c.KnownFailures) > 0:
		return refuse("a run with --case or --known-failure earns no record", "leave out --record")
	case a.host == "" && cmd.Flags().Changed("modes"):
		return refuse("--modes is for a Host", "an adapter declares its modes in its answer to describe")
	case a.host != "":
		words, err := commandLine("--host", a.host)
		if err != nil {
			return s, role, err
		}
		var modes []manifest.Mode
		for _, mode := range c.modes {
			modes = append(modes, manifest.Mode(mode))
		}
		return conformance.HostCommand(words[0], words[1:]...).Declaring(modes...), attest.Host, nil
	}
	if len(args) == 0 {
		a.vector.standIn = conformance.Embedder{}
		open, _, err := a.opener()
		if err != nil || a.index == "lexical" || isVector(a.index) {
			return conformance.Adapter(open), attest.Retriever, err
		}
		args, _ = commandLine("--index", a.index) // the opener has checked it
	}
	return conformance.AdapterCommand(args[0], args[1:]...), attest.Retriever, nil
}

// rerun returns what words the command for one case of this run.
func rerun(cmd *cobra.Command, args []string) func(id string) string {
	var rest []string
	cmd.Flags().Visit(func(f *pflag.Flag) {
		if slices.Contains([]string{"case", "known-failure", "record", "junit", "html", "json"}, f.Name) {
			return
		}
		value := f.Value.String()
		if list, ok := f.Value.(pflag.SliceValue); ok {
			value = strings.Join(list.GetSlice(), ",")
		}
		rest = append(rest, "--"+f.Name+"="+value)
	})
	if len(args) > 0 {
		rest = slices.Concat(rest, []string{"--"}, args)
	}
	return func(id string) string {
		return cmd.CommandPath() + " " + shellquote.Join(append([]string{"--case", id}, rest...)...)
	}
}

func (a *app) caseProgress(role attest.Role, only []string) func(conformance.Result) {
	draw := a.progress("testing")
	if draw == nil || len(only) > 0 {
		return nil
	}
	var mu sync.Mutex
	done, total := 0, len(conformance.Cases(role))
	return func(conformance.Result) {
		mu.Lock()
		defer mu.Unlock()
		if done == 0 {
			draw(0, total)
		}
		done++
		draw(done, total)
	}
}

func (a *app) writeReports(report *conformance.Report, c *conformanceFlags) error {
	write := report.WriteText
	if a.json {
		write = report.WriteJSON
	}
	err := errors.Join(write(a.Stdout), writeFile(c.junit, report.WriteJUnit), writeFile(c.html, report.WriteHTML))
	if report.Conformant {
		err = errors.Join(err, writeFile(c.record, report.WriteRecord))
	}
	if err == nil && report.Count(conformance.Fail)+report.Count(conformance.Error) > 0 {
		return errCheckFailed
	}
	return err
}

// writeFile does nothing if there is no name.
func writeFile(name string, write func(io.Writer) error) error {
	if name == "" {
		return nil
	}
	var data bytes.Buffer
	if err := write(&data); err != nil {
		return err
	}
	return os.WriteFile(name, data.Bytes(), 0o666)
}

func (a *app) listCases() error {
	roles := []attest.Role{attest.Retriever, attest.Host}
	if a.json {
		return a.writeJSON(map[attest.Role][]conformance.Case{roles[0]: conformance.Cases(roles[0]), roles[1]: conformance.Cases(roles[1])})
	}
	w := tabwriter.NewWriter(a.Stdout, 0, 0, 2, ' ', 0)
	for _, role := range roles {
		for _, c := range conformance.Cases(role) {
			fmt.Fprintf(w, "%s\t%s\t%s (%s)\n", role, c.ID, c.Title, strings.Join(c.Rules, ", "))
		}
	}
	return w.Flush()
}
