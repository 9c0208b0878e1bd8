package job

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"spotfuzz/internal/prepare"
	"spotfuzz/internal/run/delivery"
	"spotfuzz/internal/target/calllist"
	"spotfuzz/internal/target/calllist/csource"
)

// Harness prints a library's best lists of calls as a libFuzzer harness.
type Harness struct {
	Name string // of the campaign
	Top  uint16
}

// Run takes the list that the campaign started from, and then those that most of the queue's inputs have, if they call another function.
func (h Harness) Run(r prepare.Request) error {
	t, err := r.Borrow()
	if err != nil {
		return err
	}
	p := t.Program
	if p.Library == "" {
		return errors.New("a harness is for a library, and this workspace fuzzes a program or one --function; start with spotfuzz fuzz -- libfoo.so")
	}
	best := delivery.Calls(p, t.Delivery().Parse(nil))
	if len(best) == 0 {
		return errors.New("no calls have been found yet; run spotfuzz fuzz first")
	}
	lists := []calllist.List{best}
	if p.Calls == "" && h.Top > 1 {
		if lists, err = h.addQueued(t, best); err != nil {
			return err
		}
	}
	library, err := csource.Describe(p.Library, p.Path)
	if err != nil {
		return err
	}
	_, err = fmt.Print(csource.Harness(lists, library).Text)
	return err
}

func (h Harness) addQueued(t *prepare.Target, best calllist.List) ([]calllist.List, error) {
	if err := t.Prepare(); err != nil {
		return nil, err
	}
	_, history, err := t.Runner.History(h.Name, math.MaxInt)
	if err != nil {
		return nil, err
	}
	lists, counts := []calllist.List{best}, map[string]int{best.String(): math.MaxInt32}
	for _, seed := range history.Seeds {
		in, err := t.Runner.Read(seed.Path)
		if err != nil {
			return nil, err
		}
		list := delivery.Calls(t.Program, in)
		text := list.String()
		if counts[text]++; counts[text] == 1 && len(list) > 0 {
			lists = append(lists, list)
		}
	}
	slices.SortStableFunc(lists, func(a, b calllist.List) int { return cmp.Compare(counts[b.String()], counts[a.String()]) })
	// The queue's commonest lists are parts of the best.
	made := map[string]bool{}
	lists = slices.DeleteFunc(lists, func(list calllist.List) bool {
		known := len(made)
		for s := range list.All() {
			made[s.Function] = true
		}
		return len(made) == known
	})
	return lists[:min(len(lists), int(h.Top))], nil
}
