package main

import (
	"github.com/spf13/cobra"

	"spotfuzz/internal/job"
	"spotfuzz/internal/store/workspace"
)

func triageCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "triage [FILE|FOLDER...] [-- PROGRAM ARGS...]",
		Short: "Group crashes into bugs",
		Long: `Triage runs each crash on the original program and groups the crashes into bugs.
It takes those of every campaign in the workspace, or else the given files. A folder
may hold crashes, or be another fuzzer's output. For a workspace, it also times each
cost on the original, and groups the hangs by their loop.`,
		Example: `  spotfuzz triage
  spotfuzz triage --json | jq -r '.bugs[].gdb'
  spotfuzz triage --export bugs
  spotfuzz triage afl-out -- ./parser @@`,
		Args: beforeDash(cobra.ArbitraryArgs),
	}
	dir := workspaceFlag(cmd)
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	export := cmd.Flags().String("export", "", "write each bug's input, report and reproducing script below this `folder`")
	ignore := cmd.Flags().StringArray("ignore", nil, "list the bug with this `id` apart, beside those that the campaigns ignore; none lists all")
	conditions := addConditions(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := job.Ignore(*ignore).Check(); err != nil {
			return err
		}
		own, command := splitAtDash(cmd, args)
		if len(own) == 1 && len(command) == 0 && !cmd.Flags().Changed("output") {
			if _, err := workspace.Open(own[0]); err == nil { // it knows its own program
				*dir, own = own[0], nil
			}
		}
		t, err := request(*dir, command, conditions).Original()
		if err != nil {
			return err
		}
		return job.Triage(t, own, *export, *ignore, *asJSON)
	}
	return cmd
}
