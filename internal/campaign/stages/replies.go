package stages

import (
	"bytes"
	"slices"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/mutate"
	"spotfuzz/internal/campaign/trust"
	"spotfuzz/internal/target/abi"
)

// replyStage takes tokens from a new seed's replies, which name commands, files and
// session ids that the program will accept.
type replyStage struct {
	runner  *trust.Runner
	mutator *mutate.Mutator
	silent  int // seeds since the last reply
}

func (s *replyStage) run(t *turn) error {
	if t.EarlierRuns > 0 {
		return nil
	}
	// Most programs never reply, so they are asked ever less often.
	if s.silent++; s.silent&(s.silent-1) != 0 {
		return nil
	}
	_, response, err := s.runner.Run(t.in, exec.Replies)
	replies := bytes.Join(response.Transcript.RepliesBefore(len(t.in.Parts)), []byte("\n"))
	if len(replies) == 0 {
		return err
	}
	s.silent = 0
	for _, word := range replyWords(replies[:min(len(replies), abi.MaxReply)], t.in.Flat(nil)) {
		s.mutator.Learn(word)
	}
	return err
}

// replyWords lists the words of replies, less those that only echo the input.
func replyWords(replies, sent []byte) [][]byte {
	const shortest, longest = 3, 64
	words := bytes.FieldsFunc(replies, func(r rune) bool { return r <= ' ' || r > '~' || bytes.ContainsRune([]byte(`"'<>=,;:()[]{}`), r) })
	return slices.DeleteFunc(words, func(word []byte) bool {
		return len(word) < shortest || len(word) > longest || bytes.Contains(sent, word)
	})
}
