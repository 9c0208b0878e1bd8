package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"spotfuzz/internal/base/usage"
	"spotfuzz/internal/bench"
	"spotfuzz/internal/output/console"
)

// benchFlags holds the flags that choose and adjust targets.
type benchFlags struct {
	single                   bench.Target
	only, builds, contenders []string
	oneSpace                 bool
}

func benchCommand() *cobra.Command {
	var f benchFlags
	opts := bench.Options{Note: console.Notef}
	cmd := &cobra.Command{
		Use:   "bench [flags] (SUITE | -- PROGRAM ARGS...)",
		Short: "Compare spotfuzz with AFL++ in repeated trials",
		Long: `Bench runs repeated, interleaved trials, each pinned to one core, and writes a table,
a page, JSON, CSV and Markdown. Run it again to go on after an interruption.

A contender is one of these words, and any flags for that fuzzer. The first
contender is compared with each of the others.

  spotfuzz             spotfuzz fuzz
  spotfuzz=PATH        the same, with another release
  afl-qemu             afl-fuzz -Q
  afl-qemu-tuned       afl-fuzz -Q -c 0, forking at main or where --entry says
  afl-qemu-qasan       the same, with QASan
  afl-qemu-persistent  afl-fuzz -Q, looping where --persistent says
  afl-LABEL            afl-fuzz on the build that --build gives that label
  aflnet               AFLNet on a server that speaks what --protocol says

AFL++ is looked for in AFL_PATH and on PATH, and AFLNet in AFLNET_PATH.`,
		Example: `  spotfuzz bench -i seeds -- ./parser @@
  spotfuzz bench -i seeds --build source=./parser-afl -- ./parser @@
  spotfuzz bench --function parse --build source=./harness --cmplog ./harness-cmplog -- ./libfoo.so
  spotfuzz bench -c spotfuzz -c 'spotfuzz -p afl' -n 10 -V 600 -- ./parser @@
  spotfuzz bench -j 4 --target readelf,nm samples/suite/suite.yaml`,
		Args: beforeDash(cobra.MaximumNArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if min(opts.Trials, opts.Seconds, opts.Jobs) < 1 || opts.Trials > maxTrials || opts.Seconds > maxTrialSeconds {
				return usage.Errorf("-n takes 1 to %d, -V 1 to %d, and -j 1 or more", maxTrials, maxTrialSeconds)
			}
			if !slices.Contains(bench.Measures, opts.Measure) {
				return usage.Errorf("--measure takes one of %s", strings.Join(bench.Measures, ", "))
			}
			if opts.Targets, err = f.targets(cmd, args); err != nil {
				return err
			}
			if opts.Contenders, err = parseContenders(cmd.Root(), f.contenders, opts.Targets); err != nil {
				return usage.Wrap(err)
			}
			if opts.Self, err = os.Executable(); err != nil {
				return err
			}
			opts.Version = cmd.Root().Version
			ctx, stop := console.UntilInterrupted()
			defer stop()
			results, err := bench.Run(ctx, opts)
			if results != nil {
				err = errors.Join(err, results.Print(os.Stdout))
				console.Notef("wrote %s, with .json, .csv and .md beside it", filepath.Join(opts.Dir, bench.PageFile))
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVarP(&opts.Dir, "output", "o", "spotfuzz-bench", "the `folder` for trials and results")
	flags.StringArrayVarP(&f.contenders, "contender", "c", nil, "run this `contender`; repeat for more (default: all that apply)")
	flags.IntVarP(&opts.Trials, "trials", "n", 5, "trials of each contender on each target")
	flags.IntVarP(&opts.Seconds, "time", "V", 60, "`seconds` of one trial")
	flags.IntVarP(&opts.Jobs, "jobs", "j", 1, "trials at a time, each on its own core")
	flags.StringVar(&opts.Measure, "measure", bench.MeasureAuto, "what counts edges: "+strings.Join(bench.Measures, ", "))
	flags.StringArrayVar(&f.builds, "build", nil, "an instrumented build for afl-fuzz, as `[TARGET:]LABEL=PATH`")
	flags.BoolVar(&f.oneSpace, "one-space", false, "start from a one-space seed, whatever seeds are named")
	flags.StringSliceVar(&f.only, "target", nil, "run only these `names` of the suite")
	flags.StringVarP(&f.single.Seeds, "input", "i", "", "the `folder` of seeds (default: generated files that the program accepts)")
	flags.StringVarP(&f.single.Dict, "dict", "x", "", "a dictionary `file` for every contender")
	flags.StringArrayVar(&f.single.Libs, "lib", nil, "cover this `library` too, as in rewrite")
	flags.StringVar(&f.single.Function, "function", "", "call this `function`, as in fuzz; the builds are then persistent harnesses")
	flags.StringVar(&f.single.CmpLog, "cmplog", "", "the CmpLog `build` that goes with the one labelled source")
	flags.StringVar(&f.single.Entry, "entry", "", "where tuned QEMU mode forks: a `function` or an address (default main)")
	flags.StringVar(&f.single.Persistent, "persistent", "", "where QEMU's persistent mode loops: a `function` or an address")
	flags.StringVar(&f.single.Port, "port", "", "the `socket` of a server or a client, as in fuzz")
	flags.StringVar(&f.single.Protocol, "protocol", "", "AFLNet's `name` for what a server speaks, such as FTP")
	return cmd
}

// Both are far beyond any real bench, and keep its arithmetic in range.
const maxTrials, maxTrialSeconds = 1000, 365 * 24 * 3600

func (f *benchFlags) targets(cmd *cobra.Command, args []string) (targets []*bench.Target, err error) {
	suite, command := splitAtDash(cmd, args)
	switch {
	case len(suite) == 0 && len(command) > 0:
		f.single.Name, f.single.Command = filepath.Base(command[0]), command
		f.single.Dir, err = os.Getwd()
		targets = []*bench.Target{&f.single}
	case len(suite) == 0 || len(command) > 0:
		err = usage.Errorf("give either a suite file or, after --, a command line")
	case slices.ContainsFunc([]string{"input", "dict", "lib", "function", "cmplog", "entry", "persistent", "port", "protocol"}, cmd.Flags().Changed):
		err = usage.Errorf("-i, -x, --lib, --function, --cmplog, --entry, --persistent, --port and --protocol go with a command line; a suite sets them for each target")
	default:
		targets, err = bench.LoadSuite(suite[0])
	}
	if err != nil {
		return nil, err
	}
	for _, build := range f.builds {
		if err := bench.AddBuild(targets, build); err != nil {
			return nil, usage.Wrap(err)
		}
	}
	if targets, err = bench.Select(targets, f.only); err != nil {
		return nil, usage.Wrap(err)
	}
	if f.oneSpace {
		for _, t := range targets {
			t.Seeds, t.OneSpace = "", true
		}
	}
	return targets, nil
}

// parseContenders also refuses flags that `spotfuzz fuzz` would, before any trial.
func parseContenders(root *cobra.Command, texts []string, targets []*bench.Target) ([]bench.Contender, error) {
	contenders, err := bench.ParseContenders(texts, targets)
	if err != nil {
		return nil, err
	}
	fuzz, _, err := root.Find([]string{"fuzz"})
	for _, c := range contenders {
		if err == nil && c.Kind == bench.Spotfuzz {
			if err := fuzz.ParseFlags(c.Flags); err != nil {
				return nil, fmt.Errorf("the contender %q: %w", c.Name, err)
			}
		}
	}
	return contenders, err
}
