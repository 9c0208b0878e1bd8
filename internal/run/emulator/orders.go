package emulator

import (
	"cmp"
	"path/filepath"

	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/order"
)

// Blocks names the places at which a guest's threads switch, which are the starts of QEMU's blocks.
// In a library an address is taken for an offset in the file, as it is unless lld has linked that.
type Blocks struct {
	path  string
	image *elfimage.Image
}

// NewBlocks takes the guest's program.
func NewBlocks(path string) (*Blocks, error) {
	real, _ := filepath.EvalSymlinks(path) // if it is gone, opening it says so
	image, err := elfimage.OpenAny(path)
	return &Blocks{cmp.Or(real, path), image}, err
}

// Halt is as for order.Code. A place that starts no block is never reached.
func (b *Blocks) Halt(_ abi.Build, s order.Switch) (_ abi.Halt, ok bool, _ error) {
	place := placeIn(s.Module, s.Addr)
	if s.Module == "" {
		place = placeIn(b.path, s.Addr-b.image.Base())
	}
	return abi.Halt{Addr: place, Thread: uint32(s.Thread), Pass: uint32(s.Pass), Next: uint32(s.Next)}, true, nil
}

// watchedPasses leaves room in the log for a thousand blocks, each in two threads.
const watchedPasses = 8

// Watched has the kernel log the passes of every covered block.
var Watched = []abi.Halt{{Pass: watchedPasses}}

// Passes reads that log, for a guest that has mapped some files. No access is seen, so any threads may be rivals.
func (b *Blocks) Passes(log []abi.Pass, files []string) (passes []order.Pass) {
	const longestFile = 1 << 32
	threads := 0
	for _, logged := range log {
		threads = max(threads, min(int(logged.Thread), abi.MaxWatchedThreads))
	}
	for _, logged := range log {
		for _, file := range files {
			p := order.Pass{Point: order.Point{Thread: int(logged.Thread), Pass: int(logged.Number)}, More: logged.Number == watchedPasses, Early: int(logged.Values[1])}
			p.Module, p.Addr = filepath.Base(file), logged.Values[0]-placeIn(file, 0)
			if p.Addr >= longestFile || p.Thread < 1 || p.Thread > threads || p.Pass == 0 { // the guest can spoil the log
				continue
			}
			if p.Module == filepath.Base(b.path) {
				p.Module, p.Addr = "", p.Addr+b.image.Base()
			}
			for step := 1; step < threads; step++ {
				p.Rivals = append(p.Rivals, (p.Thread+step-1)%threads+1)
			}
			passes = append(passes, p)
			break
		}
	}
	return passes
}
