package tracer

import "encoding/binary"

// SetArgument gives the n-th integer argument, from 1, to the function at whose
// entry the task stands. The caller then sets the registers.
func (t Task) SetArgument(r *Registers, n int, value uint64) {
	registers := []*uint64{&r.Rdi, &r.Rsi, &r.Rdx, &r.Rcx, &r.R8, &r.R9}
	if n >= 1 && n <= len(registers) {
		*registers[n-1] = value
		return
	}
	t.Poke(r.Rsp+8*uint64(n-len(registers)), binary.LittleEndian.AppendUint64(nil, value)...)
}
