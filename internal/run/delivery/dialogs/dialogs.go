// Package dialogs turns the files that users have into inputs for a server or a
// client: captures, AFLNet's files and plain files.
package dialogs

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"spotfuzz/internal/run/delivery/capture"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
	"spotfuzz/internal/target/messages"
)

// Reader reads files for one program.
type Reader struct {
	Socket messages.Socket
	Form   input.Form
	TLS    abi.TLSUse
	// Split says how to cut files that are not captures. With messages.Auto, a
	// file whose lengths add up is taken to be a list already.
	Split messages.Split
	// Workspace is the folder whose stored inputs are lists, whatever Split says.
	Workspace string
	// Notef tells the user what was left out.
	Notef func(format string, args ...any)
}

// Read returns the inputs in a file: one, or for a capture one for each conversation, with
// the connections that it has led to, and one for each group of clients that were connected at once.
// An input may be longer than input.MaxSize.
func (r Reader) Read(path string) ([]input.Input, error) {
	path = replayable(path)
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	buffered := bufio.NewReader(file)
	if capture.Is(buffered) && !r.stored(path) {
		inputs, err := r.readCapture(file, buffered)
		if err == nil {
			inputs, err = r.withoutTLS(path, inputs)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		return inputs, nil
	}
	data, err := io.ReadAll(io.LimitReader(buffered, 2*input.MaxSize))
	switch {
	case err != nil:
		return nil, err
	case r.stored(path) || bytes.HasPrefix(data, []byte(input.Mark)) || r.Split == messages.Auto && r.Form.Exact(data):
		in := r.Form.Parse(nil, data)
		for _, part := range r.Form.Main(in).Parts {
			if _, err := messages.ParseStep(part.Name); err != nil {
				return nil, fmt.Errorf("cannot use %s: %w", path, err)
			}
		}
		return []input.Input{in}, nil
	}
	return []input.Input{r.Form.Of(r.Split.Cut(data)...)}, nil
}

// stored reports whether a campaign of the workspace saved the file.
func (r Reader) stored(path string) bool {
	path, err := filepath.Abs(path)
	return err == nil && strings.HasPrefix(filepath.Base(path), "id:") && filepath.Dir(filepath.Dir(filepath.Dir(path))) == r.Workspace
}

// replayable swaps a file in AFLNet's queue, which has no lengths, for its twin that has.
func replayable(path string) string {
	twin := filepath.Join(filepath.Dir(path), "..", "replayable-queue", filepath.Base(path))
	if _, err := os.Stat(twin); err == nil && filepath.Base(filepath.Dir(path)) == "queue" {
		return twin
	}
	return path
}

func (r Reader) readCapture(file *os.File, contents *bufio.Reader) ([]input.Input, error) {
	all, err := capture.Read(contents)
	if err != nil {
		return nil, err
	}
	var inputs []input.Input
	incomplete := 0
	mains, isMain := r.relevant(slices.Clone(all)), map[*capture.Conversation]bool{}
	for _, c := range mains {
		isMain[c] = true
	}
	others := slices.DeleteFunc(all, func(c *capture.Conversation) bool { return isMain[c] })
	for _, c := range mains {
		if c.Incomplete {
			incomplete++
		}
		if len(c.Said[r.peerSide(c)]) > 0 {
			inputs = append(inputs, inputOf(r.withRelated(c, messages.Link{}, others)))
		}
	}
	if mains = slices.DeleteFunc(mains, func(c *capture.Conversation) bool {
		return c.Datagrams || len(c.Said[r.peerSide(c)]) == 0 || c.Ports[1-r.peerSide(c)] != r.Socket.IP.Port()
	}); !r.Socket.Client {
		for _, turns := range r.together(mains, others) {
			inputs = append(inputs, inputOf(turns))
		}
	}
	switch {
	case len(inputs) == 0 && incomplete > 0:
		return nil, errors.New("the capture lacks the data of its packets; capture whole packets, as `tcpdump -s 0` does")
	case len(inputs) == 0:
		return nil, fmt.Errorf("the capture has no message for the program, which takes %s", r.wanted())
	case incomplete > 0:
		r.Notef("%s: conversations that stop where the capture lacks data: %d", file.Name(), incomplete)
	}
	return inputs, nil
}

func (r Reader) wanted() string {
	sender, transport := "client", "TCP"
	if r.Socket.Client {
		sender = "server"
	}
	if r.Socket.Type == syscall.SOCK_DGRAM {
		transport = "UDP"
	}
	return fmt.Sprintf("what a %s sends over %s", sender, transport)
}

// relevant keeps the conversations on the program's transport and port. If none
// is on that port, the capture was made with another, and all ports count.
func (r Reader) relevant(all []*capture.Conversation) []*capture.Conversation {
	all = slices.DeleteFunc(all, func(c *capture.Conversation) bool { return c.Datagrams != (r.Socket.Type == syscall.SOCK_DGRAM) })
	onPort := slices.DeleteFunc(slices.Clone(all), func(c *capture.Conversation) bool { return !slices.Contains(c.Ports[:], r.Socket.IP.Port()) })
	if len(onPort) > 0 {
		return onPort
	}
	return all
}

// peerSide is the side of a conversation that speaks to the program.
func (r Reader) peerSide(c *capture.Conversation) int {
	server, port := 1, r.Socket.IP.Port()
	if c.Ports[0] == port && c.Ports[1] != port {
		server = 0
	}
	if r.Socket.Client {
		return server
	}
	return 1 - server
}
