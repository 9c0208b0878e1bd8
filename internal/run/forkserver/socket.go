package forkserver

import (
	"bytes"
	"fmt"

	"spotfuzz/internal/target/abi"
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
	described.Size = uint32(copy(described.Address[:], socket.Sockaddr()))
	if socket.Client {
		described.IsClient = 1
	}
	if s.mapSize != 0 {
		described.ReplyCounters = uint32(s.mapSize - abi.ReplyRoom)
		s.windows = append(s.windows, abi.Span{Offset: described.ReplyCounters, Size: abi.ReplyCounters})
	}
	return described, nil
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
