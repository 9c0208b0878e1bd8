package ptrace

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"

	"spotfuzz/internal/run/delivery"
	"spotfuzz/internal/run/tracer"
)

// argument is where a parent takes its input as an argument. No system call shows
// when a program reads that, so one is planted at its entry point to stop start-up.
type argument struct {
	room, entry uint64
	replaced    []byte
}

// plantArgument is called at the stop after exec, when the stack holds argc and argv.
func (p *parent) plantArgument(room *delivery.Room) error {
	const wordSize, atEntry = 8, 9
	text, _ := p.task.Word(p.task.Registers().Rsp + uint64(wordSize*(1+room.Index)))
	auxv, err := os.ReadFile(fmt.Sprintf("/proc/%d/auxv", p.task))
	for ; len(auxv) >= 2*wordSize; auxv = auxv[2*wordSize:] {
		if binary.LittleEndian.Uint64(auxv) == atEntry {
			entry := binary.LittleEndian.Uint64(auxv[wordSize:])
			p.argument = &argument{text + uint64(room.Offset), entry, p.task.Read(entry, len(tracer.SyscallCode))}
			p.task.Poke(entry, tracer.SyscallCode...)
			return nil
		}
	}
	return errors.Join(errors.New("cannot find the program's entry point"), err)
}

// atEntry reports whether the system call that ends at rip is the planted one.
func (a *argument) atEntry(rip uint64) bool {
	return a != nil && rip == a.entry+uint64(len(tracer.SyscallCode))
}
