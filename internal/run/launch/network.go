package launch

import (
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// Network reaches into the namespaces of a process that is about to be executed.
// An ordinary user's threads cannot enter those, so the stage makes each socket
// and hands it over. A socket belongs for good to the namespace that it was made in.
type Network struct {
	control *os.File
	root    *os.File
}

// socketRequest asks the stage for a socket, or to put the one that follows at a Descriptor, or, if it is zero, to go on.
type socketRequest struct {
	Family, Type int32
	Gives        bool
	Descriptor   int32
}

// Socket makes a socket in the program's network. It works only within BeforeExec.
func (n *Network) Socket(family, kind int) (*os.File, error) {
	if err := binary.Write(n.control, binary.LittleEndian, socketRequest{Family: int32(family), Type: int32(kind)}); err != nil {
		return nil, err
	}
	files, err := receiveFiles(n.control)
	if err != nil {
		return nil, err
	}
	return files[0], nil
}

// Give works only within BeforeExec, and for descriptors that the process has been started with.
func (n *Network) Give(socket *os.File, descriptors []int) error {
	for _, number := range descriptors {
		if err := binary.Write(n.control, binary.LittleEndian, socketRequest{Gives: true, Descriptor: int32(number)}); err != nil {
			return err
		}
		if err := sendFiles(n.control, int(socket.Fd())); err != nil {
			return err
		}
	}
	return nil
}

// Path is how we reach what the program sees at an absolute path, until the process is forgotten.
func (n *Network) Path(path string) string {
	return filepath.Join(DescriptorPath(int(n.root.Fd())), path)
}

func (n *Network) finish() error {
	return binary.Write(n.control, binary.LittleEndian, socketRequest{})
}

// serveSockets is the stage's side.
func serveSockets(control *os.File) error {
	for {
		var request socketRequest
		if err := binary.Read(control, binary.LittleEndian, &request); err != nil || request == (socketRequest{}) {
			return err
		}
		if err := request.serve(control); err != nil {
			return err
		}
	}
}

func (r socketRequest) serve(control *os.File) error {
	if r.Gives {
		files, err := receiveFiles(control)
		if err != nil {
			return err
		}
		return errors.Join(unix.Dup2(int(files[0].Fd()), int(r.Descriptor)), files[0].Close())
	}
	socket, err := unix.Socket(int(r.Family), int(r.Type)|unix.SOCK_CLOEXEC, 0)
	if errno, failed := err.(syscall.Errno); failed {
		_, err = control.Write([]byte{replyRefused, byte(errno)})
		return err
	}
	return errors.Join(sendFiles(control, socket), unix.Close(socket))
}

// A reply of the stage has two bytes, of which the first is one of these. Any
// other starts the text of its last words.
const (
	replyFiles   = iota // descriptors come with it
	replyRefused        // the second byte is an errno
)

func sendFiles(control *os.File, fds ...int) error {
	return unix.Sendmsg(int(control.Fd()), []byte{replyFiles, 0}, unix.UnixRights(fds...), nil, 0)
}

// receiveFiles returns at least one file, or an error.
func receiveFiles(control *os.File) (files []*os.File, err error) {
	const mostFiles = 2
	reply, rights := make([]byte, 2), make([]byte, unix.CmsgSpace(4*mostFiles))
	var n, size int
	for err = unix.EINTR; err == unix.EINTR; {
		n, size, _, _, err = unix.Recvmsg(int(control.Fd()), reply, rights, unix.MSG_CMSG_CLOEXEC)
	}
	switch {
	case err != nil:
		return nil, err
	case n == 0:
		return nil, io.ErrUnexpectedEOF
	case reply[0] == replyRefused:
		return nil, syscall.Errno(reply[1])
	case reply[0] != replyFiles:
		rest, _ := io.ReadAll(control)
		return nil, errors.New(string(reply[:n]) + string(rest))
	}
	messages, err := unix.ParseSocketControlMessage(rights[:size])
	if err != nil || len(messages) == 0 {
		return nil, unix.EMFILE // the kernel drops what it cannot give us
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	for _, fd := range fds {
		files = append(files, os.NewFile(uintptr(fd), "from the stage"))
	}
	return files, err
}
