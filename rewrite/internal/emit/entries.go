package emit

import (
	"encoding/binary"

	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/target/abi"
	"spotfuzz/rewrite/internal/cfg"
)

// starterSize is the room for three calls and a jump.
const starterSize = 4 * cfg.JumpSize

// writeStarter writes, at addr, the code that calls the runtime before a
// program's entry point or a library's DT_INIT.
func (m *module) writeStarter(addr uint64, add *elfimage.Addition) {
	starts := m.Graph.Image.Starts()
	first, original := attach, starts[1]
	if m.Descriptor.Flags&abi.ModuleMain != 0 {
		first, original, add.Entry = start, starts[0], addr
	} else {
		add.Init = addr
	}
	if m.Renames {
		appendJump(m.out[addr-m.base:][:0], jumpCall, addr, m.routines[rename])
		addr += cfg.JumpSize
	}
	if m.Build == abi.Checked {
		appendJump(m.out[addr-m.base:][:0], jumpCall, addr, m.routines[checkAttach])
		addr += cfg.JumpSize
	}
	code := appendJump(m.out[addr-m.base:][:0], jumpCall, addr, m.routines[first])
	switch block := m.Graph.BlockAt(original); {
	case original == 0:
		m.out[addr-m.base+cfg.JumpSize] = 0xc3 // ret
	case block == cfg.None:
		appendJump(code, jumpAlways, addr+cfg.JumpSize, original)
	default:
		appendJump(code, jumpAlways, addr+cfg.JumpSize, m.entryAddr(block))
	}
}

func appendJump(b []byte, kind uint8, from, to uint64) []byte {
	return binary.LittleEndian.AppendUint32(appendLongJump(b, kind), uint32(to-from-cfg.JumpSize))
}

// patches returns the jumps that lead from the original's entries to their copies.
func (m *module) patches() []elfimage.Patch {
	patches := make([]elfimage.Patch, 0, len(m.Graph.Patches))
	for _, p := range m.Graph.Patches {
		patches = append(patches, elfimage.Patch{Addr: p.Hop, Bytes: appendJump(nil, jumpAlways, p.Hop, m.entryAddr(p.Block))})
		if addr := m.Graph.Blocks[p.Block].Addr; addr != p.Hop {
			patches = append(patches, elfimage.Patch{Addr: addr, Bytes: []byte{0xeb, byte(p.Hop - addr - cfg.ShortJumpSize)}})
		}
	}
	return patches
}
