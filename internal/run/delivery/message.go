package delivery

import (
	"cmp"
	"fmt"
	"io"

	"spotfuzz/exec"
	"spotfuzz/internal/run/converse"
	"spotfuzz/internal/run/delivery/dialogs"
	"spotfuzz/internal/run/tlspeer"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
	"spotfuzz/internal/target/messages"
)

// asMessages sends the parts of an input to a server's socket, or a client's.
func asMessages(p exec.Program, d *Delivery) bool {
	if p.Socket == "" {
		return false
	}
	socket, err := messages.ParseSocket(p.Socket)
	backEnds, badBackEnd := parseBackEnds(p.BackEnds)
	d.Form, d.Err, d.Serves, d.Peer = messages.Form, cmp.Or(err, badBackEnd), true, &Peer{socket: socket, backEnds: backEnds, tls: tlspeer.For(p)}
	// A word on a line gets a program that waits for a line's end as far as comparing the word.
	d.Blank, d.BlankName = d.Form.Of([]byte("hello\r\n")), "hello"
	d.Import = func(r dialogs.Reader) dialogs.Reader {
		r.Socket, r.Form, r.TLS = socket, d.Form, d.Peer.tls.Use
		return r
	}
	d.Contents = func(input.Input) []byte { return nil }
	d.Counters, d.Simulate = abi.ReplyRoom, d.Peer.simulate
	d.Unawaited = fmt.Sprintf("never waited for a message (%s)", p.Socket)
	d.Shell = func(_, place string) Shell {
		shell := Shell{Word: place, Helper: d.Peer.script, StartHelper: `python3 "$0" &`, About: aboutMessages}
		if socket.Client || len(backEnds) > 0 { // it waits for the script's first line, which says that that listens
			shell.StartHelper = `{ python3 -u "$0" & } | { read -r line; printf '%s\n' "$line"; cat <&3 & } 3<&0;`
		} else if socket.Starter() != "" {
			shell.StartHelper, shell.Wraps = `exec python3 "$0" --start "$@";`, true
		}
		return shell
	}
	return true
}

func parseBackEnds(texts []string) (sockets []messages.Socket, _ error) {
	if len(texts) > abi.MaxBackEnds {
		return nil, fmt.Errorf("at most %d back ends can accept from the start", abi.MaxBackEnds)
	}
	for _, text := range texts {
		socket, err := messages.ParseSocket(text)
		if err != nil {
			return nil, err
		}
		sockets = append(sockets, socket)
	}
	return sockets, nil
}

const aboutMessages = "It is a list of messages, each after its length in 32 little-endian bits.\n" +
	"`python3 " + HelperName + " [ADDRESS]` holds the same conversation with a program that you start yourself. The command is:"

// Peer is the other end of a program's socket.
type Peer struct {
	socket   messages.Socket
	backEnds []messages.Socket // those that accept from the start
	scratch  string
	tls      tlspeer.Settings
}

// In returns the peer of the processes that have this scratch folder. A nil one stays so.
func (p *Peer) In(scratch string) *Peer {
	if p == nil {
		return nil
	}
	return &Peer{p.socket.In(scratch), p.backEnds, scratch, p.tls}
}

// Socket is the program's end.
func (p *Peer) Socket() messages.Socket { return p.socket }

// Where names the socket for the user.
func (p *Peer) Where() string { return p.socket.Where() }

// Folders lists those in which the program and its back ends must be able to make their sockets.
func (p *Peer) Folders() []string {
	if p == nil {
		return nil
	}
	return append(messages.Folders(p.socket), messages.Folders(p.backEnds...)...)
}

// Variables is the socket's, and none for a nil Peer.
func (p *Peer) Variables(pid int) []string {
	if p == nil {
		return nil
	}
	return p.socket.Variables(pid)
}

// Furnish readies a network for a program on the simulated kernel, which asks the real one about interfaces and groups.
func (p *Peer) Furnish(host converse.Host) error { return converse.Furnish(host, p.socket) }

// Prepare is converse.Prepare.
func (p *Peer) Prepare(host converse.Host, dir string, in input.Input, observe func(converse.Event)) (*converse.Conversation, error) {
	return converse.Prepare(host, dir, p.scratch, p.socket, p.backEnds, p.tls, messages.Form.Main(in), observe)
}

// Transcript is converse.Transcript.
func (p *Peer) Transcript(out io.Writer) func(converse.Event) {
	return converse.Transcript(out, p.socket)
}

func (p *Peer) simulate(shared *abi.Shared, scratch string, first uint32) []abi.Span {
	socket, described := p.socket.In(scratch), &shared.Socket
	described.Type, described.ReplyCounters = uint32(socket.Type), first
	described.TLS = p.tls.Use
	described.At, described.Handover, described.Delay = socket.Endpoint(), socket.Handover, uint32(socket.Delay.Milliseconds())
	for i, at := range p.backEnds {
		described.BackEnds[i] = messages.BackEndAt(at).Encode(scratch)
	}
	if socket.Client {
		described.IsClient = 1
	}
	if first == 0 {
		return nil
	}
	return []abi.Span{{Offset: first, Size: abi.ReplyCounters}}
}
