package order

import (
	"bytes"
	"cmp"
	"iter"
	"path/filepath"
	"slices"

	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/binary/x86"
	"spotfuzz/internal/target"
	"spotfuzz/internal/target/abi"
)

// Code leads from the original's instructions to their copies. It reads each file when that is first needed.
type Code struct {
	manifest *target.Manifest
	modules  []module
}

type module struct {
	name     string // as in a Place
	table    *target.Table
	original *elfimage.Image
	builds   [abi.Checked + 1]*elfimage.Image
}

// NewCode is for one goroutine.
func NewCode(manifest *target.Manifest) *Code {
	c := &Code{manifest, make([]module, len(manifest.Modules))}
	for i := 1; i < len(c.modules); i++ {
		real, _ := filepath.EvalSymlinks(manifest.Modules[i].Path) // if it is gone, opening it says so
		c.modules[i].name = filepath.Base(cmp.Or(real, manifest.Modules[i].Path))
	}
	return c
}

func (c *Code) open(index int, build abi.Build) (m *module, err error) {
	if m = &c.modules[index]; m.table == nil {
		m.table, err = c.manifest.Table(index)
	}
	if err == nil && m.original == nil {
		m.original, err = elfimage.Open(c.manifest.Modules[index].Path)
	}
	if err == nil && m.builds[build] == nil {
		m.builds[build], err = elfimage.Open(c.manifest.File(build, index))
	}
	return m, err
}

// Halt gives a switch in a build's terms. It is not ok if the build has no such instruction, as after the program has changed.
func (c *Code) Halt(build abi.Build, s Switch) (_ abi.Halt, ok bool, _ error) {
	index := slices.IndexFunc(c.modules, func(m module) bool { return m.name == s.Module })
	if index < 0 {
		return abi.Halt{}, false, nil
	}
	m, err := c.open(index, build)
	if err != nil {
		return abi.Halt{}, false, err
	}
	if block, found := m.table.BlockAt(s.Addr); found {
		for in, moved := range m.walk(&m.table.Blocks[block], build) {
			if in.Addr == s.Addr {
				return abi.Halt{Addr: moved, Module: uint32(index), Thread: uint32(s.Thread), Pass: uint32(s.Pass), Next: uint32(s.Next)}, true, nil
			}
		}
	}
	return abi.Halt{}, false, nil
}

// walk yields a block's instructions, each with the address at which its copy is to be stopped.
// That follows the copy of the one before, so that a build's own checks come after a switch.
func (m *module) walk(b *target.Block, build abi.Build) iter.Seq2[*x86.Inst, uint64] {
	return func(yield func(*x86.Inst, uint64) bool) {
		var in x86.Inst
		for addr, moved := b.Addr, *b.In(build); moved != 0 && addr < b.Addr+uint64(b.Size) && in.Decode(m.original.At(addr), addr); addr = in.End() {
			if !m.followsSyscall(addr) && !yield(&in, moved) {
				return
			}
			moved = m.pastCopy(&in, m.builds[build], moved)
		}
	}
}

// followsSyscall is true of the bytes that the simulated kernel may use for a jump to itself.
func (m *module) followsSyscall(addr uint64) bool {
	return bytes.Contains(m.original.Slice(addr-4, 4), []byte{0x0f, 0x05})
}

// pastCopy returns the end of an instruction's next copy, or 0. Only an offset from rip changes in one.
func (m *module) pastCopy(in *x86.Inst, build *elfimage.Image, from uint64) uint64 {
	const mostAdded = 128 // instructions, which is several times what any build adds
	size := uint64(in.Len)
	if in.RIPRelative() {
		size = uint64(in.DispAt)
	}
	var other x86.Inst
	for n := 0; n < mostAdded && other.Decode(build.At(from), from); n, from = n+1, other.End() {
		if other.Len == in.Len && bytes.Equal(build.Slice(from, size), m.original.Slice(in.Addr, size)) && (!in.RIPRelative() || other.RIPTarget() == in.RIPTarget()) {
			return other.End()
		}
	}
	return 0
}
