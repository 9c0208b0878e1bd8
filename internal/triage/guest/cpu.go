package guest

import (
	"encoding/binary"
	"syscall"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/binary/isa"
)

// StateSize covers the part of QEMU's state of a processor that Registers reads.
const StateSize = 344

// Registers reads the start of QEMU's state of a processor. Every release has the general registers there,
// in this machine's byte order, with the program counter after them.
func Registers(p *isa.Processor, state []byte) (r isa.Registers) {
	if len(state) < StateSize {
		return r
	}
	const (
		arm64At = 16 * 4 // after those of 32-bit ARM
		// The flag of Thumb moved in QEMU 10.2. No release can have a 1 in the other place.
		thumbAt, newThumbAt = 333, 337
	)
	if p == isa.AMD64 {
		for n, encoded := range []int{0, 2, 1, 3, 6, 7, 5, 4, 8, 9, 10, 11, 12, 13, 14, 15, 16} {
			r[n] = binary.LittleEndian.Uint64(state[8*encoded:])
		}
		return r
	}
	for n := range p.Names {
		if r[n] = uint64(binary.LittleEndian.Uint32(state[4*n:])); p == isa.ARM64 {
			r[n] = binary.LittleEndian.Uint64(state[arm64At+8*n:])
		}
	}
	if p == isa.ARM && (state[thumbAt] == 1 || state[newThumbAt] == 1) {
		r[p.PC] |= 1
	}
	return r
}

// mipsSignals has the faults that MIPS numbers otherwise, and the signals that have those faults' usual numbers.
var mipsSignals = map[syscall.Signal]syscall.Signal{7: unix.SIGTRAP, 10: unix.SIGBUS, 12: unix.SIGSYS, 31: unix.SIGXFSZ}

// signalOf gives a guest's fault the number that it has on this machine.
func signalOf(p *isa.Processor, number uint64) syscall.Signal {
	if signal, differs := mipsSignals[syscall.Signal(number)]; differs && p.Name == isa.MIPS.Name {
		return signal
	}
	return syscall.Signal(number)
}
