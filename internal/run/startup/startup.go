// Package startup tells the system calls that a program may make once, before it
// is forked for each input, from those that every run must make itself.
package startup

import (
	"debug/elf"
	"errors"
	"path/filepath"

	"golang.org/x/sys/unix"

	"spotfuzz/exec"
	"spotfuzz/internal/target/abi"
)

// Automatic refuses a config that says itself where runs start or end.
func Automatic(cfg exec.Config) error {
	if cfg.Entry != "" || cfg.Exit != "" || cfg.Function != "" {
		return errors.New("--entry, --exit and --function need a rewritten program, under the snapshot or fork executor")
	}
	return nil
}

// Calls is more than any system call's number in the table.
const Calls = 448

// none marks a call that an architecture lacks.
const none = Calls - 1

// calls has the x86-64 number, then AArch64's.
var calls = map[abi.CallClass]map[string][2]int{
	abi.CallPlain: {
		"brk": {12, 214}, "rt_sigaction": {13, 134}, "rt_sigprocmask": {14, 135}, "uname": {63, 160},
		"getcwd": {79, 17}, "umask": {95, 166}, "getrlimit": {97, 163}, "sysinfo": {99, 179},
		"getuid": {102, 174}, "getgid": {104, 176}, "geteuid": {107, 175}, "getegid": {108, 177},
		"sigaltstack": {131, 132}, "arch_prctl": {158, none}, "futex": {202, 98},
		"sched_getaffinity": {204, 123}, "set_tid_address": {218, 96}, "set_robust_list": {273, 99},
		"prlimit64": {302, 261}, "getrandom": {318, 278}, "rseq": {334, 293}, "prctl": {157, 167},
	},
	abi.CallOnFD: {
		"read": {0, 63}, "close": {3, 57}, "fstat": {5, 80}, "lseek": {8, 62}, "pread64": {17, 67}, "fcntl": {72, 25},
	},
	abi.CallOnPath:   {"stat": {4, none}, "lstat": {6, none}, "access": {21, none}, "readlink": {89, none}, "statfs": {137, 43}},
	abi.CallOnPathAt: {"newfstatat": {262, 79}, "readlinkat": {267, 78}, "faccessat": {269, 48}, "statx": {332, 291}},
	abi.CallOpen:     {"open": {2, none}},
	abi.CallOpenAt:   {"openat": {257, 56}},
	abi.CallMap:      {"mmap": {9, 222}},
	abi.CallProtect:  {"mprotect": {10, 226}, "munmap": {11, 215}},
	abi.CallExit:     {"exit_group": {231, 94}},
}

// Classes gives the class of each call by number. On other architectures all are unsafe.
func Classes(machine elf.Machine) (classes [Calls]abi.CallClass) {
	column, known := map[elf.Machine]int{elf.EM_X86_64: 0, elf.EM_AARCH64: 1}[machine]
	if !known {
		return classes
	}
	for class, named := range calls {
		for _, numbers := range named {
			classes[numbers[column]] = class
		}
	}
	classes[none] = abi.CallUnsafe
	return classes
}

// Shareable reports whether one call can be made for all runs. Path reads a
// string from the program. The QEMU plugin holds the same rules in C.
func Shareable(class abi.CallClass, args [6]uint64, path func(addr uint64) string, inputPath string) bool {
	notStdin := func(fd uint64) bool { return uint32(fd) != 0 }
	notInput := func(addr uint64) bool {
		name := filepath.Base(path(addr))
		return name != filepath.Base(inputPath) && name != "stdin" && name != "0"
	}
	onlyReads := func(flags uint64) bool { return flags&(unix.O_ACCMODE|unix.O_CREAT|unix.O_TRUNC) == 0 }
	switch class {
	case abi.CallPlain, abi.CallProtect:
		return true
	case abi.CallOnFD:
		return notStdin(args[0])
	case abi.CallOnPath:
		return notInput(args[0])
	case abi.CallOnPathAt:
		return notStdin(args[0]) && notInput(args[1])
	case abi.CallOpen:
		return notInput(args[0]) && onlyReads(args[1])
	case abi.CallOpenAt:
		return notInput(args[1]) && onlyReads(args[2])
	case abi.CallMap:
		sharedWrites := args[3]&unix.MAP_SHARED != 0 && args[2]&unix.PROT_WRITE != 0
		return !sharedWrites && (args[3]&unix.MAP_ANONYMOUS != 0 || notStdin(args[4]))
	}
	return false
}
