package messages

import (
	"fmt"
	"strconv"
	"syscall"
	"time"

	"spotfuzz/internal/target/abi"
)

// The programs that start a server with its socket.
const (
	Inetd   = "inetd"
	Systemd = "systemd"
)

// serverRoles has the word with which a server's Socket is written.
var serverRoles = []string{
	abi.HandoverNone: "listen", abi.HandoverInetd: "inetd", abi.HandoverInetdWait: "inetd-wait",
	abi.HandoverSystemd: "systemd", abi.HandoverSystemdAccept: "systemd-accept",
}

// Starter is Inetd or Systemd, or "" for a program that opens its socket itself.
func (s Socket) Starter() string {
	switch s.Handover {
	case abi.HandoverNone:
		return ""
	case abi.HandoverInetd, abi.HandoverInetdWait:
		return Inetd
	}
	return Systemd
}

// Descriptors lists where the program finds the socket that it is given.
func (s Socket) Descriptors() []int {
	return map[string][]int{Inetd: {syscall.Stdin, syscall.Stdout}, Systemd: {abi.ListenFD}}[s.Starter()]
}

// IsAccepted reports whether the program is given one connection, and can take no other.
func (s Socket) IsAccepted() bool {
	return s.Handover == abi.HandoverInetd || s.Handover == abi.HandoverSystemdAccept
}

// IsOnDemand reports whether the first connection or datagram is there before the program starts.
func (s Socket) IsOnDemand() bool {
	return s.Handover != abi.HandoverNone && s.Handover != abi.HandoverSystemd
}

// ListenPid starts the variable by which systemd says whom its sockets are for.
const ListenPid = "LISTEN_PID="

// Notify is where a server of systemd's reports its state.
var Notify = Socket{Client: true, Type: syscall.SOCK_DGRAM, Path: "@" + abi.NotifyName}

// Variables are those that come with the socket. If pid is 0, the one that starts with ListenPid is left for the process to complete.
func (s Socket) Variables(pid int) []string {
	if s.Starter() != Systemd {
		return nil
	}
	owner := ListenPid
	if pid != 0 {
		owner += strconv.Itoa(pid)
	}
	return []string{"LISTEN_FDS=1", "NOTIFY_SOCKET=" + Notify.Path, owner}
}

// RealDelay is the Delay for a program on the real kernel, where work takes time too and timers fire late.
func (s Socket) RealDelay() time.Duration {
	if s.Delay == 0 {
		return 0
	}
	return s.Delay + s.Delay/4 + abi.MessagePause
}

// role is what String has before the address.
func (s Socket) role() string {
	switch {
	case s.Client:
		return "connect"
	case s.Delay > 0:
		return fmt.Sprintf("%s+%v", serverRoles[s.Handover], s.Delay)
	}
	return serverRoles[s.Handover]
}
