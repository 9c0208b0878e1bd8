package forkserver

import (
	"bytes"

	"spotfuzz/exec"
	"spotfuzz/internal/target/abi"
)

// takeSinks ends the listing of them, and takes the markers away.
func (a *agent) takeSinks() (used exec.Used) {
	listed := &a.shared.Sinks
	listed.Wanted, used.Touched = 0, listed.Touched
	for record := range bytes.SplitSeq(listed.Text[:min(listed.Size, uint64(len(listed.Text)))], []byte{0}) { // the program can spoil them
		if len(record) == 0 {
			continue
		}
		switch kind, text, last := abi.SinkKind(record[0]), string(record[1:]), len(used.Commands)-1; {
		case kind == abi.SinkPath:
			used.Paths = append(used.Paths, text)
		case kind != abi.SinkArgument:
			used.Commands = append(used.Commands, exec.Command{Path: text, IsScript: kind == abi.SinkScript})
		case last >= 0:
			used.Commands[last].Args = append(used.Commands[last].Args, text)
		}
	}
	return used
}
