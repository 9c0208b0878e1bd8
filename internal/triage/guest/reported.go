package guest

import (
	"cmp"
	"debug/elf"
	"math"
	"slices"

	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/binary/isa"
	"spotfuzz/internal/run/tracer"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/triage/unwind"
)

// Reported is the address space of a crash that the simulated kernel has told of. It has the files and a copy of the stack.
func Reported(p *isa.Processor, f *abi.GuestFault, program *elfimage.Image, modules unwind.Modules) *unwind.Space {
	host, stack := tracer.ParseMappings(string(f.MapsText())), f.Stack[:min(int(f.StackSize), len(f.Stack))]
	if program.Packing() != "" {
		host = append(host, modules.UnpackedAt(f.Base+f.Start-program.Header.Entry)...)
		slices.SortFunc(host, func(a, b tracer.Mapping) int { return cmp.Compare(a.Start, b.Start) })
	}
	var code []elfimage.Range
	for _, m := range host {
		image := modules.Image(m.Path)
		if image == nil || m.Start < f.Base || m.Write {
			continue
		}
		for _, load := range image.Loads() {
			if from, to := max(load.Off, m.Offset), min(load.Off+load.Filesz, m.Offset+m.End-m.Start); elf.ProgFlag(load.Flags)&elf.PF_X != 0 && from < to {
				code = append(code, elfimage.Range{Start: m.Start - f.Base + from - m.Offset, End: m.Start - f.Base + to - m.Offset})
			}
		}
	}
	all := mappings(host, f.Base, p.Wrap(math.MaxUint64), code)
	at := len(slices.DeleteFunc(slices.Clone(all), func(m tracer.Mapping) bool { return m.Start > f.SP }))
	if at < len(all) { // the copy runs on into whatever is readable
		stack = stack[:min(uint64(len(stack)), all[at].Start-f.SP)]
	}
	all = slices.Insert(all, at, tracer.Mapping{Start: f.SP, End: f.SP + uint64(len(stack)), Read: true, Write: true})
	return modules.Guest(p, all, func(addr uint64, size int) []byte {
		data, from := stack, addr-f.SP
		if m := all.At(addr); modules.Image(m.Path) != nil {
			data, from = modules.Image(m.Path).Data, addr-m.Start+m.Offset
		}
		data = data[min(from, uint64(len(data))):]
		return data[:min(size, len(data))]
	})
}
