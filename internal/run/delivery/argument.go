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
	d.Word = func(in input.Input, _ string) string { return text(mainPart(in), abi.MaxArgument) }
	for _, setting := range p.Env {
		if key, value, _ := strings.Cut(setting, "="); holdsMain(value) {
			d.variables = func(main []byte) []string {
				return []string{key + "=" + Places{Main: text(main, abi.MaxArgument)}.fill(value)}
			}
			if IsLoaders(key) {
				d.Err = fmt.Errorf("%s is read by the loader, and not by the program, so it cannot hold the input", key)
			}
		}
	}
	d.Shell = func(file, _ string) Shell {
		// A command substitution drops the newlines at its end, so a dot is added and taken off.
		variable := fmt.Sprintf(`text="$(head -c %d %s | head -z -n 1 | tr -d '\0'; echo .)"`, abi.MaxArgument, file)
		return Shell{Variable: variable, Word: `"${text%.}"`, About: aboutCommand}
	}
	return true
}

func holdsMain(word string) bool { return slices.Contains(marks.Names(word), marks.Main) }

func checkArgument(p exec.Program) error {
	words := Marked(p)
	switch {
	case p.InputPath != "" || p.InputExt != "":
		return errors.New("with --input-arg there is no input file, so leave out -f and -e")
	case slices.ContainsFunc(words, func(word string) bool { return holdsMain(word) && len(namedIn(word)) > 0 }):
		return errors.New("with --input-arg, the argument that holds @@ cannot also name a file")
	case len(marks.Names(words...))-len(namedIn(words...)) != 1 || marksStdin(p):
		return errors.New("--input-arg needs exactly one @@ in the command line or in a value of --env, where the input goes")
	case slices.ContainsFunc(words, func(word string) bool { return holdsMain(word) && len(word)-len(marks.Main) > maxAround }):
		return fmt.Errorf("with --input-arg, the argument that holds @@ can have at most %d other bytes", maxAround)
	}
	return nil
}
