package triage

import (
	"hash"
	"hash/fnv"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/run/tracer"
	"spotfuzz/internal/target/abi"
)

// outputOf returns a digest of all that a run on the checked build writes to its files and sockets.
func (x *Examiner) outputOf(input []byte, set func(*abi.CheckControl)) (uint64, error) {
	sum := fnv.New64a()
	_, err := x.observeChecked(input, set, observer{syscall: func(task tracer.Task) { addOutput(sum, task) }})
	return sum.Sum64(), err
}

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

// outputDiffers reports whether two settings each give their own output. Taking
// turns keeps a time stamp from passing for that.
func (x *Examiner) outputDiffers(input []byte, setB func(*abi.CheckControl)) (bool, error) {
	var sums [6]uint64
	for i := range sums {
		set := asUsual
		if i%2 == 1 {
			set = setB
		}
		var err error
		if sums[i], err = x.outputOf(input, set); err != nil || i == 1 && sums[1] == sums[0] || i > 1 && sums[i] != sums[i-2] {
			return false, err
		}
	}
	return true, nil
}
