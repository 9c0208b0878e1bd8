package shrink

import (
	"bytes"
	"regexp"
	"testing"

	"spotfuzz/internal/target/messages"
)

func TestListDropsAndShrinksMessages(t *testing.T) {
	text := func(input []byte) []byte { return bytes.Join(messages.Parse(nil, input), []byte("|")) }
	bug := regexp.MustCompile(`(^|\|)OPEN[^|]*\|(.*\|)?DROP`)
	input := messages.List(bytes.Split([]byte("HELO|OPEN box|NOOP|READ 1|NOOP|DROP all|QUIT"), []byte("|"))).Bytes()
	small, err := List(input, nil, func(input []byte) (bool, error) { return messages.Framed(input) && bug.Match(text(input)), nil })
	if got := string(text(small)); err != nil || got != "OPEN|DROP" {
		t.Errorf("got %q, %v", got, err)
	}
}
