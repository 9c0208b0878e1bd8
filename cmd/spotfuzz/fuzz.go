package main

import (
	"strings"

	"github.com/spf13/cobra"

	"spotfuzz/internal/job"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/sched"
)

func fuzzCommand() *cobra.Command {
	var f job.Fuzz
	cmd := &cobra.Command{
		Use:   "fuzz [flags] [-- PROGRAM ARGS...]",
		Short: "Fuzz the program, or resume fuzzing it",
		Long: `Fuzz the workspace's program, or the command line after --, in which @@ stands
for the input's path. Without @@ the input is on stdin. @{NAME} stands for one of
several files, and a seed is then a folder of them. The program is rewritten
first if need be. Running fuzz again in a workspace resumes it.`,
		Example: `  spotfuzz rewrite ./parser && spotfuzz fuzz
  spotfuzz fuzz -i seeds -x elf.dict -j 4 -- readelf -a @@
  spotfuzz fuzz -V 600 --until-crash -- ./parser     # exits 3 on a crash
  spotfuzz fuzz --function LLVMFuzzerTestOneInput -- ./libfoo.so`,
		Args: beforeDash(cobra.MaximumNArgs(0)),
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	f.Typed = flags.Changed
	dir := workspaceFlag(cmd)
	flags.StringArrayVarP(&f.Seeds, "input", "i", nil, "seeds: a `folder`, a file, or another campaign's output (default: generated files that the program accepts)")
	flags.StringArrayVarP(&f.Dicts, "dict", "x", nil, "a dictionary `file`, or a folder with one token a file")
	flags.StringVar(&f.Knowledge.Grammar, "grammar", "", "a grammar `file` of the inputs: ANTLR 4, or the JSON of AFL++'s Grammar Mutator")
	flags.StringArrayVar(&f.Knowledge.Mutators, "mutator", nil, "a `library` with AFL++'s custom mutator interface")
	flags.StringVar(&f.Knowledge.Target, "target", "", "steer toward this `place`, and say when it is reached")
	flags.StringVarP(&f.Schedule, "schedule", "p", sched.Default, "the power schedule's `name`: "+strings.Join(sched.Names(), ", "))
	flags.Uint32VarP(&f.Seconds, "max-time", "V", 0, "stop after so many `seconds`")
	flags.Uint64VarP(&f.Config.MaxExecs, "max-execs", "E", 0, "stop after about so many `runs`")
	flags.BoolVar(&f.Config.UntilCrash, "until-crash", false, "stop at the first crash, with exit status 3")
	flags.StringArrayVar((*[]string)(&f.Ignore), "ignore", nil, "count the bug with this `id` apart, and do not stop for it; none clears the list")
	flags.StringVar(&f.Explore, "explore", "", "make variants of this `crash`, and say how far the input controls it")
	flags.Uint64VarP(&f.Config.RandSeed, "seed", "s", 0, "the `number` that seeds all random choices")
	flags.IntVarP(&f.Config.Workers, "jobs", "j", 1, "fuzz on `N` cores")
	flags.StringVarP(&f.CPU, "cpu", "b", "auto", "pin the first worker to core `N` and the others after it; or none, or auto")
	flags.StringVarP(&f.Name, "name", "S", workspace.DefaultInstance, "this campaign's `name`; those in one workspace share their finds")
	flags.IntVarP(&f.Config.MaxLen, "max-length", "G", job.DefaultMaxLength, "the longest input, in `bytes`, up to 64 MiB")
	flags.StringVar(&f.Executor, "executor", "auto", "the executor's `name`: "+strings.Join(job.ExecutorChoices, ", "))
	flags.BoolVar(&f.NoVerify, "no-verify", false, "do not compare the rewritten program with the original first")
	flags.BoolVar(&f.Config.NoShortcuts, "no-shortcuts", false, "make no use of hot-spots: skip no work, cut no slow mutant short, and seek no costs")
	addRewriteFlags(flags, &f.Rewrite)
	conditions := addConditions(flags)
	flags.StringVar(&f.Outposts.SyncURL, "sync", "", "share inputs, bugs and statistics through s3://BUCKET/PREFIX at this `URL`")
	flags.StringVar(&f.Outposts.MetricsAddress, "metrics", "", "serve Prometheus metrics at this `address`: a port on loopback, or HOST:PORT")
	cmd.RunE = func(cmd *cobra.Command, command []string) error {
		return f.Run(cmd.Context(), request(*dir, command, conditions))
	}
	// These fail only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc("schedule", cobra.FixedCompletions(sched.Names(), cobra.ShellCompDirectiveNoFileComp))
	_ = cmd.RegisterFlagCompletionFunc("executor", cobra.FixedCompletions(job.ExecutorChoices, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}
