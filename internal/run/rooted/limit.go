package rooted

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/run/tracer"
)

// ownDataMB is what QEMU can write to before its guest asks for anything: mostly its translations, and the guest's stack.
const ownDataMB = 144

// sizeAsked is how much more memory a system call would let the guest write to. QEMU chooses each of the guest's
// addresses itself. It opens single pages as the guest writes to its code, and that must not fail.
func sizeAsked(r *tracer.Registers) uint64 {
	switch writes := r.Rdx&unix.PROT_WRITE != 0; {
	case r.Orig_rax == unix.SYS_MMAP && writes && r.R10&(unix.MAP_FIXED|unix.MAP_FIXED_NOREPLACE) != 0,
		r.Orig_rax == unix.SYS_MPROTECT && writes && r.Rsi > uint64(os.Getpagesize()):
		return r.Rsi
	case r.Orig_rax == unix.SYS_MREMAP:
		return r.Rdx - min(r.Rdx, r.Rsi)
	}
	return 0
}

// limit makes a call fail that would take the guest over MemoryMB. Linux's own limits do not count what replaces a reservation.
func (c *call) limit() {
	r := &c.registers
	if c.MemoryMB == 0 || sizeAsked(r) == 0 {
		return
	}
	var other, pages uint64
	_, _ = fmt.Sscan(c.task.Proc().Text("statm"), &other, &other, &other, &other, &other, &pages) // it may be gone
	if pages*uint64(os.Getpagesize())+sizeAsked(r) > uint64(ownDataMB+c.MemoryMB)<<20 {
		const tooMuch = 1 << 62
		r.Orig_rax, r.Rdi, r.Rsi, r.R10, r.R9 = unix.SYS_MMAP, 0, tooMuch, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS, 0
	}
}
