package cfg

import (
	"slices"
	"strings"

	"spotfuzz/internal/binary/x86"
)

// Why code stays where it is.
const (
	keptAsked       = "left alone on request"
	keptUnwind      = "unwind information that cannot be carried over"
	keptData        = "code that is also read or written as data"
	keptWatched     = "code whose addresses a signal handler may look for"
	keptRestartable = "restartable sequences"
	keptRemapped    = "V8's built-ins, which it maps again at another address"
	keptAPX         = "code that jumps or calls through an APX register"
	keptUnreached   = "data, or code that nothing is seen to reach"
)

func (r *recovery) refusePacked() error {
	if sign := r.Image.Packing(); sign != "" {
		return unsafe(sign)
	}
	return nil
}

// refuseMostlyHidden catches other packers by their shape: a small loader, with
// no tables, beside a large body that it does not reach.
func (r *recovery) refuseMostlyHidden() error {
	const smallLoader, largeBody = 4, 16 << 10 // a quarter of the text; bytes
	if len(r.extents) > 0 || len(r.slots) > 0 {
		return nil
	}
	proven := 0
	for i := range r.Blocks {
		if r.Blocks[i].Proven {
			proven += int(r.Blocks[i].Size)
		}
	}
	for _, k := range r.Kept {
		if k.Reason == keptUnreached && k.Bytes > largeBody && k.Bytes > smallLoader*proven {
			return unsafe("little of it can be read as code, so it is probably packed")
		}
	}
	return nil
}

// keepUnmovable takes out of the graph the functions that stay where they are.
func (r *recovery) keepUnmovable(leave func(*Function) bool) {
	renumbered := make([]int32, len(r.Blocks))
	functions, blocks := r.Functions[:0], r.Blocks[:0]
	for _, f := range r.Functions {
		own := r.Blocks[f.First:f.Last]
		switch {
		case f.Start == r.goSignal: // it translates the addresses of all other moved Go code
		case leave(&f):
			f.keep = keptAsked
		case slices.ContainsFunc(own, func(b Block) bool { return b.jumpsByAPX }): // a look-up cannot name the register
			f.keep = keptAPX
		case strings.HasPrefix(f.Name, "Builtins_"): // from there, a patch's relative jump leads nowhere
			f.keep = keptRemapped
		case slices.ContainsFunc(own, func(b Block) bool { return r.any(b.Addr, b.End(), markData) }):
			f.keep = keptData
		}
		first, size := int32(len(blocks)), 0
		for i, b := range own {
			renumbered[int(f.First)+i], size = None, size+int(b.Size)
			if f.keep == "" {
				renumbered[int(f.First)+i], b.Function = int32(len(blocks)), int32(len(functions))
				blocks = append(blocks, b)
			}
		}
		if f.keep != "" {
			r.countKept(f.keep, 1, size)
			continue
		}
		f.First, f.Last = first, int32(len(blocks))
		functions = append(functions, f)
	}
	for i := range blocks {
		for _, successor := range [...]*int32{&blocks[i].Taken, &blocks[i].Next} {
			if *successor != None {
				*successor = renumbered[*successor]
			}
		}
	}
	r.Functions, r.Blocks = functions, blocks
	r.GoSignalEntry = r.BlockAt(r.goSignal)
	r.countUnreached()
}

func (r *recovery) countKept(reason string, functions, size int) {
	i := slices.IndexFunc(r.Kept, func(k Kept) bool { return k.Reason == reason })
	if i < 0 {
		i, r.Kept = len(r.Kept), append(r.Kept, Kept{Reason: reason})
	}
	r.Kept[i].Functions += functions
	r.Kept[i].Bytes += size
}

func (r *recovery) countUnreached() {
	size := 0
	var in x86.Inst
	for _, text := range r.text {
		for addr := text.Start; addr < text.End; addr++ {
			switch {
			case r.is(addr, markCode|markStub), r.Image.At(addr)[0] == 0:
			case r.decode(&in, addr) && in.IsPadding():
				addr = in.End() - 1
			default:
				size++
			}
		}
	}
	if size > 0 {
		r.countKept(keptUnreached, 0, size)
	}
}
