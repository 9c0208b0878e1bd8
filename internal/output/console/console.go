// Package console is what every command does at a terminal: notes, JSON, progress and Ctrl-C.
package console

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/term"

	"spotfuzz/internal/base/safetext"
)

const notePrefix = "spotfuzz:"

// Notef tells the user something on stderr.
func Notef(format string, args ...any) {
	stderr.note(safetext.Lines(fmt.Sprintf(format, args...)))
}

// PrintJSON is how every --json flag prints.
func PrintJSON(value any) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := os.Stdout.Write(safetext.JSON(text.Bytes()))
	return err
}

// UntilInterrupted ends at Ctrl-C, or when the terminal or the system tells us to stop.
func UntilInterrupted() (context.Context, context.CancelFunc) {
	return signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
}

// Shown passes a program's output on whole, except that a terminal gets only text.
func Shown(file *os.File) io.Writer {
	if !term.IsTerminal(int(file.Fd())) {
		return file
	}
	return textWriter{file}
}

type textWriter struct{ io.Writer }

func (w textWriter) Write(p []byte) (int, error) {
	_, err := io.WriteString(w.Writer, safetext.Lines(string(p)))
	return len(p), err
}
