package campaign

import (
	"bytes"
	"slices"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/mutate"
	"spotfuzz/internal/campaign/solve"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/messages"
)

// editor makes the built-in changes to an input: a mutate.Mutator to plain bytes,
// and a mutate.Lists where Target.Messages is set.
type editor interface {
	Focus(seed, parent []byte)
	Havoc(dst, src, other []byte) (out []byte, stacked int)
	Nudge(dst, src, other []byte) []byte
	Splice(dst, a, b []byte) (out []byte, ok bool)
	Step(w *mutate.Walk, dst, src []byte) (out []byte, op string, ok bool)
}

// blankSeed is the seed of a campaign that was given none, and its name.
func (c *Config) blankSeed() (data []byte, name string) {
	if c.Target.Messages {
		return messages.Blank.Append(nil, c.MaxLen), "hello"
	}
	return []byte(corpus.DefaultSeed), "space"
}

// framer is the last Fixer of a list of messages. It makes the lengths add up,
// whatever made the mutant, and within the longest input allowed.
type framer struct{ maxLen int }

func (f framer) Fix(mutant []byte) ([]byte, error) {
	if len(mutant) <= f.maxLen && messages.Framed(mutant) {
		return mutant, nil
	}
	return messages.Parse(nil, mutant).Append(nil, f.maxLen), nil
}

// flatTarget shows the solver a list as the bytes of its messages, end to end, so
// that an operand is found in any message, and may be replaced by a longer one.
type flatTarget struct {
	solve.Target
	list messages.List
	flat []byte
}

// flatten returns what to give the solver in place of a target and a list.
func flatten(target solve.Target, seed []byte) (solve.Target, []byte) {
	list := messages.Parse(nil, seed)
	flat := list.Flat()
	return flatTarget{target, list, flat}, flat
}

func (t flatTarget) frame(changed []byte) []byte {
	return t.list.Refit(nil, t.flat, changed).Append(nil, exec.MaxInput)
}

func (t flatTarget) Log(input []byte) ([]abi.Compare, []abi.CompareArgs, error) {
	return t.Target.Log(t.frame(input))
}

func (t flatTarget) Try(op string, inputs [][]byte) ([]exec.Result, error) {
	framed := make([][]byte, len(inputs))
	for i, input := range inputs {
		framed[i] = t.frame(input)
	}
	return t.Target.Try(op, framed)
}

// Replier is an executor that keeps the start of what the program sent in each Trace since it was last asked.
type Replier interface{ Replies() []byte }

// replyStage takes tokens from a new seed's replies, which name commands, files and
// session ids that the program will accept.
type replyStage struct {
	runner  *runner
	mutator *mutate.Mutator
}

func newReplyStage(w *worker) stage {
	if !w.config.Target.Messages {
		return nil
	}
	return &replyStage{w.runner, w.mutator}
}

func (s *replyStage) run(t *turn) error {
	replier, ok := s.runner.executor.(Replier)
	if !ok || t.earlierRuns > 0 {
		return nil
	}
	replier.Replies() // those of earlier traces
	if _, err := s.runner.trace(t.data); err != nil {
		return err
	}
	for _, word := range replyWords(replier.Replies(), t.data) {
		s.mutator.Learn(word)
	}
	return nil
}

// replyWords lists the words of replies, less those that only echo the input.
func replyWords(replies, input []byte) [][]byte {
	const shortest, longest = 3, 64
	words := bytes.FieldsFunc(replies, func(r rune) bool { return r <= ' ' || r > '~' || bytes.ContainsRune([]byte(`"'<>=,;:()[]{}`), r) })
	return slices.DeleteFunc(words, func(word []byte) bool {
		return len(word) < shortest || len(word) > longest || bytes.Contains(input, word)
	})
}
