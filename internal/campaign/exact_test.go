package campaign

import (
	"bytes"
	"errors"
	"slices"
	"testing"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/target/input"
	"spotfuzz/sched"
)

// The only seed, whose mutants all take its path, has a score of 100 and a multiplier of 1.
// Under the default schedule, or some stage that it allows, each of these would be weighed otherwise.
func TestPublishedSchedulesGiveJustTheirOwnEnergy(t *testing.T) {
	const score100 = 256 // runs
	list, varied := input.Form{List: true}, input.Form{Kind: input.File, Extras: []input.Kind{input.Option}}
	help := varied.Of([]byte("data"))
	help.Parts = varied.Add(help.Parts, input.Part{Kind: input.Option, Data: []byte("--help")})
	for what, c := range map[string]struct {
		form input.Form
		seed input.Input
	}{
		"slow mutants":          {input.Form{}, input.Form{}.Of([]byte("data"))},
		"a prefix to skip":      {list, list.Of(slices.Collect(bytes.Lines([]byte("1\n2\n3\n4\n")))...)},
		"data that is not read": {varied, help},
	} {
		for _, name := range sched.Names() {
			if name == "random" || name == "slow" {
				continue
			}
			only(t, "learn", "deaf", "havoc") // a seed file has a prefix once it is learned
			r := newRig(t, func(data []byte, r *exec.Result) {
				if hit(r, 0); !bytes.Equal(data, c.seed.Flat(nil)) && hash(data)%4 == 0 {
					r.Duration = 10 * time.Millisecond
				}
			}).withSeeds(string(c.form.Bytes(c.seed)))
			r.Target.Form, r.MaxExecs = c.form, 25_000 // which outlasts the opening
			r.Schedule, _ = sched.Parse(name)
			r.before = func(request exec.Request, _ *program) error {
				if request.Leash > 0 && name != sched.Default {
					return errors.New(name + " cuts runs short")
				}
				return nil
			}
			r.mustRun()
			effort := corpus.LoadEffort(r.Instance)
			turns, runs := effort[0].Turns, int(effort[0].Runs)
			exact := runs >= (turns-1)*score100 && runs <= turns*score100
			if name == "fast" {
				exact = runs >= fastRuns(turns-1) && runs <= fastRuns(turns)
			}
			if exact == (name == sched.Default) {
				t.Errorf("%s, -p %s: %d runs in %d turns", what, name, runs, turns)
			}
		}
	}
}

// fastRuns is what AFLFast gives the only seed in its first turns, if all mutants take its path.
func fastRuns(turns int) (runs int) {
	for s := range turns {
		factor := min(float64(uint64(1)<<min(s, 62))/float64(1+runs), 32)
		runs += max(int(256*min(100*factor, 1600)/100), 16)
	}
	return runs
}
