// Package fidelity holds the tests and benchmarks that compare rewritten
// programs with their originals. docs/rewriting.md has their results.
//
// Each test compares output and status, and checks that the code recorded edges. They vary over:
//
//   - GCC and Clang at -O0 to -O3, Go and Rust;
//   - PIE or not, static, static-PIE, musl, lld, mold, no section headers, no .eh_frame, libraries
//     and plug-ins;
//   - C++ exceptions, panics, backtrace, threads and their cancellation, signals, longjmp,
//     swapcontext, vfork and small stacks;
//   - data in .text, live flags and red zone, entries under 5 bytes apart, a jump past lock, loop
//     and jrcxz, and odd jump tables;
//   - the first 6 Csmith programs, unless -csmith.count asks for more.
package fidelity
