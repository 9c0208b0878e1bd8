package settings

import (
	"regexp"
	"strings"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
)

// nonsense is a word that no program knows, as an option or as a value.
const nonsense = "zqxj"

// LongestWord is the most of a string that the comparison build logs.
const LongestWord = abi.CompareBytes

var (
	optionWord = regexp.MustCompile(`^[-+]{0,2}\w[\w.+:-]*=?$`)
	keyword    = regexp.MustCompile(`^[!-$&-~]+$`) // with no space or %, which messages have
)

// comparedWith yields the strings that were passed to a function together with the end of an argument, each
// with the start of the argument before it. So "verbose" and the end of "--zqxj" give "--verbose".
func comparedWith(argument string, calls []abi.CompareArgs) func(yield func(string) bool) {
	return func(yield func(string) bool) {
		for i := range calls {
			sides := [2]string{unix.ByteSliceToString(calls[i].A[:]), unix.ByteSliceToString(calls[i].B[:])}
			for side, ours := range sides {
				start, isOurs := strings.CutSuffix(argument, ours)
				other := sides[1-side]
				if isOurs && len(ours) >= len(nonsense) && keyword.MatchString(other) && !strings.Contains(other, nonsense) && !yield(start+other) {
					return
				}
			}
		}
	}
}

// guessCompared learns the options of a program that parses its arguments by hand.
func (s *Survey) guessCompared(gs *guesses) error {
	for _, dashes := range []string{"--", "-", "+", ""} {
		argument := dashes + nonsense
		calls, err := s.lab.Calls(s.with(input.Part{Kind: input.Option, Name: argument}))
		if err != nil {
			return err
		}
		for word := range comparedWith(argument, calls) {
			if !optionWord.MatchString(word) {
				continue
			}
			name, takesValue := strings.CutSuffix(word, "=")
			if g := gs.add(name, word[0] == '-'); takesValue {
				g.forms = appendNew(g.forms, word+valueMark)
			}
		}
	}
	return nil
}

// comparedValues lists the keywords that the program looks for in a knob's value.
func (s *Survey) comparedValues(k *Knob) (values []string, err error) {
	calls, err := s.lab.Calls(s.with(k.part(nonsense)))
	for word := range comparedWith(nonsense, calls) {
		values = appendNew(values, word)
	}
	return values[:min(len(values), maxValues)], err
}
