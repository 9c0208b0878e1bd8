// Package bench compares fuzzers in repeated, interleaved, pinned trials.
package bench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"spotfuzz/internal/base/parallel"

	"golang.org/x/sys/unix"
)

// Options describes a bench.
type Options struct {
	// Dir holds the trials and the results.
	Dir        string
	Targets    []*Target
	Contenders []Contender // the others are compared with the first
	Trials     int
	Seconds    int // of one trial
	Jobs       int // trials at a time, each on its own core
	Measure    string
	// Self is the path of the spotfuzz executable, and Version its version.
	Self, Version string
	// Note tells the user how far the bench has come.
	Note func(format string, args ...any)
}

type bench struct {
	Options
	peers peers
	cores []int
}

func (b *bench) budget() time.Duration { return time.Duration(b.Seconds) * time.Second }

// cell is one contender on one target.
type cell struct {
	target    *Target
	contender Contender
	dir       string
	missing   string // why it cannot run
	failure   error  // what stopped its trials
	trials    []*Trial
}

// Run runs the trials that Dir does not hold yet, and writes the results there.
// If trials failed or ctx ended, it returns both the results so far and an error.
func Run(ctx context.Context, opts Options) (*Results, error) {
	b := &bench{Options: opts, peers: findPeers()}
	if err := b.check(); err != nil {
		return nil, err
	}
	lock, err := b.lock()
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	var cells, runnable []*cell
	for _, t := range b.Targets {
		b.Note("preparing %s", t.Name)
		if err := b.prepare(ctx, t); err != nil {
			return nil, err
		}
		if err := b.chooseMeasure(t); err != nil { // preparing may have shown a server
			return nil, err
		}
		for _, contender := range b.Contenders {
			if contender.program(t) == "" {
				continue
			}
			c, err := b.newCell(t, contender)
			if err != nil {
				return nil, err
			}
			if cells = append(cells, c); c.missing == "" {
				runnable = append(runnable, c)
			}
		}
	}
	b.runTrials(ctx, runnable)
	results, err := b.results(cells)
	if err != nil {
		return nil, err
	}
	if err := results.write(b.Dir); err != nil {
		return nil, err
	}
	if ctx.Err() != nil {
		return results, errors.New("interrupted; the same command goes on from the trials that have finished")
	}
	if slices.ContainsFunc(cells, func(c *cell) bool { return c.failure != nil }) {
		return results, errors.New("some trials failed, as the table's notes say; the same command tries those again")
	}
	return results, nil
}

// check refuses all that can be refused before anything runs or is written.
func (b *bench) check() error {
	allowed := parallel.AllowedCores()
	if b.Jobs > len(allowed) {
		return fmt.Errorf("-j %d needs as many cores, and this process may use %d", b.Jobs, len(allowed))
	}
	b.cores = allowed[len(allowed)-b.Jobs:] // the first cores serve the most interrupts
	for _, t := range b.Targets {
		if err := t.check(); err != nil {
			return err
		}
		if err := b.chooseMeasure(t); err != nil {
			return err
		}
	}
	for _, c := range b.Contenders {
		if missing := b.peers.missing(c.needs()...); missing != "" {
			b.Note("%s is left out: %s", c.Name, missing)
		}
	}
	return nil
}

func (b *bench) lock() (dir *os.File, err error) {
	if b.Dir, err = filepath.Abs(b.Dir); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(b.Dir, 0o755); err != nil {
		return nil, err
	}
	if dir, err = os.Open(b.Dir); err != nil {
		return nil, err
	}
	if err := unix.Flock(int(dir.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		return nil, errors.Join(fmt.Errorf("a bench is already running in %s (%w); name another folder with -o", b.Dir, err), dir.Close())
	}
	return dir, nil
}

func (b *bench) newCell(t *Target, contender Contender) (*cell, error) {
	c := &cell{target: t, contender: contender, missing: b.peers.missing(contender.needs()...)}
	if c.missing != "" {
		return c, nil
	}
	cmd := b.fuzzCommand(contender, t, "")
	files := []string{cmd.args[0], contender.program(t)}
	if contender.underQemu() {
		files = append(files, b.peers[aflQemu])
	}
	tools, err := digestOf(files...)
	c.dir = filepath.Join(b.Dir, "trials", filepath.Base(filepath.Dir(t.workspace)),
		folderName(contender.Name, resultsVersion, cmd.String(), t.digest, tools))
	return c, err
}
