package triage

import (
	"hash"
	"hash/fnv"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/run/tracer"
)

// addOutput adds to sum what a system call is about to write to a file or a socket.
func addOutput(sum hash.Hash, task tracer.Task) {
	const longest, mostPieces = 1 << 20, 1024 // bytes of one write that count, and UIO_MAXIOV
	r := task.Registers()
	if !tracer.Entering(&r) {
		return
	}
	pieces, count := r.Rsi, r.Rdx
	switch r.Orig_rax {
	case unix.SYS_WRITE, unix.SYS_PWRITE64, unix.SYS_SENDTO:
		sum.Write(task.Read(r.Rsi, int(min(r.Rdx, longest))))
	case unix.SYS_SENDMSG:
		header, _ := tracer.Value[[4]uint64](task, r.Rsi)
		pieces, count = header[2], header[3]
		fallthrough
	case unix.SYS_WRITEV, unix.SYS_PWRITEV, unix.SYS_PWRITEV2:
		for i := range min(count, mostPieces) {
			piece, _ := tracer.Value[[2]uint64](task, pieces+16*i)
			sum.Write(task.Read(piece[0], int(min(piece[1], longest))))
		}
	}
}

// outputDiffers reports whether other settings change the program's output. The two
// are tried in turn, so that a time stamp is not taken for a difference.
func (q *inquiry) outputDiffers(other settings) bool {
	var sums [6]uint64
	for i := range sums {
		sum := fnv.New64a()
		q.observeChecked([]settings{asUsual, other}[i%2], observer{syscall: func(task tracer.Task) { addOutput(sum, task) }})
		if sums[i] = sum.Sum64(); i == 1 && sums[1] == sums[0] || i > 1 && sums[i] != sums[i-2] {
			return false
		}
	}
	return true
}
