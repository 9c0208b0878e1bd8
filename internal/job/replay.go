package job

import (
	"fmt"
	"os"

	"spotfuzz/exec"
	"spotfuzz/internal/output/console"
	"spotfuzz/internal/prepare"
	"spotfuzz/internal/run/delivery"
	"spotfuzz/internal/triage"
)

// Replay runs the input in a file on the original, shows its output, and says how it ended.
func Replay(t *prepare.Target, path string) error {
	converted, err := t.Converter.One(path)
	if err != nil {
		return err
	}
	defer converted.Remove()
	input, err := triage.ReadFile(converted.Paths[0])
	if err != nil {
		return err
	}
	if err := t.Original.CheckLoads(); err != nil {
		return err
	}
	for _, line := range delivery.Describe(t.Delivery().Form, t.Delivery().Parse(input)) {
		t.Note("%s", line)
	}
	if t.Program.Library != "" {
		t.Note("calls: %s", delivery.Calls(t.Program, t.Delivery().Parse(input)).WithoutIdleTests())
	}
	config := t.Config()
	// A crash may come long after a time-out, even one that the user gave the campaign.
	if t.TimeoutMS == 0 || triage.LiesAmongCrashes(path) {
		config = triage.ForCrashes(config)
	}
	examiner, err := triage.Options{Unchecked: t.Unchecked}.New(config)
	if err != nil {
		return err
	}
	defer examiner.Close()
	found, err := examiner.Replay(input, console.Shown(os.Stdout), console.Shown(os.Stderr))
	switch {
	case err != nil:
		return err
	case found.Crash != nil && found.Crash.Breakout != nil:
		fmt.Fprint(os.Stderr, "spotfuzz: the input reached a marker, and the program was stopped\n", found.Crash.Text())
	case found.Crash != nil:
		fmt.Fprint(os.Stderr, "spotfuzz: the program crashed\n", found.Crash.Text())
	case found.Status == exec.TimedOut:
		t.Note("the program was stopped after %v; -t allows it more", config.Timeout)
	case t.Delivery().Serves && found.ExitCode == 0:
		t.Note("the conversation ended with no crash")
	default:
		t.Note("the program exited with status %d", found.ExitCode)
	}
	if found.Crash != nil || found.ExitCode != 0 { // the sandbox may be why
		_, err = t.Original.Watch(input)
	}
	return err
}
