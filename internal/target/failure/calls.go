package failure

import (
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/binary/symbols"
	"spotfuzz/internal/target/abi"
)

// Call is a function or a system call that can fail. Stored inputs have its name.
type Call struct {
	Name  string
	Shape abi.CallShape
	// Symbols are an allocator's, and Numbers are a system call's.
	Symbols []string
	Numbers []int
	// Sizes and Flags are as in abi.FailingCall.
	Sizes, Flags uint8
	Rules        []Rule
}

// Rule is a result that Linux or libc gives when all of some facts hold.
type Rule struct {
	// Errno is 0 for a transfer that is cut short.
	Errno unix.Errno
	When  abi.Situation
}

const short = "short"

// Result is the last word of a fault's name.
func (r Rule) Result() string {
	if r.Errno == 0 {
		return short
	}
	return unix.ErrnoName(r.Errno)
}

// Allows reports whether the call could fail so in a situation.
func (r Rule) Allows(s abi.Situation) bool { return s&r.When == r.When }

// A call has one errno for each way in which programs go on from it. There is no EINTR, which only comes with the
// run of a handler, and no EPIPE, which comes with a signal. A pipe or a Unix socket may lead back to the program itself,
// which then knows that it is sound. A regular file is read in whole or not at all.
var (
	noMemory     = []Rule{{unix.ENOMEM, 0}}
	noGrowth     = []Rule{{unix.ENOMEM, abi.Grows}}
	noDescriptor = []Rule{{unix.EMFILE, 0}}
	reading      = []Rule{{unix.EIO, abi.OnFile}, {unix.ECONNRESET, abi.OnTCP}, {0, abi.OnTCP | abi.Divisible}}
	sending      = []Rule{{unix.ECONNRESET, abi.OnTCP}, {0, abi.OnTCP | abi.Divisible}, {unix.EAGAIN, abi.OnTCP | abi.Nonblocking}, {unix.ENOBUFS, abi.OnUDP}}
	storing      = []Rule{{unix.ENOSPC, abi.OnFile | abi.Writable}, {0, abi.OnFile | abi.Writable | abi.Divisible}}
	writing      = slices.Concat(storing, sending)
	// NFS tells of a failed write only then.
	flushing = []Rule{{unix.EIO, abi.OnFile | abi.Writable}}
)

// Calls has them all, by their index in abi.Failures.
var Calls = []Call{
	{},
	{Name: "malloc", Shape: abi.Allocates, Symbols: []string{"malloc"}, Sizes: 0b1, Rules: noMemory},
	{Name: "calloc", Shape: abi.Allocates, Symbols: []string{"calloc"}, Sizes: 0b11, Rules: noMemory},
	{Name: "realloc", Shape: abi.Reallocates, Symbols: []string{"realloc"}, Sizes: 0b10, Rules: noGrowth},
	{Name: "reallocarray", Shape: abi.Reallocates, Symbols: []string{"reallocarray"}, Sizes: 0b110, Rules: noGrowth},
	{Name: "memalign", Shape: abi.Allocates, Symbols: []string{"memalign", "aligned_alloc"}, Sizes: 0b10, Rules: noMemory},
	{Name: "posix_memalign", Shape: abi.Allocates, Symbols: []string{"posix_memalign"}, Sizes: 0b100, Rules: noMemory},
	// An allocator's own mappings differ between builds, and it fails as a whole anyway.
	{Name: "mmap", Numbers: []int{unix.SYS_MMAP}, Rules: []Rule{{unix.ENOMEM, abi.Direct}}},

	{Name: "open", Numbers: []int{unix.SYS_OPEN, unix.SYS_OPENAT, unix.SYS_CREAT}, Rules: noDescriptor},
	{Name: "read", Shape: abi.Reads, Numbers: []int{unix.SYS_READ, unix.SYS_PREAD64}, Rules: reading},
	{Name: "readv", Shape: abi.UsesDescriptor, Numbers: []int{unix.SYS_READV, unix.SYS_PREADV, unix.SYS_RECVMSG}, Rules: reading[:2]},
	{Name: "write", Shape: abi.Writes, Numbers: []int{unix.SYS_WRITE, unix.SYS_PWRITE64}, Rules: writing},
	{Name: "writev", Shape: abi.WritesParts, Numbers: []int{unix.SYS_WRITEV, unix.SYS_PWRITEV}, Rules: writing},
	{Name: "close", Shape: abi.Closes, Numbers: []int{unix.SYS_CLOSE}, Rules: flushing},
	{Name: "fsync", Shape: abi.UsesDescriptor, Numbers: []int{unix.SYS_FSYNC, unix.SYS_FDATASYNC}, Rules: flushing},
	{Name: "ftruncate", Shape: abi.UsesDescriptor, Numbers: []int{unix.SYS_FTRUNCATE}, Rules: flushing},
	{Name: "getdents", Numbers: []int{unix.SYS_GETDENTS64}, Rules: []Rule{{unix.EIO, 0}}},
	{Name: "mkdir", Numbers: []int{unix.SYS_MKDIR, unix.SYS_MKDIRAT}, Rules: noMemory},
	{Name: "rename", Numbers: []int{unix.SYS_RENAME, unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2}, Rules: noMemory},
	{Name: "dup", Numbers: []int{unix.SYS_DUP}, Rules: noDescriptor},
	{Name: "pipe", Numbers: []int{unix.SYS_PIPE, unix.SYS_PIPE2}, Rules: noDescriptor},
	{Name: "epoll_create", Numbers: []int{unix.SYS_EPOLL_CREATE, unix.SYS_EPOLL_CREATE1}, Rules: noDescriptor},
	{Name: "clone", Numbers: []int{unix.SYS_CLONE, unix.SYS_CLONE3, unix.SYS_FORK, unix.SYS_VFORK}, Rules: []Rule{{unix.EAGAIN, 0}}},

	{Name: "socket", Numbers: []int{unix.SYS_SOCKET, unix.SYS_SOCKETPAIR}, Rules: noDescriptor},
	{Name: "accept", Numbers: []int{unix.SYS_ACCEPT, unix.SYS_ACCEPT4}, Rules: noDescriptor},
	{Name: "bind", Shape: abi.UsesDescriptor, Numbers: []int{unix.SYS_BIND}, Rules: []Rule{{unix.EADDRINUSE, abi.OnTCP}, {unix.EADDRINUSE, abi.OnUDP}}},
	{Name: "connect", Shape: abi.UsesDescriptor, Numbers: []int{unix.SYS_CONNECT}, Rules: []Rule{{unix.EADDRNOTAVAIL, abi.OnTCP}}},
	{Name: "recv", Shape: abi.Reads, Numbers: []int{unix.SYS_RECVFROM}, Flags: 3, Rules: reading[1:]},
	{Name: "send", Shape: abi.Writes, Numbers: []int{unix.SYS_SENDTO}, Flags: 3, Rules: sending},
	{Name: "sendmsg", Shape: abi.UsesDescriptor, Numbers: []int{unix.SYS_SENDMSG}, Flags: 2, Rules: sending},
}

// Linked has the allocator that is linked into a program, if any: the address of each call's function, by its name.
type Linked struct {
	Functions map[string]uint64 `json:"functions"`
	// Main is that function, in a static program.
	Main uint64 `json:"main,omitempty"`
	// IsGlibcs is set if it is known to be that.
	IsGlibcs bool `json:"glibc,omitempty"`
}

// Table is Calls for the code that runs inside or beside the program.
func Table(linked Linked) (t abi.Failures) {
	allocators, rules := t.Allocators[:0], t.Rules[:0]
	for i, c := range Calls {
		t.Calls[i] = abi.FailingCall{Name: word(c.Name), Shape: c.Shape, Sizes: c.Sizes, Flags: c.Flags}
		for _, symbol := range c.Symbols {
			a := abi.Allocator{Symbol: word(symbol), Addr: linked.Functions[c.Name], Call: uint32(i)}
			if linked.IsGlibcs {
				a.IsGlibcs = 1
			}
			allocators = append(allocators, a)
		}
		for _, number := range c.Numbers {
			t.CallOf[number] = uint8(i)
		}
		for _, r := range c.Rules {
			rules = append(rules, abi.FailureRule{Result: word(r.Result()), Call: uint8(i), Errno: uint8(r.Errno), When: r.When})
		}
	}
	t.Main = linked.Main
	copy(t.Runtimes[:], strings.Join(symbols.RuntimeLibraries, "\x00"))
	return t
}

func word(text string) (w [16]uint8) {
	copy(w[:len(w)-1], text)
	return w
}
