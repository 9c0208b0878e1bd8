package trust

import (
	"context"
	"regexp"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/campaign/shrink"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/target/input"
)

// keepCrash saves a crash without the options and variables that it does not need. Each of them gives it another
// path, and some would make the original wait. The shorter input may still be another bug, so the original sees both.
func (j *Judge) keepCrash(f finds.Finding) error {
	short := f
	_, err := shrink.DropCommands(f.Input, func(in input.Input) (bool, error) {
		r, _, err := j.Runner.Run(in, exec.Hits)
		same := r.Status == exec.Crashed && r.Signal == f.Signal && r.ExitCode == f.ExitCode
		if same {
			short.Input, short.Result = in, r
		}
		return same, err
	})
	if err == nil {
		err = j.Keep(short)
	}
	if err != nil || short.Input.Equal(f.Input) {
		return err
	}
	verdict, _ := j.confirmer.probe(context.Background(), f.Input)
	if !verdict.Crashed {
		j.faults.Dismiss(f)
		return nil
	}
	j.faults.Remember(&corpus.Record{Kind: corpus.Crash, Signal: int(f.Signal), Hits: f.Hits})
	return j.faults.SaveBug(f.Input, f.From, verdict)
}

var largeNumber = regexp.MustCompile(`-?[0-9]{2,}|-[0-9]`)

// keepHang saves a hang, unless the options or variables ask for it: by waiting, or by a number of rounds, seconds or bytes. So it
// must come of changed data, and stay when their numbers are small. Settings that hang on some data alone are found by trying that.
func (j *Judge) keepHang(f finds.Finding) error {
	if j.isIdlingLong(f) {
		return nil
	}
	if long, err := j.isOnlyLong(f.Input); long || err != nil {
		j.faults.AddSlow(f.Hits)
		return err
	}
	tamed, asked := f.Input, f.From.NewSettings
	for i, p := range f.Input.Parts[:f.Input.Commands()] {
		tamed = tamed.With(i, largeNumber.ReplaceAll(p.Data, []byte("1")))
	}
	if j.Program.Tame != nil {
		tamed = j.Program.Tame(tamed)
	}
	if !asked && !tamed.Equal(f.Input) {
		r, _, err := j.Runner.Run(tamed, 0)
		if asked = r.Status == exec.Exited; err != nil {
			return err
		}
	}
	if asked {
		j.faults.ExcuseHang(f.Hits)
		return nil
	}
	return j.faults.SaveHang(f)
}
