package triage

import (
	"bytes"
	"slices"
	"strings"
)

// tail keeps the end of what is written to it.
type tail struct{ data []byte }

// tailSize holds a few lines, as a failed assertion or a panic prints.
const tailSize = 400

func (t *tail) Write(p []byte) (int, error) {
	const kept = 32 << 10 // a message may quote a long argument
	t.data = append(t.data, p...)
	t.data = t.data[:copy(t.data, t.data[max(0, len(t.data)-kept):])]
	return len(p), nil
}

func (t *tail) end() []byte { return t.data[max(0, len(t.data)-tailSize):] }

func (t *tail) lastLine() string {
	text := bytes.TrimSpace(t.end())
	return strings.TrimSpace(string(text[bytes.LastIndexByte(text, '\n')+1:]))
}

// lastWords is the last few lines, without the middle of any that is long.
func (t *tail) lastWords() (text string) {
	const half = tailSize / 4
	for _, line := range slices.Backward(strings.Split(string(t.data), "\n")) {
		if len(line) > 2*half {
			line = line[:half] + " " + line[len(line)-half:]
		}
		if text = line + "\n" + text; len(text) >= tailSize {
			break
		}
	}
	return text
}
