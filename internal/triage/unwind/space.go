package unwind

import (
	"spotfuzz/internal/binary/ehframe"
	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/binary/isa"
	"spotfuzz/internal/binary/symbols"
	"spotfuzz/internal/run/tracer"
)

// Space is a stopped program's address space.
type Space struct {
	// Task is set for a program that runs on this processor.
	Task      tracer.Task
	Processor *isa.Processor
	Mappings  tracer.Mappings
	read      func(addr uint64, size int) []byte
	modules   Modules
	sites     map[siteKey]*Site
	// images has what unpacked has found at each address.
	images map[uint64]*Module
}

type siteKey struct{ addr, set uint64 }

// Space reads the mappings of a stopped task.
func (all Modules) Space(task tracer.Task) *Space {
	s := all.Guest(isa.AMD64, task.Mappings(), task.Read)
	s.Task = task
	return s
}

// Guest is the space of an emulated program. Read returns as many of the bytes as it can.
func (all Modules) Guest(p *isa.Processor, mappings tracer.Mappings, read func(addr uint64, size int) []byte) *Space {
	return &Space{Processor: p, Mappings: mappings, read: read, modules: all, sites: map[siteKey]*Site{}, images: map[uint64]*Module{}}
}

// Word reads an address-sized number.
func (s *Space) Word(addr uint64) (uint64, bool) {
	return s.Processor.Number(s.read(s.Processor.Wrap(addr), int(s.Processor.Word)))
}

// At returns enough bytes for an instruction.
func (s *Space) At(addr uint64) []byte { return s.read(addr, 32) }

// Site is what is known of one code address. Outside any module, Addr is the
// process's own.
type Site struct {
	symbols.Place
	module *Module
	set    uint64 // 1 in Thumb or MIPS16 code
	end    uint64
	fde    *ehframe.FDE
	cfi    *ehframe.Frame
	// These remember what took a search.
	reachedFrom map[uint64]bool
	derived     *[]recipe
}

// Site looks a pointer to code up.
func (s *Space) Site(pc uint64) *Site { return s.siteBefore(pc, 0) }

// Caller is the frame that a return address leads to, with nothing known of its stack.
func (s *Space) Caller(returnAddress uint64) Frame {
	site := s.siteBefore(s.Processor.Unsigned(returnAddress), 1)
	return Frame{Site: site, PC: site.Addr + 1}
}

func (s *Space) siteBefore(pointer, back uint64) *Site {
	pc, set := s.Processor.Split(pointer)
	pc -= back
	if site, ok := s.sites[siteKey{pc, set}]; ok {
		return site
	}
	site := &Site{Place: symbols.Place{Addr: pc}, set: set, reachedFrom: map[uint64]bool{}}
	s.sites[siteKey{pc, set}] = site
	mapping := s.Mappings.At(pc)
	if !mapping.Exec {
		return site
	}
	if m := s.modules.open(mapping.Path); m != nil && m.processor == s.Processor {
		site.locate(m, pc-mapping.Start+mapping.Offset)
	} else if m, base := s.unpacked(mapping); m != nil && len(m.image.At(pc-base+m.image.Base())) > 0 {
		site.locate(m, m.image.Offset(pc-base+m.image.Base()))
	}
	return site
}

// locate takes an offset in the module's file.
func (s *Site) locate(m *Module, offset uint64) {
	for _, load := range m.image.Loads() {
		if offset-load.Off < load.Filesz {
			s.module, s.Module, s.Addr = m, m.Name, m.translate(offset-load.Off+load.Vaddr)
			s.describe()
			return
		}
	}
}

// Place names the byte that lies some way back from an address, in a file of any processor.
func (all Modules) Place(mappings tracer.Mappings, addr, back uint64) symbols.Place {
	var site Site
	if mapping := mappings.At(addr - back); all.open(mapping.Path) != nil {
		site.locate(all.open(mapping.Path), addr-back-mapping.Start+mapping.Offset)
	}
	return site.Place
}

func (s *Site) describe() {
	if fde, cfi := s.module.fdes.Find(s.Addr), new(ehframe.Frame); fde != nil && cfi.Evaluate(fde) == nil {
		s.fde, s.cfi, s.Start, s.end = fde, cfi, fde.Start, fde.End
	}
	if name, start, end, ok := s.module.functions.At(s.Addr); ok {
		s.Function, s.Start, s.end = name, start, end
	}
}

// Code returns the file's bytes from the site on.
func (s *Site) Code() []byte {
	if s.module == nil {
		return nil
	}
	return s.module.code().At(s.Addr)
}

// Instruction decodes and disassembles the one at the site, as if it lay at its module's own address. It may be nil.
func (s *Space) Instruction(site *Site) (*isa.Inst, string) {
	var code isa.Memory = s
	if site.module != nil {
		code = site.module.code()
	}
	return s.Processor.Decode(code, site.Addr+site.set), s.Processor.Text(code, site.Addr+site.set)
}

// Image is the file that is mapped at the site, or nil.
func (s *Site) Image() *elfimage.Image {
	if s.module == nil {
		return nil
	}
	return s.module.image
}
