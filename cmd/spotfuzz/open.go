package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"spotfuzz/internal/prepare"
	"spotfuzz/internal/store/workspace"
)

// workspaceFlag adds -o to a command.
func workspaceFlag(cmd *cobra.Command) *string {
	dir := cmd.Flags().StringP("output", "o", workspace.DefaultDir, "the workspace `folder`")
	_ = cmd.MarkFlagDirname("output") // fails only for a flag that does not exist
	return dir
}

func campaignFlag(cmd *cobra.Command, name *string) {
	cmd.Flags().StringVarP(name, "name", "S", "", "the campaign's `name`, if the workspace has several")
}

// splitAtDash separates a command's own arguments from the command line after "--".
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

// request gathers what says which program a command runs, and how.
func request(dir string, command []string, conditions *prepare.Conditions) prepare.Request {
	return prepare.Request{Dir: dir, Command: command, Conditions: conditions, User: user}
}

// runOnTarget gives a command -o and the flags that say how the program runs. The command
// opens its workspace with open, and passes run the arguments that come before "--".
func runOnTarget(cmd *cobra.Command, open func(prepare.Request) (*prepare.Target, error), run func(t *prepare.Target, args []string) error) *cobra.Command {
	dir, conditions := workspaceFlag(cmd), addConditions(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		own, command := splitAtDash(cmd, args)
		t, err := open(request(*dir, command, conditions))
		if err != nil {
			return err
		}
		return run(t, own)
	}
	return cmd
}
