package converse

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/messages"
)

// handOver does what inetd or systemd would before the program is executed, as the agent's handover.c does.
func (c *Conversation) handOver() error {
	socket := c.main.socket
	if socket.Handover == abi.HandoverNone {
		return nil
	}
	server := &link{site: c.site, socket: socket}
	defer server.Close()
	err := server.takeAddress()
	if err == nil && socket.Starter() == messages.Systemd {
		c.notices = &link{site: c.site, socket: messages.Notify}
		err = c.notices.takeAddress()
	}
	if err == nil && socket.IsOnDemand() {
		err = c.callAhead(server)
	}
	if err != nil {
		return err
	}
	given := server.conn
	if given == nil {
		given = server.listener
		c.listeners = []string{fmt.Sprintf("socket:[%d]", inodeOf(given))}
	}
	c.given = inodeOf(given)
	return c.host.Give(given, socket.Descriptors())
}

// callAhead makes the connection, or sends the datagram, for which the program is started.
func (c *Conversation) callAhead(server *link) error {
	if ok, _ := c.connect(); !ok || server.socket.IsAccepted() && !server.accept() {
		return errors.New("cannot connect to the socket that the program is to be given, at " + server.socket.Where())
	}
	// Every port that it opens is one that opens later.
	c.late[unix.SOCK_STREAM], c.late[unix.SOCK_DGRAM] = latePorts{}, latePorts{}
	if !c.main.datagrams() || len(c.list) == 0 || !c.list[0].isForMain() {
		return nil
	}
	first := &c.list[0]
	c.observe(Event{Kind: Sent, Data: first.data})
	_, err := c.main.write(&first.data)
	if first.data = nil; first.Action == abi.ActionNone {
		c.list = c.list[1:]
	}
	return err
}

// dropNotices keeps sd_notify from waiting on a full queue.
func (c *Conversation) dropNotices() {
	for more := c.notices != nil; more; {
		_, more = c.notices.read()
	}
}

func inodeOf(file *os.File) uint64 {
	var st unix.Stat_t
	_ = unix.Fstat(fd(file), &st) // a closed one has the inode 0
	return st.Ino
}
