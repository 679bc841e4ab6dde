// Package cli is the cambium-retrieve command: a thin layer over the root
// package, with one file for each command.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/conformance"
	"github.com/cambium-retrieve/retrieve/envelope"
	"github.com/cambium-retrieve/retrieve/internal/canon"
	"github.com/cambium-retrieve/retrieve/internal/term"
)

// The exit statuses.
const (
	exitFailed      = 1 // a check failed, or something broke
	exitUsage       = 2
	exitUnsupported = 3
)

// errCheckFailed ends a command whose output has already said what failed.
var errCheckFailed = errors.New("a check failed")

// Env is what a run takes from its process.
type Env struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Now            func() time.Time // nil for the real clock
}

// An app is one run: its environment, and the flags that every command takes.
type app struct {
	Env
	workspaceFlags
	indexFlags
	json bool

	closers []io.Closer
}

// Main runs the command in this process, and returns its exit status.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal kills
	return Run(ctx, Env{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}, os.Args[1:])
}

// Run runs the command with these arguments, and returns its exit status.
func Run(ctx context.Context, env Env, args []string) int {
	a := &app{Env: env}
	root := a.rootCommand()
	parsed := false // until then, every error is one of usage
	root.PersistentPreRun = func(*cobra.Command, []string) { parsed = true }
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	for _, c := range slices.Backward(a.closers) {
		err = errors.Join(err, c.Close())
	}
	if err != nil && !parsed {
		err = usageError(cmd, err)
	}
	return a.report(cmd, err)
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "cambium-retrieve",
		Short: "Search a governed corpus, and get signed citations to exact bytes",
		Long: `Search a governed corpus, and get signed citations to exact bytes.

Results go to standard output and messages to standard error.
Exit status: 0 done, 1 a check failed, 2 bad usage or input, 3 unsupported.`,
		Example: `  cambium-retrieve init
  cambium-retrieve search --sync parental leave
  cambium-retrieve search --json parental leave | cambium-retrieve verify -`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	useFlagTable(root)
	root.SetIn(a.Stdin)
	root.SetOut(a.Stdout)
	root.SetErr(a.Stderr)
	root.PersistentFlags().BoolVar(&a.json, "json", false, "write JSON")
	a.workspaceFlags.register(root)
	a.indexFlags.register(root)
	root.AddCommand(
		a.initCommand(),
		a.syncCommand(),
		a.searchCommand(),
		a.verifyCommand(),
		a.quoteCommand(),
		a.keyCommand(),
		a.recordCommand(),
		a.statusCommand(),
		a.manifestCommand(),
		a.feedCommand(),
		a.diagnoseCommand(),
		a.previewCommand(),
		a.conformanceCommand(),
		a.serveCommand(),
		a.mcpCommand(),
		a.tokenCommand(),
	)
	return root
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// report tells the user of err, and returns the exit status for it.
func (a *app) report(cmd *cobra.Command, err error) int {
	if err == nil {
		return 0
	}
	if !errors.Is(err, errCheckFailed) {
		fmt.Fprint(a.Stderr, "cambium-retrieve: "+term.Block("", err.Error()))
	}
	if _, ok := errors.AsType[*retrieve.InputError](err); ok {
		return exitUsage
	}
	if errors.Is(err, conformance.ErrInconclusive) {
		return exitUnsupported
	}
	unsupported, ok := errors.AsType[*retrieve.UnsupportedError](err)
	if !ok {
		return exitFailed
	}
	currency := retrieve.Currency{Reasons: []envelope.Reason{unsupported.Reason}}
	if a.json && cmd.Name() == "search" {
		_ = a.writeJSON(retrieve.Results{Currency: currency})
	} else if a.json {
		_ = a.writeJSON(currency)
	}
	return exitUnsupported
}

// writeJSON writes v as one line of canonical JSON.
func (a *app) writeJSON(v any) error {
	if large, ok := v.(io.WriterTo); ok {
		_, err := large.WriteTo(a.Stdout)
		if err == nil {
			_, err = fmt.Fprintln(a.Stdout)
		}
		return err
	}
	data, err := canon.Marshal(v)
	if err == nil {
		_, err = a.Stdout.Write(append(data, '\n'))
	}
	return err
}

// now returns the time in UTC, to the second.
func (a *app) now() time.Time {
	now := time.Now
	if a.Now != nil {
		now = a.Now
	}
	return now().UTC().Truncate(time.Second)
}
