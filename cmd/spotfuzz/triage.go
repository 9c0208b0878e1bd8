package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"spotfuzz/internal/base/safetext"
	"spotfuzz/internal/triage"
)

func init() { commands = append(commands, triageCommand) }

func triageCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "triage [FILE...] [-- PROGRAM ARGS...]",
		Short: "Group crashes into bugs",
		Long: `Triage runs each crash on the original program and groups the crashes into bugs.
It takes those of every campaign in the workspace, or else the given files.`,
		Example: `  spotfuzz triage
  spotfuzz triage --json | jq -r '.bugs[].gdb'
  spotfuzz triage afl-out/default/crashes/id* -- ./parser @@`,
		Args: beforeDash(cobra.ArbitraryArgs),
	}
	dir := workspaceFlag(cmd)
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	conditions := addConditions(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		files, command := splitAtDash(cmd, args)
		w, err := openOriginal(*dir, command, conditions)
		if err != nil {
			return err
		}
		if len(files) == 0 {
			if files, err = triage.CrashFiles(w); err != nil {
				return err
			}
		}
		report, err := triage.Files(w.Config(), files)
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(report)
		}
		for _, bug := range report.Bugs {
			fmt.Println(bug.Text())
		}
		for _, file := range report.NotReproduced {
			fmt.Println("did not crash the original program:", safetext.Terminal(file))
		}
		fmt.Printf("bugs: %d, from crash files: %d\n", len(report.Bugs), len(files))
		return nil
	}
	return cmd
}
