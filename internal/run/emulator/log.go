package emulator

import (
	"bytes"
	"hash/crc32"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"spotfuzz/internal/binary/symbols"
	"spotfuzz/internal/run/launch"
)

// A QEMU that is linked statically, as Debian's is from 13 on, loads no plugin.
// It can still write a line for each block that it runs.

// Logged says how to start one run that logs, to the file at path, where it puts
// the program, its system calls and each block.
func (e *Emulator) Logged(path string) launch.Options {
	return launch.Options{Wrapper: append(e.Command(), "-D", path, "-d", "page,strace,exec,nochain"), FixedLayout: true}
}

// region is a part of a file in the guest's memory.
type region struct {
	start, end, offset uint64
	path               string
	inRuntime          bool
	pathHash           uint32
}

func newRegion(path string, start, size, offset uint64) region {
	inRuntime := symbols.Place{Module: filepath.Base(path)}.InRuntime()
	return region{start, start + size, offset, path, inRuntime, crc32.ChecksumIEEE([]byte(path))}
}

// LogReader follows the log of one run as it is written.
type LogReader struct {
	emulator *Emulator
	// visit gets each block outside the runtime libraries, as a number that
	// does not depend on where its file was loaded.
	visit   func(block uint64)
	partial []byte // of a line
	open    map[string]string
	mapping *region // a call of mmap whose result is still to come
	regions []region
	// last is the last block visited, and in is the region that holds it.
	last uint64
	in   region
}

// NewLogReader makes a reader that calls visit for each block outside the runtime libraries.
func (e *Emulator) NewLogReader(visit func(block uint64)) *LogReader {
	return &LogReader{emulator: e, visit: visit, open: map[string]string{}}
}

func (l *LogReader) Write(p []byte) (int, error) {
	text := append(l.partial, p...)
	whole := bytes.LastIndexByte(text, '\n') + 1
	for line := range bytes.Lines(text[:whole]) {
		if bytes.HasPrefix(line, []byte("Trace ")) {
			l.readBlock(line)
		} else {
			l.readLayout(string(line))
		}
	}
	l.partial = append(text[:0], text[whole:]...)
	return len(p), nil
}

// readBlock reads a line such as "Trace 0: 0x7f44ac0dfbc0 [00000000/00007f44bb63ab45/1040c0b3/00000200] main".
func (l *LogReader) readBlock(line []byte) {
	_, rest, _ := bytes.Cut(line, []byte("/"))
	digits, _, _ := bytes.Cut(rest, []byte("/"))
	addr, err := strconv.ParseUint(string(digits), 16, 64)
	if err != nil {
		return
	}
	var in region // code that a program makes is in no file
	for _, r := range slices.Backward(l.regions) {
		if r.start <= addr && addr < r.end {
			in = r
			break
		}
	}
	if !in.inRuntime {
		l.last, l.in = addr, in
		l.visit(addr - in.start + in.offset + uint64(in.pathHash)<<32)
	}
}

var (
	loggedStart  = regexp.MustCompile(`^(start_code|entry) +(0x[[:xdigit:]]+)`)
	loggedOpen   = regexp.MustCompile(`^\d+ open(?:at)?\([^"]*"([^"]*)".*\) = (\d+)`)
	loggedMap    = regexp.MustCompile(`^\d+ mmap2?\(\w+,(\d+),[^,]*PROT_EXEC[^,]*,[^,]*,(-?\d+),(\w+)\)`)
	loggedResult = regexp.MustCompile(` = (\S+)`)
)

// readLayout notes where the program's code is, its loader's and its libraries'.
func (l *LogReader) readLayout(line string) {
	number := func(text string) uint64 {
		n, _ := strconv.ParseUint(text, 0, 64) // a failed call's result counts as 0
		return n
	}
	e := l.emulator
	start, open, mapping := loggedStart.FindStringSubmatch(line), loggedOpen.FindStringSubmatch(line), loggedMap.FindStringSubmatch(line)
	switch {
	case start != nil && start[1] == "start_code":
		l.regions = append(l.regions, codeOf(e.program, number(start[2]), false)...)
	case start != nil && e.loader != "":
		l.regions = append(l.regions, codeOf(e.inSysroot(e.loader), number(start[2]), true)...)
	case open != nil:
		l.open[open[2]] = e.inSysroot(open[1])
	case mapping != nil:
		l.mapping = new(newRegion(l.open[mapping[2]], 0, number(mapping[1]), number(mapping[3])))
	}
	// The memory's layout may be printed between a call and its result.
	if result := loggedResult.FindStringSubmatch(line); result != nil && l.mapping != nil {
		r, addr := *l.mapping, number(result[1])
		r.start, r.end, l.mapping = addr, addr+r.end, nil
		l.regions = append(l.regions, r)
	}
}

// lastLogged returns the start of the last block outside the runtime libraries in a log.
func (e *Emulator) lastLogged(log []byte) (place symbols.Place, ran bool) {
	l := e.NewLogReader(func(uint64) { ran = true })
	_, _ = l.Write(log) // it cannot fail
	if place, ok := placeInFile(l.in.path, l.last-l.in.start+l.in.offset); ok {
		return place, ran
	}
	return symbols.Place{Addr: l.last}, ran
}
