package shrink

import (
	"bytes"
	"regexp"
	"testing"

	"spotfuzz/internal/target/input"
)

func TestListDropsAndShrinksMessages(t *testing.T) {
	list := input.Form{List: true}
	text := func(in input.Input) (text string) {
		for _, part := range in.Parts {
			text += "|" + string(part.Data)
		}
		return text
	}
	bug := regexp.MustCompile(`\|OPEN[^|]*\|(.*\|)?DROP`)
	in := list.Of(bytes.Split([]byte("HELO|OPEN box|NOOP|READ 1|NOOP|DROP all|QUIT"), []byte("|"))...)
	small, err := Input(list, in, nil, func(in input.Input) (bool, error) { return bug.MatchString(text(in)), nil })
	if got := text(small); err != nil || got != "|OPEN|DROP" {
		t.Errorf("got %q, %v", got, err)
	}
}
