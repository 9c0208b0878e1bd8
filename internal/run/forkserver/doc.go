// Package forkserver is the snapshot, fork and qemu executors. Each starts a program
// once, and keeps it waiting where runs begin.
//
// A snapshot worker runs input after input in one process, which is put back as it was after
// each. A run that cannot be put back goes to a fork of the same process, as does every Fresh
// request, by which a caller confirms what the worker reports. A run that the simulated kernel
// cannot serve goes to the real one.
//
// # Restoring
//
// Memory starts write-protected. The first write to a page saves it, and it is copied back after
// every run until it has been clean for 128 runs, or fewer if many pages are in use. What a run
// maps stays resident, and is zeroed for the next. The simulated kernel's state is memory too, and
// is put back with the rest.
//
// When a request's inputs share their first messages, the worker saves a point after them, on top of any
// that they lead through, and begins there each input that starts with the same bytes. Such a run reports
// what one from the start would, its time included. kernel/snapshot has the mechanism.
//
// If inputs reach the arguments or the environment, the base is where the loader has finished, and each run gets a
// first stack of its own; see kernel/image/own.c. The third run in a row with the same settings saves a point where it
// first needs its input. On the real kernel each such run is a new process.
//
// A fork copies the pages that the run has changed, and the processes then take turns in the worker; see kernel/task/spaces.c.
// A program that runs execute stays loaded in a process of its own, which is restored like the worker; see kernel/image/resident.h.
//
// System calls are diverted at their syscall instruction, and syscall user dispatch catches any
// other. Inputs come in batches through shared memory. The process scans its own map, and reports
// only new or failed runs. A page of the map that has been idle for 384 runs is write-protected,
// and not scanned.
//
// A timer finds a thread that has run for 4 ms without a call, and steps through its loop. A loop
// that changes no register, or holds a pause, is patched to yield at each turn, and any other small
// loop that keeps a thread waiting yields every 1,024 turns. The run then starts again, so that the
// order of threads follows from the input alone.
//
// # Guests
//
// The qemu executor runs stock qemu-user as its program. The kernel's guest folder probes the code
// that QEMU generates, which gives all four builds of an original. What a run has to translate, the
// server translates too before its next fork, and the worker is forked anew once that has become
// worth its cost. Code that runs map or change is translated in each of them, and that time counts
// toward no time-out. For the real kernel, QEMU starts on the simulated one, and leaves it at the
// guest's first instruction.
//
// When runs have lost enough time in scattered code, the fast build's server also copies it into dense
// code, which kernel/guest/dense.h explains. Only there does a guest take shortcuts, those of the printf family.
//
// A server translates only code that it had at the start point, into a buffer that QEMU empties when
// it is full. What a run generates ends with the run, and a worker that has held much of it is replaced.
//
// # Shortcuts
//
//   - printf and fprintf to /dev/null, with their v and _chk forms, only compute the length and
//     read each %s. glibc keeps a stream's first output, so that the heap is as it would be, and
//     any stream whose buffer the program gave.
//   - sprintf and snprintf make the text without a stream, unless it is over 1 KiB, an argument
//     lies in the buffer, or a check would fail.
//   - gettext, dgettext, dcgettext and dcngettext return at once a constant message that had no
//     translation before, except for a run's first look into each domain.
//   - A memset to zero of 8 to 256 KiB writes only what is not yet zero, and a byte of each page.
//     glibc takes over once 6 KiB has had to be written.
//   - exit calls finalizers from a list that is made once, so that the libraries' pages stay clean.
//     The loader does it after a dlopen, or with over 512 files.
//
// glibc also gets floating point, %n, %p, wide text, numbered arguments, fields wider than 4,096,
// and any call that meets a bad pointer, so that the crash is its own. Forks take no shortcuts.
// What is saved on each edge comes from timing up to 200 seeds both ways.
package forkserver
