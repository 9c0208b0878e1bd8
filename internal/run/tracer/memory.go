package tracer

import (
	"bytes"
	"encoding/binary"
	"os"
	"sort"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Read returns as many of the size bytes at addr as are readable.
func (t Task) Read(addr uint64, size int) []byte {
	if size <= 0 {
		return nil
	}
	data := make([]byte, size)
	local := []unix.Iovec{{Base: &data[0], Len: uint64(size)}}
	n, _ := unix.ProcessVMReadv(int(t), local, []unix.RemoteIovec{{Base: uintptr(addr), Len: size}}, 0)
	return data[:max(n, 0)]
}

// Value reads a value of fixed size, and reports whether all of it was readable.
func Value[T any](t Task, addr uint64) (value T, ok bool) {
	_, err := binary.Decode(t.Read(addr, binary.Size(&value)), binary.LittleEndian, &value)
	return value, err == nil
}

// Word reads eight bytes.
func (t Task) Word(addr uint64) (uint64, bool) { return Value[uint64](t, addr) }

// Path reads a C string of at most PATH_MAX bytes.
func (t Task) Path(addr uint64) string {
	path, _, _ := bytes.Cut(t.Read(addr, unix.PathMax), []byte{0})
	return string(path)
}

// Poke writes a few bytes into a stopped task, even into its code.
func (t Task) Poke(addr uint64, data ...byte) {
	_, _ = unix.PtracePokeText(int(t), uintptr(addr), data)
}

// PokeWords is Poke for eight bytes at a time.
func (t Task) PokeWords(addr uint64, words ...uint64) {
	data, _ := binary.Append(nil, binary.LittleEndian, words) // their size is fixed
	t.Poke(addr, data...)
}

// Mapping is a range of a task's address space.
type Mapping struct {
	Start, End, Offset uint64
	Read, Write, Exec  bool
	// Path is a file's, a name such as "[stack]", or empty.
	Path string
}

// HasFile is false for anonymous memory, also where that has a descriptor.
func (m Mapping) HasFile() bool {
	return strings.HasPrefix(m.Path, "/") && !strings.HasPrefix(m.Path, "/memfd:")
}

// Mappings is an address space, in address order.
type Mappings []Mapping

// Mappings reads the task's address space.
func (t Task) Mappings() Mappings { return ParseMappings(t.Proc().Text("maps")) }

// ParseMappings reads the text of /proc/PID/maps.
func ParseMappings(text string) Mappings {
	var all Mappings
	for line := range strings.Lines(text) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 6)
		if len(fields) < 6 {
			continue
		}
		start, end, _ := strings.Cut(fields[0], "-")
		all = append(all, Mapping{
			Start: hex(start), End: hex(end), Offset: hex(fields[2]),
			Read:  strings.Contains(fields[1], "r"),
			Write: strings.Contains(fields[1], "w"),
			Exec:  strings.Contains(fields[1], "x"),
			Path:  strings.ReplaceAll(strings.TrimLeft(fields[5], " "), `\012`, "\n"),
		})
	}
	return all
}

func hex(digits string) uint64 {
	n, _ := strconv.ParseUint(digits, 16, 64) // the kernel wrote them
	return n
}

// At returns the mapping that holds addr, or a zero one.
func (m Mappings) At(addr uint64) Mapping {
	i := sort.Search(len(m), func(i int) bool { return m[i].End > addr })
	if i == len(m) || m[i].Start > addr {
		return Mapping{}
	}
	return m[i]
}

// Origin returns where a file's first byte is mapped, whatever path leads to it.
func (m Mappings) Origin(path string) (addr uint64, loaded bool) {
	file, err := os.Stat(path)
	if err != nil {
		return 0, false
	}
	for _, mapping := range m {
		if mapped, err := os.Stat(mapping.Path); err == nil && os.SameFile(file, mapped) {
			return mapping.Start - mapping.Offset, true
		}
	}
	return 0, false
}
