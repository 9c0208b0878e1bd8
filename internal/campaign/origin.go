package campaign

import (
	"fmt"
	"strings"
	"time"
	"unicode"
)

// origin says where the inputs of a batch came from: a stage, a peer or a seed file.
type origin struct {
	op            string
	parent, other *seed
	stacked       []int // for each input, or nil
	peer          string
	orig          string
	label         string // a field for the name of a crash
}

// at narrows the origin to one input of its batch.
func (o origin) at(i int) origin {
	if o.stacked != nil {
		o.stacked = []int{o.stacked[i]}
	}
	return o
}

func (o origin) depth() int {
	if o.parent == nil {
		return 1
	}
	return o.parent.depth + 1
}

// describe returns the part of a file's name after its id, as AFL++ writes it.
func (o origin) describe(elapsed time.Duration, runs uint64) string {
	when := fmt.Sprintf("time:%d,execs:%d", elapsed.Milliseconds(), runs)
	if o.label != "" {
		when = o.label + "," + when
	}
	switch {
	case o.peer != "":
		return fmt.Sprintf("sync:%s,%s", nameField(o.peer), when)
	case o.parent == nil:
		return fmt.Sprintf("%s,orig:%s", when, nameField(o.orig))
	}
	name := fmt.Sprintf("src:%06d", o.parent.id)
	if o.other != nil {
		name += fmt.Sprintf("+%06d", o.other.id)
	}
	name += fmt.Sprintf(",%s,op:%s", when, o.op)
	if o.stacked != nil {
		name += fmt.Sprintf(",rep:%d", o.stacked[0])
	}
	return name
}

// name says to the user which input it is, or was made from.
func (o origin) name() string {
	if o.parent == nil {
		return fmt.Sprintf("the seed %q", nameField(o.orig))
	}
	return fmt.Sprintf("queue entry %06d", o.parent.id)
}

// nameField makes outside text fit in a file name, and safe in the scripts that will handle it.
func nameField(text string) string {
	const maxBytes = 150 // the other fields take up to 100 of a name's 255
	text = strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("._-", r) {
			return r
		}
		return '_'
	}, text)
	return strings.ToValidUTF8(text[:min(len(text), maxBytes)], "")
}
