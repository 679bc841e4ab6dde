package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/cambium-retrieve/retrieve"
	"github.com/cambium-retrieve/retrieve/internal/starter"
	"github.com/cambium-retrieve/retrieve/internal/term"
	"github.com/cambium-retrieve/retrieve/internal/tree"
)

func (a *app) initCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "init",
		Short: "Write a starter policy and grants that fit the folder",
		Long: `Write a starter policy, which leaves drafts out, and a grants file, which lets
one principal read everything. In a Cambium repository the policy goes into the
selected Profile, and admits the pages whose review is current. A file that
exists is kept as it is. No other command writes into the workspace.`,
		Example: "  cambium-retrieve init -C docs",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.init(cmd.Context()) },
	}
}

// initReport is what init says with --json.
type initReport struct {
	Written []string `json:"written"`
	Kept    []string `json:"kept"`
}

func (a *app) init(ctx context.Context) error {
	name, err := a.principal()
	if err != nil {
		return err
	}
	dir, err := filepath.Abs(a.dir)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return &retrieve.InputError{File: a.dir, Problem: "this is not a folder", Remedy: "name the folder that holds the pages"}
	}
	defer root.Close()
	files, notice, err := starter.For(ctx, tree.Dir(dir), filepath.Base(dir), name)
	if err != nil {
		return err
	}

	var report initReport
	for _, file := range files {
		open := root.OpenFile
		if file.Path == "grants.yaml" && a.grants != "" {
			open, file.Path = os.OpenFile, a.grants
		}
		f, err := open(file.Path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if errors.Is(err, fs.ErrExist) {
			report.Kept = append(report.Kept, file.Path)
			continue
		}
		if err == nil {
			_, err = f.Write(file.Data)
			err = errors.Join(err, f.Close())
		}
		if err != nil {
			return err
		}
		report.Written = append(report.Written, file.Path)
	}
	if notice != "" {
		fmt.Fprint(a.Stderr, term.Block("", notice))
	}
	if a.json {
		return a.writeJSON(report)
	}
	for _, path := range report.Written {
		fmt.Fprintln(a.Stdout, "wrote", term.Line(path))
	}
	for _, path := range report.Kept {
		fmt.Fprintln(a.Stdout, "kept", term.Line(path))
	}
	fmt.Fprintln(a.Stderr, `Next: "cambium-retrieve search --sync WORDS"`)
	return nil
}
