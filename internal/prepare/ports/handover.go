package ports

import (
	"net/netip"
	"slices"
	"syscall"

	"spotfuzz/exec"
	"spotfuzz/internal/prepare/evidence"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/messages"
)

// givenAddress is for a server that has none of its own. No common service has the port, so no back end is at it.
var givenAddress = netip.MustParseAddrPort("127.0.0.1:17777")

// handovers has what each starter can give, in the order of trial. Reading works on a datagram
// socket too, so a program gets one only if it has refused a connection, or has asked for a sender there.
var handovers = map[string][]messages.Socket{
	messages.Inetd: {
		{Handover: abi.HandoverInetd, Type: syscall.SOCK_STREAM, IP: givenAddress},
		{Handover: abi.HandoverInetdWait, Type: syscall.SOCK_DGRAM, IP: givenAddress},
		{Handover: abi.HandoverInetdWait, Type: syscall.SOCK_STREAM, IP: givenAddress},
		{Handover: abi.HandoverInetd, Type: syscall.SOCK_STREAM, Path: "@server"},
	},
	messages.Systemd: {
		{Handover: abi.HandoverSystemd, Type: syscall.SOCK_STREAM, IP: givenAddress},
		{Handover: abi.HandoverSystemdAccept, Type: syscall.SOCK_STREAM, IP: givenAddress},
		{Handover: abi.HandoverSystemd, Type: syscall.SOCK_DGRAM, IP: givenAddress},
		{Handover: abi.HandoverSystemd, Type: syscall.SOCK_STREAM, Path: "@server"},
		{Handover: abi.HandoverSystemd, Type: syscall.SOCK_DGRAM, Path: "@server"},
		{Handover: abi.HandoverSystemd, Type: syscall.SOCK_SEQPACKET, Path: "@server"},
	},
}

// Starters lists those whose socket the program may be waiting for.
func (s Survey) Starters() (starters []string) {
	if slices.ContainsFunc(s.Sockets, func(s messages.Socket) bool { return !s.Client }) && !s.Stdio.Needs {
		return nil
	}
	takesFile := s.ReadsInput || s.Stdio.maps
	refusesFile := s.Stdio.measures && s.Ending.Happened && s.Ending.Status != 0
	if s.Stdio.Needs || !takesFile && (s.Stdio.Asks || refusesFile) {
		starters = append(starters, messages.Inetd)
	}
	// Its look at LISTEN_FDS takes no system call, so only a trial tells.
	if !takesFile && len(s.Sockets) == 0 {
		starters = append(starters, messages.Systemd)
	}
	return starters
}

// FindHandover starts the program as each starter can, and returns the first socket from which it takes a connection or a message.
func FindHandover(p exec.Program, want messages.Port, starters []string) (messages.Socket, bool) {
	p.NoSandbox = false
	for _, starter := range starters {
		for _, socket := range handovers[starter] {
			if socket = want.Place(socket); !want.Matches(socket) {
				continue
			}
			use, err := evidence.GiveSocket(p, socket)
			wantsDatagram := socket.IsAccepted() && use.AsksSender && !use.AsksPeer
			if use.Accepts || use.Reads && !wantsDatagram {
				return socket, true
			}
			if err != nil || !use.Tries && !use.Reads { // it would ignore the others too
				break
			}
		}
	}
	return messages.Socket{}, false
}
