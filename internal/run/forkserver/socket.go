package forkserver

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strings"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/messages"
)

// describeSocket tells the agent of the program's socket, if it has one, and adds a window for its replies.
func (s *Server) describeSocket() (described abi.Socket, err error) {
	if s.program.Socket == "" {
		return described, nil
	}
	socket, err := s.launcher.Socket()
	if err != nil {
		return described, err
	}
	described.Type = uint32(socket.Type)
	described.Size = uint32(copy(described.Address[:], sockaddr(socket)))
	if socket.Client {
		described.IsClient = 1
	}
	if s.mapSize != 0 {
		described.ReplyCounters = uint32(s.mapSize - abi.ReplyRoom)
		s.windows = append(s.windows, abi.Span{Offset: described.ReplyCounters, Size: abi.ReplyCounters})
	}
	return described, nil
}

// sockaddr lays an address out as the kernel takes it.
func sockaddr(s messages.Socket) []byte {
	port, ip := binary.BigEndian.AppendUint16(nil, s.IP.Port()), s.IP.Addr().AsSlice()
	switch {
	case s.InFiles():
		return append([]byte{unix.AF_UNIX, 0}, s.Path...)
	case s.Path != "":
		return append([]byte{unix.AF_UNIX, 0, 0}, strings.TrimPrefix(s.Path, "@")...)
	case s.IP.Addr().Is4():
		return bytes.Join([][]byte{{unix.AF_INET, 0}, port, ip, make([]byte, 8)}, nil)
	}
	return bytes.Join([][]byte{{unix.AF_INET6, 0}, port, make([]byte, 4), ip, make([]byte, 4)}, nil)
}

func (s *Server) neverListened(cause error) error {
	return fmt.Errorf("under the simulated kernel the program never waited for a message (%s): %w", s.program.Socket, cause)
}

// Replies returns the start of what the program has sent in forked runs, and forgets it.
func (s *Server) Replies() []byte {
	if s.agent == nil {
		return nil
	}
	kept := &s.agent.shared.Replies
	size := min(int(kept.Size), len(kept.Text)) // the program can spoil it
	kept.Size = 0
	return bytes.Clone(kept.Text[:size])
}
