package forkserver

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"
)

// A segment is System V shared memory, which AFL's targets expect. It is marked
// for removal at once, so it cannot outlive us; Linux still lets others attach.
type segment struct {
	id  int
	mem []byte
}

func newSegment(size int) (segment, error) {
	const noReserve = 0o10000 // SHM_NORESERVE: the room for long inputs is seldom used
	id, err := unix.SysvShmGet(unix.IPC_PRIVATE, size, unix.IPC_CREAT|noReserve|0o600)
	if err != nil {
		return segment{}, fmt.Errorf("making %d bytes of shared memory (see the kernel.shm* settings): %w", size, err)
	}
	mem, err := unix.SysvShmAttach(id, 0, 0)
	_, removal := unix.SysvShmCtl(id, unix.IPC_RMID, nil)
	return segment{id, mem}, errors.Join(err, removal)
}

func (s segment) setting(name string) string { return fmt.Sprintf("%s=%d", name, s.id) }

func (s *segment) close() error {
	mem := s.mem
	if s.mem = nil; mem == nil {
		return nil
	}
	return unix.SysvShmDetach(mem)
}
