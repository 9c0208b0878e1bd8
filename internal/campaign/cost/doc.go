// Package cost looks for inputs whose time, memory or stack depth grows faster than their length.
// It runs nothing itself, but asks a Lab.
//
// A Pump is an input with one or two spans to repeat, as in Wei et al., "Singularity: Pattern Fuzzing for
// Worst Case Complexity". A Search takes each pump through these steps, and few get past the second:
//
//  1. One run with a few hundred bytes of repeats counts each edge, its stack depth, and the memory.
//     A pump that drives any of these highest for its length holds that peak, as in PerfFuzz and
//     MemLock, and later pumps are variants of the holders.
//  2. A run with half the repeats shows which of them grow. A stack that does is grown until it runs out.
//  3. The fast build times ever more repeats of a pump whose counts or memory grow steeply. Holders take
//     turns at that too, since work inside the C library has no edges. Linear work is soon dropped.
//  4. What is still steep at the cap on time or memory is a Finding. Its inputs are extrapolated far
//     beyond the cap, and it is left to triage to run those on the original program.
//
// The edges that do a finding's work are then explained, and no other pump is grown for them, unless
// it explodes where the finding does not.
//
// A repeated digit also multiplies the work, but that is a number in a header which asks for it. It
// is told from backtracking by how much one more byte multiplies it.
package cost
