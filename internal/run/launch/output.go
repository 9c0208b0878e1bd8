package launch

import (
	"errors"
	"io"
	"os"
	"time"
)

// Relay passes on what a program writes to File.
type Relay struct {
	File *os.File

	reader *os.File
	done   chan struct{}
}

// NewRelay starts a relay, which Finish must end. If w fails, the rest is dropped.
func NewRelay(w io.Writer) (*Relay, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	r := &Relay{File: writer, reader: reader, done: make(chan struct{})}
	go func() {
		defer close(r.done)
		_, _ = io.Copy(w, reader)
		_, _ = io.Copy(io.Discard, reader)
	}()
	return r, nil
}

// Finish waits for the last of the output. Call it when the program has ended.
func (r *Relay) Finish() {
	if err := r.File.Close(); !errors.Is(err, os.ErrClosed) {
		// A process that left its group may hold the pipe open for ever.
		_ = r.reader.SetReadDeadline(time.Now().Add(2 * time.Second))
		<-r.done
		r.reader.Close()
	}
}

// Capture is a Relay that keeps the first MaxOutput bytes.
type Capture struct {
	*Relay
	data []byte
}

// NewCapture starts a capture, which Finish must end.
func NewCapture() (c *Capture, err error) {
	c = new(Capture)
	c.Relay, err = NewRelay(c)
	return c, err
}

func (c *Capture) Write(p []byte) (int, error) {
	c.data = append(c.data, p[:min(len(p), MaxOutput-len(c.data))]...)
	return len(p), nil
}

// Finish returns what was written.
func (c *Capture) Finish() []byte {
	c.Relay.Finish()
	return c.data
}
