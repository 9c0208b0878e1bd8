package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign"
	"spotfuzz/internal/campaign/dict"
	"spotfuzz/internal/output/ui"
	"spotfuzz/internal/prepare/feed"
	"spotfuzz/internal/run/executors"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/sched"
)

func init() { commands = append(commands, newFuzzCommand) }

var executorChoices = []string{"auto", executors.Snapshot, executors.Fork, executors.Ptrace, executors.Qemu}

type fuzzFlags struct {
	dir                      *string
	seeds, dicts             []string
	schedule, name, executor string
	seconds                  uint32
	noVerify                 bool
	config                   campaign.Config
	conditions               *conditions
	outposts                 *outposts
}

func newFuzzCommand() *cobra.Command {
	var f fuzzFlags
	cmd := &cobra.Command{
		Use:   "fuzz [flags] [-- PROGRAM ARGS...]",
		Short: "Fuzz the program, or resume fuzzing it",
		Long: `Fuzz the workspace's program, or the command line after --, in which @@ stands
for the input's path. Without @@ the input is on stdin. The program is rewritten
first if need be. Running fuzz again in a workspace resumes it.`,
		Example: `  spotfuzz rewrite ./parser && spotfuzz fuzz
  spotfuzz fuzz -i seeds -x elf.dict -j 4 -- readelf -a @@
  spotfuzz fuzz -V 600 --until-crash -- ./parser     # exits 3 on a crash
  spotfuzz fuzz --function LLVMFuzzerTestOneInput -- ./libfoo.so`,
		Args: beforeDash(cobra.MaximumNArgs(0)),
		RunE: func(cmd *cobra.Command, command []string) error {
			if !cmd.Flags().Changed("seed") {
				f.config.RandSeed = rand.Uint64()
			}
			if err := f.parse(); err != nil {
				return usageError{err}
			}
			if err := f.outposts.open(cmd.Context()); err != nil {
				return err
			}
			return f.fuzz(command)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	f.dir = workspaceFlag(cmd)
	flags.StringArrayVarP(&f.seeds, "input", "i", nil, "seeds: a `folder`, a file, or another campaign's output (default: one space)")
	flags.StringArrayVarP(&f.dicts, "dict", "x", nil, "a dictionary `file`, or a folder with one token a file")
	flags.StringVarP(&f.schedule, "schedule", "p", sched.Default, "the power schedule's `name`: "+strings.Join(sched.Names(), ", "))
	flags.Uint32VarP(&f.seconds, "max-time", "V", 0, "stop after so many `seconds`")
	flags.Uint64VarP(&f.config.MaxExecs, "max-execs", "E", 0, "stop after about so many `runs`")
	flags.BoolVar(&f.config.UntilCrash, "until-crash", false, "stop at the first crash, with exit status 3")
	flags.Uint64VarP(&f.config.RandSeed, "seed", "s", 0, "the `number` that seeds all random choices")
	flags.IntVarP(&f.config.Workers, "jobs", "j", 1, "fuzz on `N` cores")
	flags.StringVarP(&f.name, "name", "S", workspace.DefaultInstance, "this campaign's `name`; those in one workspace share their finds")
	flags.IntVarP(&f.config.MaxLen, "max-length", "G", exec.MaxInput, "the longest input, in `bytes`")
	flags.StringVar(&f.executor, "executor", "auto", "the executor's `name`: "+strings.Join(executorChoices, ", "))
	flags.BoolVar(&f.noVerify, "no-verify", false, "do not try the seeds on the original first, to compare it and to find plug-ins")
	f.conditions = addConditions(flags)
	f.outposts = outpostFlags(cmd)
	// These fail only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc("schedule", cobra.FixedCompletions(sched.Names(), cobra.ShellCompDirectiveNoFileComp))
	_ = cmd.RegisterFlagCompletionFunc("executor", cobra.FixedCompletions(executorChoices, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

// maxWorkers is the most cores that an affinity mask holds.
const maxWorkers = 1024

// parse checks what can be checked without the workspace.
func (f *fuzzFlags) parse() (err error) {
	c := &f.config
	c.MaxTime, c.CommandLine = time.Duration(f.seconds)*time.Second, os.Args
	switch {
	case !slices.Contains(executorChoices, f.executor):
		return fmt.Errorf("there is no executor %q; choose one of %s", f.executor, strings.Join(executorChoices, ", "))
	case c.Workers < 1 || c.Workers > maxWorkers:
		return fmt.Errorf("-j takes a number of cores; %d can be used here", runtime.NumCPU())
	case c.MaxLen < 1 || c.MaxLen > exec.MaxInput:
		return fmt.Errorf("-G takes a length from 1 to %d", exec.MaxInput)
	}
	if c.Schedule, err = sched.Parse(f.schedule); err != nil {
		return err
	}
	return workspace.CheckInstanceName(f.name)
}

// recall takes from a campaign's last session the options that were not typed.
func (f *fuzzFlags) recall(in workspace.Instance) {
	last, ok := in.Options()
	recalled := func(flag string) bool { return ok && !f.conditions.flags.Changed(flag) }
	if schedule, err := sched.Parse(last.Schedule); err == nil && recalled("schedule") {
		f.config.Schedule = schedule
	}
	if recalled("max-length") && last.MaxLength > 0 {
		f.config.MaxLen = min(last.MaxLength, exec.MaxInput)
	}
	if recalled("dict") {
		f.dicts = last.Dicts
	}
}

// load reads the dictionaries and lists the seeds.
func (f *fuzzFlags) load() error {
	for i, path := range f.dicts {
		tokens, err := dict.Load(path)
		if err == nil {
			f.dicts[i], err = filepath.Abs(path)
		}
		if err != nil {
			return err
		}
		f.config.Tokens = append(f.config.Tokens, tokens...)
	}
	for _, path := range f.seeds {
		if path == "-" { // AFL++'s way of saying resume
			continue
		}
		files, err := corpus.ListSeeds(path)
		if err != nil {
			return err
		}
		if len(files) == 0 {
			notef("%s holds no seeds", path)
		}
		f.config.Seeds = append(f.config.Seeds, files...)
	}
	return nil
}

func (f *fuzzFlags) fuzz(command []string) error {
	w, err := f.conditions.open(openWorkspace, *f.dir, command)
	if err != nil {
		return err
	}
	if len(command) > 0 || f.conditions.flags.Changed("executor") {
		w.Executor = strings.TrimPrefix(f.executor, "auto")
	}
	if len(command) == 0 {
		f.recall(w.Instance(f.name))
	}
	if w.Program.InputPath != "" && f.config.Workers > 1 {
		return usageError{errors.New("workers cannot share the one input file of -f; use -j 1, or @@ with -e")}
	}
	if err := f.load(); err != nil {
		return err
	}
	config := f.config
	config.Instance, config.Timeout = w.Instance(f.name), time.Duration(w.TimeoutMS)*time.Millisecond
	lock, err := config.Instance.Lock()
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	if (w.Entry != "" || w.Function != "") && (w.StartInput == nil || len(config.Seeds) > 0) {
		if w.StartInput, err = readSeed(cmp.Or(config.Seeds...)); err != nil {
			return err
		}
	}
	if err := prepareTarget(w); err != nil {
		return err
	}
	if err := surveyProgram(w, config.Seeds); err != nil {
		return err
	}
	if !f.noVerify {
		if err := verifyTarget(w, f.name, config.Seeds); err != nil {
			return err
		}
	}
	if w.Function == "" {
		if err := feed.Check(w.Config(), starter(w)); err != nil {
			return err
		}
	}
	options := workspace.Options{Schedule: config.Schedule.String(), MaxLength: config.MaxLen, Dicts: f.dicts}
	if err := errors.Join(w.Save(), config.Instance.SaveOptions(options)); err != nil {
		return err
	}
	use, err := w.UseTarget()
	if err != nil {
		return err
	}
	defer func() { _ = use.Close() }()
	config.Target = campaignTarget(w)
	return runCampaign(config, f.outposts)
}

// runCampaign fuzzes, and shows how it goes, until a limit or a signal ends it.
func runCampaign(config campaign.Config, o *outposts) error {
	// The heap is mostly the seeds' edges, which hold no pointers, so collecting often is cheap.
	debug.FreeOSMemory()
	debug.SetGCPercent(25)
	ctx, stop := untilInterrupted()
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends us at once

	display := ui.New(os.Stdout, func(message string) { notef("%s", message) })
	config.Notify = display.Notify
	c, stopSync, err := o.newCampaign(config)
	if err != nil {
		return err
	}
	defer stopSync()
	err = display.Show(c.Status, stop, func() error { return c.Run(ctx) })
	if s := c.Status(); s.Crashes > 0 && (err == nil || errors.Is(err, campaign.ErrCrashFound)) {
		notef("the crashes are in %s; `spotfuzz triage` explains them", config.Instance.Path(workspace.Crashes))
	}
	return err
}
