package delivery

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"spotfuzz/exec"
	"spotfuzz/internal/target/abi"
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
	for _, setting := range (Places{}).Env(p) {
		key, _, _ := strings.Cut(setting, "=")
		d.placed = append(d.placed, key)
	}
	for _, v := range varied {
		if slices.Contains(p.Vary, v.word) {
			d.Form.Extras = append(d.Form.Extras, v.kind)
			d.Early = d.Early || v.kind == input.Option || v.kind == input.Variable
		}
	}
}

// Options returns the words that an input adds to the command line. They go before the argument at OptionsAt.
func Options(in input.Input) (words []string) {
	left := textRoom
	for _, part := range in.Parts {
		if part.Kind == input.Option {
			for word := range strings.SplitSeq(part.Name, " ") {
				word = strings.Replace(word, "@@", text(part.Data, left), 1)
				words, left = append(words, word), left-len(word)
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

// Variables returns the KEY=VALUE settings that an input's variable parts add to the environment, or replace there.
func Variables(in input.Input) (env []string) {
	left := textRoom
	for _, part := range in.Parts {
		if part.Kind == input.Variable && !IsLoaders(part.Name) && !strings.Contains(part.Name, "=") {
			value := text(part.Data, left)
			env, left = append(env, part.Name+"="+value), left-len(value)
		}
	}
	return LastOfEach(env)
}

// Environment is all that an input adds to the environment, or replaces there. It has each key once.
func (d Delivery) Environment(in input.Input) (env []string) {
	if d.variables != nil && len(in.Parts) > 0 {
		env = d.variables(mainPart(in))
	}
	added := Variables(in)
	if len(added) == 0 {
		return env
	}
	for _, setting := range added {
		if key, _, _ := strings.Cut(setting, "="); !slices.Contains(d.placed, key) {
			env = append(env, setting)
		}
	}
	return LastOfEach(env)
}

// LastOfEach leaves one KEY=VALUE setting for each key: the last, in the place of the first.
func LastOfEach(settings []string) (env []string) {
	at := map[string]int{}
	for _, setting := range settings {
		key, _, _ := strings.Cut(setting, "=")
		if i, ok := at[key]; ok {
			env[i] = setting
			continue
		}
		at[key] = len(env)
		env = append(env, setting)
	}
	return env
}

// IsLoaders reports whether a variable is read before the program runs: by its loader, by QEMU or by us. No input sets one.
func IsLoaders(key string) bool {
	return slices.ContainsFunc([]string{"LD_", "GLIBC_", "MALLOC_", "QEMU_", "__AFL_", abi.EnvPrefix}, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}

// textRoom bounds the bytes of an input's options, and those of its variables, so that they stay within the 2 MiB that Linux usually allows a command.
const textRoom = 512 << 10

// text is the part of some bytes that an argument or a variable can hold, in so much room.
func text(data []byte, room int) string {
	data, _, _ = bytes.Cut(data[:max(min(len(data), room, abi.MaxArgument), 0)], []byte{0})
	return string(data)
}
