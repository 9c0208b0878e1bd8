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

// departure is one way in which a run does not fit a pattern.
type departure struct {
	place
	text string
}

// place has no output for the ending, no line for the number of lines, and no word for a whole line. Both count from 1.
type place struct {
	output     string
	line, word int
}

// mismatch says how all of some runs depart from the pattern in one and the same place, or "" if there is
// none. A program whose output varies by chance may depart every time, but not always there.
func (p *pattern) mismatch(runs ...launch.Outcome) string {
	counts := map[place]int{}
	var last []departure
	for _, o := range runs {
		last = p.departures(o)
		for _, d := range last {
			counts[d.place]++
		}
	}
	for _, d := range last {
		if counts[d.place] == len(runs) {
			return d.text
		}
	}
	return ""
}

func (p *pattern) departures(o launch.Outcome) (all []departure) {
	if got := ending(o.Result); p.ending != "" && got != p.ending {
		all = append(all, departure{text: fmt.Sprintf("the original %s, the rewritten program %s", p.ending, got)})
	}
	return slices.Concat(all, p.stdout.departures("standard output", o.Stdout), p.errs.departures("standard error", o.Stderr))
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

func (s *stream) departures(name string, output []byte) (all []departure) {
	if s.varies {
		return nil
	}
	texts := splitLines(output)
	for i := range min(len(texts), len(s.lines)) {
		if !s.lines[i].allows(texts[i]) {
			text := fmt.Sprintf("%s has %.80q at line %d, where the original's has %.80q", name, texts[i], i+1, s.lines[i].text)
			for _, word := range s.lines[i].wrongWords(texts[i]) {
				all = append(all, departure{place{name, i + 1, word}, text})
			}
		}
	}
	if len(texts) != len(s.lines) {
		all = append(all, departure{place{output: name}, fmt.Sprintf("%s has %d lines, where the original's has %d", name, len(texts)-1, len(s.lines)-1)})
	}
	return all
}

// wrongWords is for a text that the line does not allow. It has 0 if the words do not line up, or only the spaces differ.
func (l *line) wrongWords(text []byte) (numbers []int) {
	want, got := l.words, bytes.Fields(text)
	if want == nil {
		want = bytes.Fields(l.text)
	}
	for i := 0; i < len(want) && len(want) == len(got); i++ {
		if want[i] != nil && !bytes.Equal(want[i], got[i]) {
			numbers = append(numbers, i+1)
		}
	}
	if numbers == nil {
		return []int{0}
	}
	return numbers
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
