package launch

import (
	"fmt"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/run/generators"
	"spotfuzz/internal/run/heapcheck"
)

// SealedFile holds code that a program is to load, at DescriptorPath. Unlike a
// file in the scratch space it cannot be changed, nor lie on a noexec mount.
func SealedFile(name string, data []byte) (*os.File, error) {
	fd, err := unix.MemfdCreate(name, unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return nil, fmt.Errorf("making %s in memory: %w", name, err)
	}
	file := os.NewFile(uintptr(fd), name)
	if _, err = file.Write(data); err == nil {
		_, err = unix.FcntlInt(file.Fd(), unix.F_ADD_SEALS, unix.F_SEAL_WRITE|unix.F_SEAL_SHRINK|unix.F_SEAL_GROW)
	}
	if err != nil {
		file.Close()
		return nil, fmt.Errorf("making %s in memory: %w", name, err)
	}
	return file, nil
}

// DescriptorPath is the path by which a program opens one of its descriptors.
func DescriptorPath(fd int) string { return fmt.Sprint("/proc/self/fd/", fd) }

// These are where the program finds the libraries that we preload.
const allocatorFD, generatorsFD = 180, 183

var (
	allocator      = sync.OnceValues(func() (*os.File, error) { return SealedFile(heapcheck.Name, heapcheck.Library) })
	generatorsFile = sync.OnceValues(func() (*os.File, error) { return SealedFile("spotfuzz-generators", generators.Library) })
)
