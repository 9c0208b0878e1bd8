package verify

import (
	"bytes"
	"fmt"
	"slices"

	"spotfuzz/exec"
	"spotfuzz/internal/run/launch"
)

// pattern is what all runs of the original on one input have in common.
type pattern struct {
	ending       string // empty if it varies
	stdout, errs stream
}

func newPattern(o launch.Outcome) *pattern {
	return &pattern{ending(o.Result), newStream(o.Stdout), newStream(o.Stderr)}
}

// widen makes the pattern allow one more run of the original.
func (p *pattern) widen(o launch.Outcome) {
	if ending(o.Result) != p.ending {
		p.ending = ""
	}
	p.stdout.widen(o.Stdout)
	p.errs.widen(o.Stderr)
}

// mismatch says how a run departs from the pattern, or "" if it does not.
func (p *pattern) mismatch(o launch.Outcome) string {
	if got := ending(o.Result); p.ending != "" && got != p.ending {
		return fmt.Sprintf("the original %s, the rewritten program %s", p.ending, got)
	}
	if m := p.stdout.mismatch(o.Stdout); m != "" {
		return "standard output " + m
	}
	if m := p.errs.mismatch(o.Stderr); m != "" {
		return "standard error " + m
	}
	return ""
}

func ending(r exec.Result) string {
	switch {
	case r.Status == exec.TimedOut:
		return "does not finish"
	case r.Signal != 0:
		return fmt.Sprintf("dies of signal %d (%v)", r.Signal, r.Signal)
	}
	return fmt.Sprintf("exits with status %d", r.ExitCode)
}

// stream is the pattern of one output. What varies is left out at the finest
// level that still lines up: a word, else a line, else everything.
type stream struct {
	lines  []line
	varies bool // the number of lines does
}

type line struct {
	text []byte // as first seen
	// words is set once the line has varied, with nil for each word that has.
	words  [][]byte
	varies bool // the number of words does
}

func splitLines(output []byte) [][]byte { return bytes.Split(output, []byte("\n")) }

func newStream(output []byte) (s stream) {
	for _, text := range splitLines(output) {
		s.lines = append(s.lines, line{text: text})
	}
	return s
}

func (s *stream) widen(output []byte) {
	texts := splitLines(output)
	if len(texts) != len(s.lines) {
		s.varies = true
		return
	}
	for i, text := range texts {
		s.lines[i].widen(text)
	}
}

func (s *stream) mismatch(output []byte) string {
	if s.varies {
		return ""
	}
	texts := splitLines(output)
	for i := range min(len(texts), len(s.lines)) {
		if !s.lines[i].allows(texts[i]) {
			return fmt.Sprintf("has %.80q at line %d, where the original's has %.80q", texts[i], i+1, s.lines[i].text)
		}
	}
	if len(texts) != len(s.lines) {
		return fmt.Sprintf("has %d lines, where the original's has %d", len(texts)-1, len(s.lines)-1)
	}
	return ""
}

func (l *line) widen(text []byte) {
	if l.allows(text) {
		return
	}
	if l.words == nil {
		l.words = bytes.Fields(l.text)
	}
	words := bytes.Fields(text)
	if len(words) != len(l.words) {
		l.varies = true
		return
	}
	for i, word := range words {
		if !bytes.Equal(word, l.words[i]) {
			l.words[i] = nil
		}
	}
}

func (l *line) allows(text []byte) bool {
	if l.varies || bytes.Equal(text, l.text) {
		return true
	}
	return l.words != nil && slices.EqualFunc(l.words, bytes.Fields(text), func(want, got []byte) bool {
		return want == nil || bytes.Equal(want, got)
	})
}
