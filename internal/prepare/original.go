package prepare

import (
	"time"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/prepare/libs"
	"spotfuzz/internal/run/delivery"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/triage"
)

// Original watches the unmodified program. Where ptrace is forbidden it learns nothing, and fuzzing still works.
type Original struct {
	w    *workspace.Workspace
	user *User
}

// CheckLoads fails if the program's loader cannot start it. The loader's exit status
// would otherwise pass for the program's answer to an input.
func (o Original) CheckLoads() error {
	_, err := libs.Find(o.w.Program, libs.Options{})
	return err
}

// Watch runs one input, and tells the user what the sandbox refused.
func (o Original) Watch(input []byte) (triage.Survey, error) {
	examiner, err := triage.New(o.w.Config())
	if err != nil {
		return triage.Survey{}, err
	}
	defer examiner.Close()
	s, err := examiner.Survey(input)
	if s.Hint != "" {
		o.user.Note("%s", s.Hint)
	}
	return s, err
}

// codeRead returns the first of the places whose code the program reads as data on the seed at path, or "".
func (o Original) codeRead(path string, places ...string) string {
	if len(places) == 0 {
		return ""
	}
	input, err := readSeed(path)
	if err != nil {
		return "" // the user has deleted it
	}
	examiner, err := triage.New(o.w.Config())
	if err != nil {
		return ""
	}
	defer examiner.Close()
	for _, place := range places {
		if reads, err := examiner.ReadsCode(input, place); err == nil && reads {
			return place
		}
	}
	return ""
}

// expectFaults stores in the settings the faults that the program makes by design, as the user's seeds show them.
func (o Original) expectFaults(seeds []string) {
	const slowStart = 3 * time.Second
	config := o.w.Config()
	config.Timeout = max(config.Timeout, slowStart)
	config.Program.HeapCheck = false
	o.w.Expected = nil
	examiner, err := triage.Options{Unchecked: true}.New(config)
	if err != nil {
		return // whatever starts the program next will say why
	}
	defer examiner.Close()
	// A seed that we have made up says nothing of the program's design.
	d := delivery.For(config.Program)
	o.w.Expected, _ = examiner.Expect(func(yield func([]byte) bool) {
		for _, path := range seeds {
			if seed, err := readSeed(path); err == nil && !isMadeUp(d, seed) && !yield(seed) {
				return
			}
		}
	})
}

func (o Original) tellExpected() {
	for _, f := range o.w.Expected {
		if f.Handled {
			o.user.Note("the program catches %s by design, so a fault that its handler at %s jumps out of is no crash", unix.SignalName(f.Signal), f.Place)
		} else {
			o.user.Note("a child dies of %s at %s whatever the input, and its parent goes on, so that is no crash", unix.SignalName(f.Signal), f.Place)
		}
	}
}
