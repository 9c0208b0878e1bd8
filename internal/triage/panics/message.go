package panics

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/run/tracer"
	"spotfuzz/internal/triage/unwind"
)

// log keeps the lines of stderr that speak of a panic, each with the one that follows.
type log struct {
	line, kept []byte
	keepsNext  bool
}

const (
	longestMessage = 400
	// logSize is room for thousands of panics that the program expects, before the one that it does not.
	logSize = 1 << 20
)

func (l *log) add(p []byte) {
	for part := range bytes.Lines(p) {
		l.line = append(l.line, part[:min(len(part), max(0, unix.PathMax-len(l.line)))]...)
		if part[len(part)-1] != '\n' {
			continue
		}
		speaks := bytes.Contains(l.line, []byte("panic"))
		if len(l.kept) > logSize {
			l.kept = l.kept[logSize/2:]
		}
		if speaks || l.keepsNext {
			l.kept = append(append(l.kept, bytes.TrimSuffix(l.line, []byte("\n"))...), '\n')
		}
		l.line, l.keepsNext = l.line[:0], speaks
	}
}

// These are Go's runtime, net/http, and Rust before and since release 1.73.
const (
	goFatal  = `(?m)^panic: (.*?)(?: \[recovered.*)?$`
	goServed = `panic serving \S+: (.*)`
	rustOld  = `panicked at '(.*)', %s\n`
	rustNew  = `panicked at %s:\n(.*)`
)

// message returns what the program last printed for a panic, or "".
func (l *log) message(p *Panic) string {
	patterns := []string{goServed}
	if source := regexp.QuoteMeta(p.Source); strings.Contains(p.Source, ".rs:") {
		patterns = []string{fmt.Sprintf(rustNew, source), fmt.Sprintf(rustOld, source)}
	} else if p.Ending == EndsProcess {
		patterns = []string{goFatal}
	}
	for _, pattern := range patterns {
		if all := regexp.MustCompile(pattern).FindAllSubmatch(l.kept, -1); all != nil {
			message := all[len(all)-1][1]
			return strings.ToValidUTF8(string(message[:min(len(message), longestMessage)]), "")
		}
	}
	return ""
}

// goValue is what a Go program gave to panic.
type goValue struct {
	// fromRuntime is set for a failed check of the runtime's: a runtime.Error.
	fromRuntime, isString bool
	// text is what can be told of it without calling its methods.
	text string
}

// readValue is at runtime.gopanic, whose argument is a type and a pointer.
func (s *stop) readValue(frames []unwind.Frame) (v goValue) {
	const kindField, kindMask, kindString = 23, 31, 24 // of internal/abi.Type
	var caller string
	if len(frames) > 1 {
		caller = s.name(frames[1])
	}
	kind := s.task.Read(s.registers.Rax+kindField, 1)
	v.fromRuntime = inGoRuntime.MatchString(caller)
	v.isString = len(kind) == 1 && kind[0]&kindMask == kindString
	words, readable := tracer.Value[[2]uint64](s.task, s.registers.Rbx)
	if !readable {
		return v
	}
	// Strings, and errors such as those of errors.New and fmt.Errorf, start with their text.
	v.text = textAt(s.task, words[0], min(words[1], longestMessage))
	switch {
	case strings.Contains(caller, "Bounds"), strings.Contains(caller, "goPanic"):
		v.text = fmt.Sprintf("runtime error: index or slice bound %d is out of range, with limit %d", int64(words[0]), int64(words[1]))
	case strings.Contains(caller, "panicdottype"):
		v.text = "interface conversion: the value has another type"
	case v.fromRuntime && v.text != "":
		v.text = "runtime error: " + v.text
	}
	return v
}

// textAt returns "" unless there is text at addr.
func textAt(task tracer.Task, addr, size uint64) string {
	text := task.Read(addr, int(min(size, unix.PathMax)))
	if uint64(len(text)) != size || !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 {
		return ""
	}
	return string(text)
}
