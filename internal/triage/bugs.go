package triage

import (
	"path/filepath"
	"slices"

	"spotfuzz/exec"
)

// Bug is a group of crashes, described by its smallest input.
type Bug struct {
	*Crash
	// Reproduces is set if that input gave this bug on each of several runs.
	Reproduces bool     `json:"reproduces"`
	Input      string   `json:"input"`
	InputSize  int      `json:"input_size"`
	Files      []string `json:"files"`
	// Invocation has no option or variable that the bug does without.
	Invocation
	// GDB is a command that shows the crash in gdb.
	GDB string `json:"gdb"`
	// Send is a command that gives the messages to a running server or client.
	Send string `json:"send,omitempty"`
	// Heading is the crash's Title.
	Heading string `json:"title"`
	// Exported is the folder that was written for it.
	Exported string `json:"exported,omitempty"`
}

// Report is the triage of a set of crash files.
type Report struct {
	Bugs []Bug `json:"bugs"`
	// Ignored has the bugs that Options.Ignore names.
	Ignored []Bug `json:"ignored"`
	// NotReproduced lists the files that did not crash the original program.
	NotReproduced []string `json:"not_reproduced"`
	// Costs and Hangs are a workspace's. Files leaves them empty.
	Costs []Cost `json:"costs"`
	Hangs []Hang `json:"hangs"`
}

// repeats is how many more runs a file gets: one that did not crash, to do so,
// and a bug's smallest, to show that it always does.
const repeats = 2

// Files groups crash files into bugs, in the order of their first files.
func (o Options) Files(config exec.Config, files []string) (*Report, error) {
	if err := checkSizes(files...); err != nil {
		return nil, err
	}
	x, err := o.New(ForCrashes(config))
	if err != nil {
		return nil, err
	}
	defer x.Close()
	report := &Report{Bugs: []Bug{}, Ignored: []Bug{}, NotReproduced: []string{}, Costs: []Cost{}, Hangs: []Hang{}}
	index, plainIDs := map[string]int{}, map[string]string{}
	// Completing a bug takes about as long as this many files.
	const perBug = 4
	advance := func(done int) {
		if o.Progress != nil {
			o.Progress(done, len(files)+perBug*len(report.Bugs))
		}
	}
	for i, file := range files {
		advance(i)
		input, err := ReadFile(file)
		if err != nil {
			return nil, err
		}
		var found Finding
		for try := 0; try <= repeats && found.Crash == nil && found.Status != exec.TimedOut; try++ {
			if found, err = x.climb(trial{input: input, quick: true}); err != nil {
				return nil, err
			}
		}
		if report.add(index, file, len(input), found.Crash); found.Crash != nil && found.Crash.plainID != "" {
			plainIDs[found.Crash.ID] = found.Crash.plainID
		}
	}
	report.Bugs = o.rejoin(report.Bugs, plainIDs)
	for i := range report.Bugs {
		advance(len(files) + perBug*i)
		stepOff := x.standOn(rungNamed(report.Bugs[i].Rung))
		err := x.complete(&report.Bugs[i], o.Shrink)
		if err == nil && o.Export != "" {
			err = x.export(&report.Bugs[i], o.folderFor(report.Bugs[i]), o.Shrink)
		}
		if stepOff(); err != nil {
			return nil, err
		}
	}
	for _, bug := range report.Bugs {
		if o.ignores(bug) {
			report.Ignored = append(report.Ignored, bug)
		}
	}
	report.Bugs = slices.DeleteFunc(report.Bugs, o.ignores)
	return report, nil
}

// rejoin undoes a split by shareName. A crash keeps its plain id if its run has misused the heap
// elsewhere before, and its files then go to the bug of the same fault that has the heap error's id.
func (o Options) rejoin(bugs []Bug, plainIDs map[string]string) []Bug {
	for i := len(bugs) - 1; i >= 0; i-- {
		plain := bugs[i]
		into := slices.IndexFunc(bugs, func(b Bug) bool { return plainIDs[b.ID] == plain.ID && o.ignores(b) == o.ignores(plain) })
		if into >= 0 && into != i {
			bugs[into].Files = append(bugs[into].Files, plain.Files...)
			bugs = slices.Delete(bugs, i, i+1)
		}
	}
	return bugs
}

func (o Options) ignores(bug Bug) bool { return slices.Contains(o.Ignore, bug.ID) }

// folderFor is where a bug's own folder goes.
func (o Options) folderFor(bug Bug) string {
	if o.ignores(bug) {
		return filepath.Join(o.Export, "ignored")
	}
	return o.Export
}

// Rename changes the name of every file in the report.
func (r *Report) Rename(name func(string) string) {
	all := [][]string{r.NotReproduced}
	for _, bugs := range [][]Bug{r.Bugs, r.Ignored} {
		for i := range bugs {
			bugs[i].Input, all = name(bugs[i].Input), append(all, bugs[i].Files)
		}
	}
	for _, files := range all {
		for i := range files {
			files[i] = name(files[i])
		}
	}
}

func (r *Report) add(index map[string]int, file string, size int, crash *Crash) {
	if crash == nil {
		r.NotReproduced = append(r.NotReproduced, file)
		return
	}
	i, known := index[crash.ID]
	if !known {
		i, index[crash.ID] = len(r.Bugs), len(r.Bugs)
		r.Bugs = append(r.Bugs, Bug{})
	}
	bug := &r.Bugs[i]
	bug.Files = append(bug.Files, file)
	if !known || size < bug.InputSize {
		bug.Crash, bug.Input, bug.InputSize = crash, file, size
	}
}

func (x *Examiner) complete(bug *Bug, shrink Shrinker) error {
	input, err := ReadFile(bug.Input)
	if err != nil {
		return err
	}
	bug.Reproduces = true
	for i := range repeats {
		found, err := x.tryRung(x.rung, trial{input: input, quick: i > 0})
		if err != nil {
			return err
		}
		same := found.Crash != nil && found.Crash.ID == bug.ID
		if bug.Reproduces = bug.Reproduces && same; same && bug.checked && i == 0 {
			bug.Crash = found.Crash // it has the block's stacks
		}
	}
	input, file, err := x.shortenCommand(bug, input, shrink)
	if err != nil {
		return err
	}
	bug.Heading, bug.Invocation = bug.Title(), x.invocation(input)
	if bug.Send, err = x.saveHelper(bug.ID, input); err != nil {
		return err
	}
	bug.GDB, err = x.GDB(bug.Crash, file)
	return err
}
