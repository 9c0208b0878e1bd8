package panics

import (
	"bytes"
	"os"
	"regexp"

	"spotfuzz/exec"
	"spotfuzz/internal/binary/panicking"
)

var rustReport = regexp.MustCompile(`(?m)panicked at (?:'.*', )?(\S+\.rs):\d+:\d+`)

// Printed is for a run that could have no Watcher. It returns the panic that a Rust program has
// reported as it ended, or nil. The report must name a source file that is in the program, and not in the input.
func Printed(program string, input []byte, ended exec.Result, stderr []byte) *Panic {
	reports := rustReport.FindAllSubmatchIndex(stderr, -1)
	if reports == nil || ended.Status != exec.Crashed && ended.ExitCode != panicking.RustStatus {
		return nil
	}
	last := reports[len(reports)-1]
	file, source := stderr[last[2]:last[3]], stderr[last[2]:last[1]]
	code, _ := os.ReadFile(program) // it has just been run
	if !panicking.IsRust(code) || !bytes.Contains(code, file) || bytes.Contains(input, source) {
		return nil
	}
	p := &Panic{Source: string(source), Ending: EndsProcess, Name: "panic " + string(source), Named: true}
	var l log
	l.add(stderr)
	p.Message = l.message(p)
	return p
}
