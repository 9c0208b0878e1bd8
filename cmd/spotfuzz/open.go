package main

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"spotfuzz/internal/run/executors"
	"spotfuzz/internal/store/workspace"
)

// workspaceFlag adds -o to a command.
func workspaceFlag(cmd *cobra.Command) *string {
	dir := cmd.Flags().StringP("output", "o", workspace.DefaultDir, "the workspace `folder`")
	_ = cmd.MarkFlagDirname("output") // fails only for a flag that does not exist
	return dir
}

// splitAtDash parts a command's own arguments from the command line after "--".
func splitAtDash(cmd *cobra.Command, args []string) (own, command []string) {
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		return args[:dash], args[dash:]
	}
	return args, nil
}

// beforeDash applies a check to the arguments that come before "--".
func beforeDash(check cobra.PositionalArgs) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		own, command := splitAtDash(cmd, args)
		if cmd.ArgsLenAtDash() >= 0 && len(command) == 0 {
			return errors.New("the program and its arguments are missing after --")
		}
		if err := check(cmd, own); err != nil {
			return fmt.Errorf("%w; usage: %s", err, cmd.UseLine())
		}
		return nil
	}
}

// openWorkspace opens dir for the given command line, or for the one that it
// remembers if command is empty. It writes nothing.
func openWorkspace(dir string, command []string) (*workspace.Workspace, error) {
	if len(command) == 0 {
		return workspace.Open(dir)
	}
	w, err := workspace.OpenOrNew(dir)
	if err != nil {
		return nil, err
	}
	return w, w.SetCommand(command)
}

// borrowWorkspace is openWorkspace for commands other than fuzz, which leave a
// campaign's settings as they are. Another program gets a workspace inside it.
func borrowWorkspace(dir string, command []string) (*workspace.Workspace, error) {
	owner, err := workspace.OpenOrNew(dir)
	if err != nil {
		return nil, err
	}
	w, err := openWorkspace(dir, command)
	if err == nil && owner.Program.Path != "" && owner.Program.Path != w.Program.Path {
		return openWorkspace(filepath.Join(dir, ".other"), command)
	}
	if err == nil {
		w.Borrowed = owner.ArgsKnown
	}
	return w, err
}

// openTarget is borrowWorkspace for commands that need coverage: it rewrites the
// program if that is still to do.
func openTarget(dir string, command []string) (*workspace.Workspace, error) {
	w, err := borrowWorkspace(dir, command)
	if err != nil {
		return nil, err
	}
	return w, prepareTarget(w)
}

// executorName is the executor that the workspace's program runs under.
func executorName(w *workspace.Workspace) string {
	return cmp.Or(w.Executor, w.Fallback, executors.Fastest)
}
