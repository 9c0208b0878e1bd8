// Survey fuzzes each program of a suite for a short time, and tabulates how it
// ran: the executor, the share of forked runs, stability and speed.
//
//	survey [flags] SUITE SPOTFUZZ...
//
// With several spotfuzz binaries, each has its turn on a program before the next program.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"

	"spotfuzz/internal/bench"
)

type options struct {
	dir, only, against string
	seconds, jobs      int
}

func main() {
	var o options
	flag.StringVar(&o.dir, "o", "out", "the `folder` for workspaces and logs; rewritten programs there are used again")
	flag.StringVar(&o.only, "only", "", "run only these `names`, with commas between")
	flag.StringVar(&o.against, "against", "", "also give each speed as a share of that of the program with this `name`")
	flag.IntVar(&o.seconds, "V", 20, "`seconds` of each campaign")
	flag.IntVar(&o.jobs, "j", 1, "programs at a time")
	flag.Parse()
	if err := run(o, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "survey:", err)
		os.Exit(1)
	}
}

func run(o options, args []string) error {
	if len(args) < 2 || o.seconds < 1 || o.jobs < 1 {
		return errors.New("give a suite and at least one spotfuzz binary, and a -V and -j of 1 or more")
	}
	targets, err := bench.LoadSuite(args[0])
	if err != nil {
		return err
	}
	if targets, err = bench.Select(targets, strings.FieldsFunc(o.only, func(r rune) bool { return r == ',' })); err != nil {
		return err
	}
	if o.dir, err = filepath.Abs(o.dir); err != nil {
		return err
	}
	fuzzers := args[1:]
	for i := range fuzzers {
		if fuzzers[i], err = bench.FindBinary(fuzzers[i]); err != nil {
			return err
		}
	}
	results := make([][]result, len(targets))
	var group errgroup.Group
	group.SetLimit(o.jobs)
	for i, target := range targets {
		group.Go(func() error {
			for number, fuzzer := range fuzzers {
				dir := filepath.Join(o.dir, fmt.Sprint(number+1), filepath.Base(target.Name))
				results[i] = append(results[i], try(fuzzer, target, dir, o.seconds))
			}
			return nil
		})
	}
	return errors.Join(group.Wait(), tabulate(os.Stdout, results, o.against))
}
