package bench

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/run/executors"
	"spotfuzz/internal/store/workspace"
)

// The ways to count the edges of a queue.
const (
	MeasureAuto   = "auto"
	measureQemu   = "qemu"
	measureSource = "source" // also the label of the build that it runs
	measureOwn    = "spotfuzz"
	measureNone   = "none"
)

// Measures lists the values of Options.Measure.
var Measures = []string{MeasureAuto, measureQemu, measureSource, measureOwn, measureNone}

// curveSteps is how finely a trial's time is divided for its curve of edges.
const curveSteps = 120

// measure is how the edges of all queues of one target are counted.
type measure struct {
	name  string
	about string
	key   string // changes if the counts might
}

// chooseMeasure prefers the measures that are not our own.
func (b *bench) chooseMeasure(t *Target) error {
	noSource := b.peers.missing(aflShowmap)
	if t.Builds[measureSource] == "" {
		noSource = "it has no source build; add one with --build source=PATH"
	}
	noQemu := b.peers.missing(aflShowmap, aflQemu)
	if t.Function != "" {
		noQemu = "afl-showmap -Q cannot call one function"
	}
	if t.delivery.Serves {
		noQemu = "afl-showmap cannot run a server or a client"
		noSource = noQemu
	}
	if t.hasOwnMarks() || t.hasParts {
		noQemu = "afl-showmap cannot give a program an input of several parts"
		noSource = noQemu
	}
	for _, m := range []struct {
		name, about, missing string
		files                []string
	}{
		{measureQemu, "afl-showmap -Q", noQemu, []string{b.peers[aflQemu]}},
		{measureSource, "afl-showmap on the source build", noSource, []string{t.Builds[measureSource]}},
		{measureOwn, "spotfuzz's own probes", "", []string{b.Self}},
	} {
		if m.name == b.Measure && m.missing != "" {
			return fmt.Errorf("cannot measure %s by %s: %s", t.Name, m.name, m.missing)
		}
		if m.name == b.Measure || b.Measure == MeasureAuto && m.missing == "" {
			key, err := digestOf(m.files...)
			t.measure = measure{m.name, m.about, key}
			return err
		}
	}
	t.measure = measure{name: measureNone}
	return nil
}

// firstSeen holds the time at which each edge was first reached.
type firstSeen map[uint32]time.Duration

func (f firstSeen) add(edge uint32, at time.Duration) {
	if before, seen := f[edge]; !seen || at < before {
		f[edge] = at
	}
}

// curve counts the edges reached by each step of the budget.
func (f firstSeen) curve(budget time.Duration) []int {
	counts := make([]int, curveSteps+1)
	for _, at := range f {
		counts[(at*curveSteps+budget-1)/budget]++
	}
	for i := range curveSteps {
		counts[i+1] += counts[i]
	}
	return counts
}

// coverage replays a trial's queue under its target's measure.
func (b *bench) coverage(ctx context.Context, j job, scratch string) ([]int, error) {
	queue, err := b.entries(j, workspace.Queue)
	if err != nil {
		return nil, err
	}
	for i := range queue {
		if queue[i].Orig != "" {
			queue[i].Time = 0
		}
	}
	seen := firstSeen{}
	if j.target.measure.name == measureOwn {
		err = replayOwn(ctx, j.target, queue, seen)
	} else {
		err = b.replayShowmap(ctx, j, scratch, queue, seen)
	}
	if err == nil && len(seen) == 0 {
		err = fmt.Errorf("%s saw no edge at all; see %s, or choose another --measure", j.target.measure.about, j.log())
	}
	return seen.curve(b.budget()), err
}

// ownMeasure names the executor that counts edges: one with a process for each run, unless the program needs a fallback.
func ownMeasure(w *workspace.Workspace) string {
	return cmp.Or(w.Fallback, executors.First(func(can exec.Abilities) bool { return !can.Snapshots }))
}

func replayOwn(ctx context.Context, t *Target, queue []workspace.Entry, seen firstSeen) error {
	w, err := workspace.Open(t.workspace)
	if err != nil {
		return err
	}
	executor, err := executors.Start(ownMeasure(w), w.Config())
	if err != nil {
		return err
	}
	defer executor.Close()
	codeEdges := executor.Info().Edges - t.delivery.Counters // the rest count kinds of reply, which peers do not see
	for _, entry := range queue {
		stored, err := os.ReadFile(entry.Path)
		if err != nil {
			return err
		}
		response, err := executor.Run(exec.Trace(t.delivery.Parse(stored)))
		if err != nil {
			return err
		}
		for _, hit := range response.Last().Hits {
			if int(hit.Edge) < codeEdges {
				seen.add(hit.Edge, entry.Time)
			}
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return nil
}

// replayShowmap runs the whole queue through one fork server.
func (b *bench) replayShowmap(ctx context.Context, j job, scratch string, queue []workspace.Entry, seen firstSeen) error {
	maps := filepath.Join(j.dir(), "maps")
	defer os.RemoveAll(maps)
	t := j.target
	if w, err := workspace.Open(j.dir()); err == nil && w.Format == workspace.PartsVersion {
		return fmt.Errorf("the inputs of %s have gained files that afl-showmap cannot give it; add --measure %s", t.Name, measureOwn)
	}
	cmd := command{dir: t.Dir, args: []string{b.peers[aflShowmap], "-q", "-e", "-t", "1000",
		"-i", instanceIn(j.dir()).Path(workspace.Queue), "-o", maps, "-H", filepath.Join(scratch, "replayed")}}
	if t.measure.name == measureQemu {
		cmd.args = slices.Concat(cmd.args, []string{"-Q"}, t.commandWith(t.program))
		cmd.env = append(b.peers.qemuEnv(t), entryEnv(t)...)
	} else {
		cmd.args = append(cmd.args, t.commandWith(t.Builds[measureSource])...)
	}
	if err := cmd.run(ctx, j.log()); err != nil {
		return err
	}
	for _, entry := range queue {
		text, err := os.ReadFile(filepath.Join(maps, entry.Name))
		if err != nil && !os.IsNotExist(err) { // afl-showmap passes over empty inputs
			return err
		}
		for line := range bytes.Lines(text) {
			id, _, _ := bytes.Cut(line, []byte(":"))
			edge, err := strconv.ParseUint(string(id), 10, 32)
			if err != nil {
				return fmt.Errorf("afl-showmap wrote %q, which is not EDGE:COUNT", line)
			}
			seen.add(uint32(edge), entry.Time)
		}
	}
	return nil
}
