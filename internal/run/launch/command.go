package launch

import (
	"slices"

	"spotfuzz/internal/run/delivery"
	"spotfuzz/internal/target/input"
)

func (l *Launcher) places(in input.Input) delivery.Places {
	return delivery.Places{Main: l.Delivery.Word(in, l.inputPath), Folder: l.scratch.dir}
}

// Arguments is the program's command line for an input.
func (l *Launcher) Arguments(in input.Input) []string {
	if at := l.places(in); l.args == nil || at.Main != l.word {
		l.args, l.word = at.Args(l.program), at.Main
	}
	return slices.Concat(l.args[:l.optionsAt], delivery.Options(in), l.args[l.optionsAt:])
}

// Environment is a process's for an input, given the one that it has when it is started as Options.Bare.
func (l *Launcher) Environment(bare []string, in input.Input) []string {
	return delivery.LastOfEach(slices.Concat(bare, l.Delivery.Environment(in)))
}

// AppendTexts appends arguments or variables as a process has them, each ending in a NUL.
func AppendTexts(dst []byte, texts []string) []byte {
	for _, text := range texts {
		dst = append(append(dst, text...), 0)
	}
	return dst
}
