package blockers

import (
	"bytes"
	"fmt"
	"math"
	"slices"

	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/target"
	"spotfuzz/internal/target/abi"
)

// maxPairs is enough to show which side of a comparison stays the same.
const maxPairs = 3

// decider is a block that may hold a branch's comparison: of numbers, or in the call that ends it.
type decider struct {
	target.Block
	call bool
}

// deciders puts a call before the branch first, since the branch then only tests what strcmp or the like returned.
func (g *graph) deciders(block uint32) []decider {
	own := decider{Block: g.Blocks[block]}
	if len(g.in[block]) != 1 || g.Edges[g.in[block][0]].From == target.Outside {
		return []decider{own}
	}
	e := g.Edges[g.in[block][0]]
	if e.Kind == target.Return {
		return []decider{{g.Blocks[e.From], true}, own}
	}
	return []decider{own, {Block: g.Blocks[e.From]}} // one comparison may serve two branches
}

// Logger runs an input, and returns what it compared.
type Logger func(path string) ([]abi.Compare, []abi.CompareArgs, error)

// AddValues fills in what the blockers compare, from the first of the inputs that reach each.
func (r *Report) AddValues(paths []string, log Logger) error {
	// A comparison is logged under its offset from the start of its file.
	type site struct{ module, number uint32 }
	type owner struct {
		*Blocker
		rank int
	}
	owners, bases := map[site][]owner{}, map[int]uint64{}
	for _, b := range r.Blockers {
		if _, known := bases[b.module]; !known {
			image, err := elfimage.Open(r.manifest.Modules[b.module].Path)
			if err != nil {
				return err
			}
			bases[b.module] = image.Base()
		}
		for rank, d := range b.deciders {
			for addr := d.Addr; addr < d.Addr+uint64(d.Size); addr++ {
				key := site{uint32(b.module), siteNumber(uint32(addr-bases[b.module]) << 4)}
				owners[key] = append(owners[key], owner{b, rank})
			}
		}
	}
	// Of a block's comparisons, the last decides its branch.
	best := map[*Blocker][2]int{}
	note := func(at site, call bool, describe func() string) {
		for _, o := range owners[at] {
			score := [2]int{len(o.deciders) - o.rank, int(at.number)}
			order := slices.Compare(score[:], new(best[o.Blocker])[:])
			if o.deciders[o.rank].call != call || order < 0 || order == 0 && len(o.Compared) == maxPairs {
				continue
			}
			pair := describe()
			if order > 0 && pair != "" {
				best[o.Blocker], o.Compared = score, nil
			}
			if pair != "" && !slices.Contains(o.Compared, pair) {
				o.Compared = append(o.Compared, pair)
			}
		}
	}
	for _, path := range paths {
		compares, calls, err := log(path)
		if err != nil {
			return err
		}
		for i := range compares {
			c := &compares[i]
			note(site{c.Module, siteNumber(c.Site)}, false, func() string { return describeNumbers(c) })
		}
		for i := range calls {
			c := &calls[i]
			note(site{c.Module, siteNumber(c.Site)}, c.Kind() == abi.CompareCall, func() string { return describeBytes(c) })
		}
	}
	return nil
}

func siteNumber(site uint32) uint32 { return site << 1 >> 5 }

func describeNumbers(c *abi.Compare) string {
	show := func(n uint64) string {
		text := make([]byte, c.Width())
		for i := range text {
			text[i] = byte(n >> (8 * i))
		}
		switch text = bytes.TrimRight(text, "\x00"); {
		case c.Kind() == abi.CompareFloat && c.Width() == 4:
			return fmt.Sprint(math.Float32frombits(uint32(n)))
		case c.Kind() == abi.CompareFloat:
			return fmt.Sprint(math.Float64frombits(n))
		case len(text) > 0 && isPrintable(text) && c.Kind() != abi.CompareMask:
			return fmt.Sprintf("%#x %q", n, text)
		}
		return fmt.Sprintf("%#x", n)
	}
	if c.Kind() == abi.CompareMask {
		return show(c.A) + " under the mask " + show(c.B)
	}
	return show(c.A) + " with " + show(c.B)
}

// describeBytes returns "" for a call whose arguments look like neither strings nor buffers of a length.
func describeBytes(c *abi.CompareArgs) string {
	const shown = 32
	a, b := c.A[:shown], c.B[:shown]
	if 0 < c.Length && c.Length <= shown {
		a, b = a[:c.Length], b[:c.Length]
	}
	textA, _, _ := bytes.Cut(a, []byte{0})
	textB, _, _ := bytes.Cut(b, []byte{0})
	const shortest = 3 // fewer printable bytes are chance
	switch {
	case len(textA) >= shortest && isPrintable(textA), len(textB) >= shortest && isPrintable(textB):
		return fmt.Sprintf("%+q with %+q", textA, textB)
	case len(a) < shown || c.Kind() == abi.CompareVector:
		return fmt.Sprintf("%+q with %+q", a, b)
	}
	return ""
}

func isPrintable(text []byte) bool {
	return !slices.ContainsFunc(text, func(b byte) bool { return b < ' ' || b > '~' })
}
