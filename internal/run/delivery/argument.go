package delivery

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"spotfuzz/exec"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
	"spotfuzz/internal/target/marks"
)

// Room is a place among the arguments of a process that was started before its input was known.
type Room struct {
	// Index is the argument, and Offset where in it the room starts.
	Index, Offset int
	Filling       func(input.Input) []byte
}

// maxAround is how much text may stand around the "@@" of an input argument.
const maxAround = 128<<10 - abi.MaxArgument - 1

// asArgument makes "@@" stand for the input's bytes, up to a NUL.
func asArgument(p exec.Program, d *Delivery) bool {
	if !p.InputArg {
		return false
	}
	d.Form.Kind, d.MaxSize, d.Early = input.Argument, abi.MaxArgument, true
	if d.Err = checkArgument(p); d.Err != nil {
		return true
	}
	index := 1 + slices.IndexFunc(p.Args[1:], func(arg string) bool { return slices.Contains(marks.Names(arg), marks.Main) })
	before, after, _ := strings.Cut(Places{Main: "\x00"}.fill(p.Args[index]), "\x00")
	d.Room = &Room{index, len(before), func(in input.Input) []byte { return slices.Concat(argument(in), []byte(after), []byte{0}) }}
	d.Word = func(in input.Input, path string, shared bool) string {
		if !shared {
			return string(argument(in))
		}
		room := abi.ArgumentMark + path + "\n" // a rewritten build finds this, and fills it from the file
		return room + strings.Repeat(string(rune(abi.ArgumentPad)), abi.MaxArgument-len(room))
	}
	d.Shell = func(file, _ string) Shell {
		// A command substitution drops the newlines at its end, so a dot is added and taken off.
		variable := fmt.Sprintf(`text="$(head -c %d %s | head -z -n 1 | tr -d '\0'; echo .)"`, abi.MaxArgument, file)
		return Shell{Variable: variable, Word: `"${text%.}"`, About: aboutCommand}
	}
	return true
}

func checkArgument(p exec.Program) error {
	args := p.Args[min(1, len(p.Args)):]
	switch {
	case p.InputPath != "" || p.InputExt != "":
		return errors.New("with --input-arg there is no input file, so leave out -f and -e")
	case slices.ContainsFunc(args, func(arg string) bool { return slices.Contains(marks.Names(arg), marks.Main) && len(namedIn(arg)) > 0 }):
		return errors.New("with --input-arg, the argument that holds @@ cannot also name a file")
	case len(marks.Names(args...))-len(namedIn(args...)) != 1 || marksStdin(p):
		return errors.New("--input-arg needs exactly one @@ in the command line, where the input goes")
	case slices.ContainsFunc(args, func(arg string) bool { return strings.Contains(arg, "@@") && len(arg)-len("@@") > maxAround }):
		return fmt.Errorf("with --input-arg, the argument that holds @@ can have at most %d other bytes", maxAround)
	}
	return nil
}

// argument is the part of an input that an argument can hold.
func argument(in input.Input) []byte {
	data := mainPart(in)
	return upToNUL(data[:min(len(data), abi.MaxArgument)])
}
