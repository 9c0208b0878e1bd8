package delivery

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"spotfuzz/exec"
	"spotfuzz/internal/target/input"
	"spotfuzz/internal/target/marks"
)

// varied has each word that --vary takes, and its kind of part, in the order that an input has them.
var varied = []struct {
	word string
	kind input.Kind
}{{"options", input.Option}, {"env", input.Variable}, {"faults", input.Fault}, {"threads", input.Order}}

// ParseVary turns the words of --vary into a Program's Vary, which has each once.
func ParseVary(words []string) (vary []string, err error) {
	for _, v := range varied {
		if slices.Contains(words, v.word) || slices.Contains(words, "all") {
			vary = append(vary, v.word)
		}
	}
	for _, word := range words {
		if word != "all" && !slices.Contains(vary, word) {
			return nil, fmt.Errorf("--vary takes all, or a list of options, env, faults and threads, not %q", word)
		}
	}
	return vary, nil
}

// VaryWord is the word of --vary that makes a kind of part input. It is empty for a kind that is no setting.
func VaryWord(kind input.Kind) string {
	for _, v := range varied {
		if v.kind == kind {
			return v.word
		}
	}
	return ""
}

// withSettings lets an input have the settings that are varied.
func withSettings(p exec.Program, d *Delivery) {
	for _, v := range varied {
		if slices.Contains(p.Vary, v.word) {
			d.Form.Extras = append(d.Form.Extras, v.kind)
		}
	}
}

// Options returns the words that an input adds to the command line. They go before the argument at OptionsAt.
func Options(in input.Input) (words []string) {
	for _, part := range in.Parts {
		if part.Kind == input.Option {
			for word := range strings.SplitSeq(part.Name, " ") {
				words = append(words, strings.Replace(word, "@@", string(upToNUL(part.Data)), 1))
			}
		}
	}
	return words
}

// OptionsAt is the first of a program's arguments that is an option or stands for the input, or else their end.
// So more options come after a subcommand, and before the operands, at which some parsers stop looking for them.
func OptionsAt(p exec.Program) int {
	for i := 1; i < len(p.Args); i++ {
		if strings.HasPrefix(p.Args[i], "-") || len(marks.Names(p.Args[i])) > 0 {
			return i
		}
	}
	return len(p.Args)
}

// Variables returns the KEY=VALUE settings that an input adds to the environment, or replaces there.
func Variables(in input.Input) (env []string) {
	for _, part := range in.Parts {
		if part.Kind == input.Variable {
			env = append(env, part.Name+"="+string(upToNUL(part.Data)))
		}
	}
	return env
}

func upToNUL(data []byte) []byte {
	data, _, _ = bytes.Cut(data, []byte{0})
	return data
}
