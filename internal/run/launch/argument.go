package launch

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"spotfuzz/exec"
	"spotfuzz/internal/target/abi"
)

// maxAround is how much text may stand around the "@@" of an input argument.
const maxAround = 128<<10 - abi.MaxArgument - 1

// CheckArgument fails if p's input is an argument and its command line has no one place for it.
func CheckArgument(p exec.Program) error {
	if !p.InputArg {
		return nil
	}
	index, _ := ArgumentPlace(p)
	switch {
	case p.InputPath != "" || p.InputExt != "":
		return errors.New("with --input-arg there is no input file, so leave out -f and -e")
	case index == 0 || strings.Count(strings.Join(p.Args[1:], " "), "@@") != 1:
		return errors.New("--input-arg needs exactly one @@ in the command line, where the input goes")
	case len(p.Args[index])-len("@@") > maxAround:
		return fmt.Errorf("with --input-arg, the argument that holds @@ can have at most %d other bytes", maxAround)
	}
	return nil
}

// ArgumentPlace returns the argument that holds "@@", and where in it that starts. Both are 0 if none does.
func ArgumentPlace(p exec.Program) (index, offset int) {
	for i := 1; i < len(p.Args); i++ {
		if at := strings.Index(p.Args[i], "@@"); at >= 0 {
			return i, at
		}
	}
	return 0, 0
}

// AsArgument is the part of an input that an argument can hold.
func AsArgument(input []byte) []byte {
	input, _, _ = bytes.Cut(input[:min(len(input), abi.MaxArgument)], []byte{0})
	return input
}

// Filling is what a run must write at the ArgumentPlace of a process that was started with Room.
func Filling(p exec.Program, input []byte) []byte {
	index, offset := ArgumentPlace(p)
	return slices.Concat(AsArgument(input), []byte(p.Args[index][offset+len("@@"):]), []byte{0})
}

// replacement is what "@@" stands for in a new process.
func (l *Launcher) replacement(o Options) (string, error) {
	switch {
	case !l.program.InputArg:
		return l.inputPath, nil
	case o.Room || o.File != "": // a rewritten build fills the room itself
		room := abi.ArgumentMark + l.inputPath + "\n"
		return room + strings.Repeat(string(rune(abi.ArgumentPad)), abi.MaxArgument-len(room)), nil
	}
	input, err := io.ReadAll(io.NewSectionReader(l.input, 0, abi.MaxArgument))
	return string(AsArgument(input)), err
}
