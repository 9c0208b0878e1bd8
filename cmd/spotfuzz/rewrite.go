package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"spotfuzz/internal/job"
	"spotfuzz/internal/store/workspace"
)

func rewriteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rewrite [flags] PROGRAM",
		Short: "Add coverage probes to a program and its libraries",
		Long: `Rewrite copies a program's code into a new file, with probes that record the
edges it takes. The original is only read. The result lies in the workspace's
target folder and runs by itself.`,
		Example: `  spotfuzz rewrite ./parser && spotfuzz fuzz
  spotfuzz rewrite --lib libz.so.1 --skip check_license ./parser`,
		Args: cobra.ExactArgs(1),
	}
	dir := workspaceFlag(cmd)
	var choices workspace.Rewrite
	flags := cmd.Flags()
	addRewriteFlags(flags, &choices)
	flags.StringVar(&choices.Allocator, "allocator", "", allocatorUsage)
	sysroot := flags.String("sysroot", "", sysrootUsage)
	asJSON := flags.Bool("json", false, "print the summary as JSON")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		return job.Rewrite(request(*dir, args, nil), choices, *sysroot, *asJSON)
	}
	return cmd
}

// addRewriteFlags adds the flags that say what is rewritten.
func addRewriteFlags(flags *pflag.FlagSet, choices *workspace.Rewrite) {
	flags.StringArrayVar(&choices.Libs, "lib", nil, "also rewrite this library, by `name` or path (repeatable)")
	flags.BoolVar(&choices.NoLibs, "no-libs", false, "rewrite no library that --lib does not name")
	flags.StringArrayVar(&choices.Skip, "skip", nil, "leave a `function` alone: [MODULE+]NAME, 0xADDR or 0xADDR-0xADDR (repeatable)")
	flags.StringArrayVar(&choices.Only, "only", nil, "leave all but this `function` alone, named as for --skip (repeatable)")
}

const sysrootUsage = "the `folder` that holds the loader and libraries of a program from another system"

const allocatorUsage = "check the blocks of the program's own `ALLOC,FREE` pair too, each as [MODULE+]NAME or 0xADDR"
