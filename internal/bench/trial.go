package bench

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/triage"
)

// startAllowance is how far past its time a trial may run, for start-up and
// the calibration of its seeds, before it is taken to be stuck.
const startAllowance = 5 * time.Minute

// Trial is the outcome of one run of one contender on one target.
type Trial struct {
	Number  int       `json:"trial"`
	Core    int       `json:"core"`
	Started time.Time `json:"started"`
	// Seconds is the fuzzer's whole life by our clock, start-up included.
	Seconds float64 `json:"seconds"`
	Execs   uint64  `json:"execs"`
	Queue   int     `json:"queue"`
	// Bugs counts the distinct crashes, after triage.
	Bugs int `json:"bugs"`
	// FirstCrash is the time of the first crash that triage could repeat, or nil.
	FirstCrash *float64 `json:"first_crash_seconds"`
	// Edges has the edges reached by each of curveSteps+1 evenly spaced times.
	Edges []int `json:"edges_over_time,omitempty"`
}

func (t *Trial) rate() float64 { return float64(t.Execs) / t.Seconds }

// job is a trial to run.
type job struct {
	*cell
	number int // from 1
}

func (j job) dir() string { return filepath.Join(j.cell.dir, strconv.Itoa(j.number)) }

// The steps of a trial each leave a file, so that none is done twice.
const (
	fuzzedFile  = "fuzzed.json"
	triagedFile = "triaged.json"
)

func (j job) edgesFile() string {
	return folderName("edges", j.target.measure.key, j.target.fork) + ".json"
}

// load returns the trial if all its steps are done.
func (j job) load() *Trial {
	trial := new(Trial)
	if j.read(triagedFile, trial) && (j.target.measure.name == measureNone || j.read(j.edgesFile(), &trial.Edges)) {
		return trial
	}
	return nil
}

func (j job) read(file string, value any) bool {
	data, err := os.ReadFile(filepath.Join(j.dir(), file))
	return err == nil && json.Unmarshal(data, value) == nil
}

// once reads value from file, or else lets step fill it in and stores it there.
func (j job) once(file string, value any, step func() error) error {
	if j.read(file, value) {
		return nil
	}
	if err := step(); err != nil {
		return err
	}
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return writeFile(filepath.Join(j.dir(), file), data, 0o644)
}

// runTrial does what is left to do of a trial, on the calling thread's core.
func (b *bench) runTrial(ctx context.Context, j job, core int) (*Trial, error) {
	// AFL++ advises a RAM disk for the file that holds the current input.
	scratch, err := os.MkdirTemp("/dev/shm", "spotfuzz-bench-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)

	trial := &Trial{Number: j.number, Core: core}
	if err := j.once(fuzzedFile, trial, func() error { return b.fuzz(ctx, j, scratch, trial) }); err != nil {
		return nil, err
	}
	if err := j.once(triagedFile, trial, func() error { return b.triage(j, trial) }); err != nil {
		return nil, err
	}
	if j.target.measure.name == measureNone {
		return trial, nil
	}
	return trial, j.once(j.edgesFile(), &trial.Edges, func() (err error) {
		trial.Edges, err = b.coverage(ctx, j, scratch)
		return err
	})
}

func (b *bench) fuzz(ctx context.Context, j job, scratch string, trial *Trial) error {
	if err := os.RemoveAll(j.dir()); err != nil {
		return err
	}
	err := os.MkdirAll(j.dir(), 0o755)
	switch {
	case err != nil:
	case j.contender.Binary == "":
		err = os.CopyFS(j.dir(), os.DirFS(j.target.workspace))
	case len(j.target.Libs) > 0 || j.target.Function == "": // another release does its own rewriting, and a library's only in fuzz
		err = j.target.rewriteWith(j.contender.Binary, j.dir()).run(ctx, j.log())
	}
	if err != nil {
		return err
	}
	// The copy of the rewritten program is large, and is made again on demand.
	defer os.RemoveAll(targetIn(j.dir()))
	cmd := b.fuzzCommand(j.contender, j.target, j.dir())
	cmd.env = append(cmd.env, "AFL_TMPDIR="+scratch)
	limit := b.budget() + startAllowance
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("the fuzzer was still running after %v; see %s", limit, j.log()))
	defer cancel()
	trial.Started = time.Now()
	run := func() error { return cmd.run(ctx, j.log()) }
	if j.contender.Kind == aflnet {
		run = func() error { return b.runAFLNet(ctx, j, cmd) }
	}
	if err := run(); err != nil {
		return err
	}
	took := time.Since(trial.Started)
	if took < b.budget() {
		return fmt.Errorf("the fuzzer stopped after %.1f of %d seconds; see %s", took.Seconds(), b.Seconds, j.log())
	}
	stats, err := instanceIn(j.dir()).Stats()
	queue, queueErr := b.entries(j, workspace.Queue)
	trial.Seconds, trial.Execs, trial.Queue = took.Seconds(), uint64(stats.Number("execs_done")), len(queue)
	return errors.Join(err, queueErr)
}

func (j job) log() string { return filepath.Join(j.dir(), "log") }

// entries lists what a trial saved within its time.
func (b *bench) entries(j job, folder workspace.Folder) (inTime []workspace.Entry, err error) {
	all, err := instanceIn(j.dir()).Entries(folder)
	for _, e := range all {
		if e.Time <= b.budget() {
			inTime = append(inTime, e)
		}
	}
	return inTime, err
}

// triage runs every contender's crashes on the same unmodified program.
func (b *bench) triage(j job, trial *Trial) error {
	crashes, err := b.entries(j, workspace.Crashes)
	if err != nil || len(crashes) == 0 {
		return err
	}
	w, err := workspace.Open(j.target.workspace)
	if err != nil {
		return err
	}
	var files []string
	for _, crash := range crashes {
		files = append(files, crash.Path)
	}
	// If any contender checks memory, all bugs are named by their first bad access, so that the counts compare.
	config := w.Config()
	config.Program.HeapCheck = slices.ContainsFunc(b.Contenders, Contender.checksMemory)
	found, err := triage.Options{}.Files(config, files)
	if err != nil {
		return err
	}
	trial.Bugs = len(found.Bugs)
	if trial.Bugs > 0 {
		first := crashes[slices.Index(files, found.Bugs[0].Files[0])]
		trial.FirstCrash = new(first.Time.Seconds())
	}
	return nil
}
