package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"spotfuzz/internal/bench"
	"spotfuzz/internal/store/workspace"
)

// result is how one program ran under one spotfuzz.
type result struct {
	name    string
	missing bool   // the program or its seeds
	failure string // why there was no campaign
	stats   workspace.Stats
}

// try runs a new campaign in the workspace dir, and keeps what it printed in dir.log.
func try(fuzzer string, t *bench.Target, dir string, seconds int) result {
	r := result{name: t.Name}
	program, seeds := t.Command[0], filepath.Join(t.Dir, t.Seeds)
	if strings.Contains(program, "/") && !filepath.IsAbs(program) {
		program = filepath.Join(t.Dir, program)
	}
	program, noProgram := exec.LookPath(program) // some programs find their plug-ins by argv[0]
	if _, noSeeds := os.Stat(seeds); noProgram != nil || noSeeds != nil {
		r.missing = true
		return r
	}
	args := []string{"fuzz", "-o", dir, "-V", fmt.Sprint(seconds)}
	if t.Seeds != "" {
		args = append(args, "-i", seeds)
	}
	cmd := exec.Command(fuzzer, append(append(args, "--", program), t.Command[1:]...)...)
	cmd.Dir = dir + ".cwd"
	instance := (&workspace.Workspace{Dir: dir}).Instance("default")
	if err := errors.Join(os.RemoveAll(instance.Dir), os.MkdirAll(cmd.Dir, 0o755)); err != nil {
		r.failure = err.Error()
		return r
	}
	log, err := cmd.CombinedOutput()
	if err != nil {
		lines := strings.Split(strings.TrimSpace(string(log)), "\n")
		err = fmt.Errorf("%w: %s", err, lines[len(lines)-1])
	} else {
		r.stats, err = instance.Stats()
	}
	if err = errors.Join(err, os.WriteFile(dir+".log", log, 0o644)); err != nil {
		r.failure = err.Error()
	}
	return r
}

func (r result) speed() float64 { return r.stats.Number("execs_per_sec") }

// forked is a percentage.
func (r result) forked() float64 { return r.stats.Number("forked_share") }

// What a program must reach, in percent, to count as running well.
const maxForked, minStability = 5, 95

func (r result) runsWell() bool {
	return r.stats != nil && r.forked() < maxForked && r.stats.Number("stability") >= minStability
}
