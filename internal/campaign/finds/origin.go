package finds

import (
	"fmt"
	"strings"
	"time"
	"unicode"

	"spotfuzz/exec"
	"spotfuzz/internal/target/input"
)

// Finding is a run that deserves a closer look. Its Hits are its own.
type Finding struct {
	Input input.Input
	From  Origin
	exec.Result
}

// SpliceName is the Op of havoc on two seeds joined.
const SpliceName = "splice"

// Origin says where the inputs of a batch came from: a stage, a peer or a seed file.
type Origin struct {
	Op            string
	Parent, Other *Seed
	Stacked       []int   // for each input, or nil
	Parents       []*Seed // likewise, in place of Parent
	Peer          string
	Orig          string
	Label         string // a field for the name of a crash
	// NewSettings is set if the inputs have their parent's data, with other options or variables.
	NewSettings bool
	// NeedsEdge is set if other hit counts are no reason to queue the inputs, as when a second client doubles them all.
	NeedsEdge bool
	// CutAt is as in exec.Request. The inputs are cut in place.
	CutAt int
	// IsUrgent gives a find its first turn before the default schedule's next.
	IsUrgent bool
}

// At narrows the origin to one input of its batch.
func (o Origin) At(i int) Origin {
	if o.Stacked != nil {
		o.Stacked = []int{o.Stacked[i]}
	}
	if o.Parents != nil {
		o.Parent, o.Parents = o.Parents[i], nil
	}
	return o
}

func (o Origin) depth() int {
	if o.Parent == nil {
		return 1
	}
	return o.Parent.depth + 1
}

// describe returns the part of a file's name after its id, as AFL++ writes it.
func (o Origin) describe(elapsed time.Duration, runs uint64) string {
	when := fmt.Sprintf("time:%d,execs:%d", elapsed.Milliseconds(), runs)
	if o.Label != "" {
		when = o.Label + "," + when
	}
	switch {
	case o.Peer != "":
		return fmt.Sprintf("sync:%s,%s", nameField(o.Peer), when)
	case o.Parent == nil:
		return fmt.Sprintf("%s,orig:%s", when, nameField(o.Orig))
	}
	name := fmt.Sprintf("src:%06d", o.Parent.ID)
	if o.Other != nil {
		name += fmt.Sprintf("+%06d", o.Other.ID)
	}
	name += fmt.Sprintf(",%s,op:%s", when, o.Op)
	if o.Stacked != nil {
		name += fmt.Sprintf(",rep:%d", o.Stacked[0])
	}
	return name
}

// Name says to the user which input it is, or was made from.
func (o Origin) Name() string {
	if o.Parent == nil {
		return fmt.Sprintf("the seed %q", nameField(o.Orig))
	}
	return fmt.Sprintf("queue entry %06d", o.Parent.ID)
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

// With returns the finding of another run of the same input.
func (f Finding) With(r exec.Result) Finding {
	f.Result = r
	return f
}
