package world

import (
	"encoding/binary"

	"spotfuzz/internal/target/abi"
)

// Random draws the bytes that the simulated kernel does, in kernel/task/random.c.
type Random struct {
	Seed  uint64
	draws [abi.RandomStreams]uint16
	laps  uint64 // of the counts, so that no draw repeats
}

// mix is SplitMix64's.
func mix(bits uint64) uint64 {
	bits = (bits ^ bits>>30) * 0xbf58476d1ce4e5b9
	bits = (bits ^ bits>>27) * 0x94d049bb133111eb
	return bits ^ bits>>31
}

// Draw returns the next bytes of a thread, which is numbered from 0 in the order of
// birth. The source is the flags of getrandom, or one of package abi's.
func (r *Random) Draw(thread, size int, source uint64) []byte {
	stream := mix(uint64(thread)<<40 | uint64(size)<<8 | source)
	count := &r.draws[stream%abi.RandomStreams]
	state := mix(r.Seed + stream + r.laps<<16 + uint64(*count))
	if *count++; *count == 0 {
		r.laps++
	}
	var bytes []byte
	for len(bytes) < size {
		state += abi.PathKey
		bytes = binary.LittleEndian.AppendUint64(bytes, mix(state))
	}
	return bytes[:size]
}
