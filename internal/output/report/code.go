package report

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"golang.org/x/arch/x86/x86asm"

	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/binary/x86"
	"spotfuzz/internal/target"
	"spotfuzz/internal/target/places"
)

// program is the code that a campaign's edge ids refer to.
type program struct {
	manifest *target.Manifest
	names    *places.Edges
	modules  []module
}

type module struct {
	target.Module
	table *target.Table
	// image is nil if the original has gone or changed since the rewrite.
	image *elfimage.Image
}

func openProgram(dir string) (p *program, err error) {
	p = new(program)
	if p.manifest, err = target.Open(dir); err != nil {
		return nil, err
	}
	if p.names, err = places.OpenEdges(dir); err != nil {
		return nil, err
	}
	for i, m := range p.manifest.Modules {
		table, err := p.manifest.Table(i)
		if err != nil {
			return nil, err
		}
		image, err := elfimage.Open(m.Path)
		if err != nil || fmt.Sprintf("%x", sha256.Sum256(image.Data)) != m.SHA256 {
			image = nil
		}
		p.modules = append(p.modules, module{m, table, image})
	}
	return p, nil
}

// disassemble returns a line for each instruction of a block.
func (m module) disassemble(block uint32) (lines []string) {
	if m.image == nil || block == target.Outside {
		return nil
	}
	b := m.table.Blocks[block]
	code := m.image.Slice(b.Addr, uint64(b.Size))
	var in x86.Inst
	for addr := b.Addr; len(code) > 0 && in.Decode(code, addr); addr = in.End() {
		lines = append(lines, fmt.Sprintf("%8x  %s", addr, m.text(&in, code[:in.Len])))
		code = code[in.Len:]
	}
	return lines
}

// text writes one instruction. The library that knows the names misreads some
// vector instructions, so those appear as their bytes.
func (m module) text(in *x86.Inst, code []byte) string {
	if in.IsEndBranch() {
		return "endbr64"
	}
	inst, err := x86asm.Decode(code, 64)
	if err != nil || in.Vector || inst.Len != len(code) {
		return fmt.Sprintf("(bytes % x)", code)
	}
	return x86asm.IntelSyntax(inst, in.Addr, nil)
}

// lastLines returns the end of a block: as a rule, a comparison and its branch.
func (m module) lastLines(block uint32) []string {
	lines := m.disassemble(block)
	return lines[max(0, len(lines)-2):]
}

// listing shows the end of an edge's source block, and the block that it leads to.
func (p *program) listing(id uint32) string {
	const longest = 12
	index, i := p.manifest.ModuleOf(id)
	m := p.modules[index]
	edge := m.table.Edges[i]
	lines := m.disassemble(edge.To)
	if more := len(lines) - longest; more > 1 {
		lines = append(lines[:longest], fmt.Sprintf("%8s  and %d more", "…", more))
	}
	if from := m.lastLines(edge.From); len(from) > 0 && edge.From != edge.To {
		lines = append(append(from, fmt.Sprintf("%8s", "↓")), lines...)
	}
	return strings.Join(lines, "\n")
}

// has reports whether the tables know an edge.
func (p *program) has(id uint32) bool {
	index, i := p.manifest.ModuleOf(id)
	return int(i) < len(p.modules[index].table.Edges)
}
