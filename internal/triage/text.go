package triage

import (
	"fmt"
	"slices"
	"strings"

	"spotfuzz/internal/base/safetext"
)

// lines collects labelled lines that are safe to print on a terminal.
type lines struct{ strings.Builder }

func (l *lines) add(label, format string, args ...any) {
	fmt.Fprintf(l, "  %-12s %s\n", label, safetext.Terminal(fmt.Sprintf(format, args...)))
}

func (l *lines) stack(label string, frames []Frame) {
	for i, frame := range frames {
		// A recursion shows as its first turn.
		if period := i - slices.Index(frames, frame); period > 0 && slices.Equal(frames[i:], frames[i-period:len(frames)-period]) && len(frames) == shownFrames {
			l.add("", "... the last %d again and again", period)
			return
		}
		if frame.Guessed && (i == 0 || !frames[i-1].Guessed) {
			l.add("", "there is no unwind table here, so the rest is a best guess")
		}
		l.add(label, "#%-2d %s", i, frame)
		label = ""
	}
}

// Text describes the crash for a terminal.
func (c *Crash) Text() string {
	var l lines
	l.add("severity", "%s: %s", c.Severity, c.Reason)
	switch {
	case c.checked && c.Access != "":
		l.add("access", "%s at %s", c.accessText(), c.Address)
	case c.Access != "":
		l.add("signal", "%s on %s at %s", c.Signal, c.Access, c.Address)
	case c.Signal != "":
		l.add("signal", "%s", c.Signal)
	}
	if c.Breakout != nil {
		c.Breakout.describe(&l)
	}
	if c.Instruction != "" {
		l.add("instruction", "%s", c.Instruction)
	}
	if c.Message != "" {
		l.add("message", "%s", c.Message)
	}
	if c.Source != "" && c.Site.Module != "" {
		l.add("site", "%s", c.Site)
	}
	if c.Confirmed != "" {
		l.add("confirmed by", "%s", c.Confirmed)
	}
	if c.Caught {
		l.add("caught", "the program's handler jumps out, and the program goes on")
	}
	if c.Rung != "" {
		l.add("seen with", "%s", c.Rung)
	}
	if c.DependsOn != "" {
		l.add("depends on", "%s", c.DependsOn)
	}
	for _, need := range c.Needs {
		l.add("needs", "%s", need)
	}
	l.stack("stack", c.Stack)
	if h := c.Heap; h != nil && (len(h.Allocated) > 0 || h.Size > 0) {
		l.add("block", "%d bytes; the %s is at offset %d", h.Size, h.Misuse, h.Offset)
		l.stack("allocated", h.Allocated)
		l.stack("freed", h.Freed)
	}
	if c.Registers != nil {
		label, all, word := "registers", registerNames, 8
		if p := c.processor; p != nil {
			all, word = p.Names, int(p.Word)
		}
		for names := range slices.Chunk(all, 24/word) {
			var row string
			for _, name := range names {
				row += fmt.Sprintf("%-3s %0*x  ", name, 2*word, uint64(c.Registers[name]))
			}
			l.add(label, "%s", strings.TrimSpace(row))
			label = ""
		}
	}
	return fmt.Sprintf("bug %s: %s\n%s", c.ID, safetext.Terminal(c.Title()), l.String())
}

// Text describes the bug for a terminal.
func (b *Bug) Text() string {
	var l lines
	reproduces := "every time"
	if !b.Reproduces {
		reproduces = "only sometimes"
	}
	l.add("reproduces", "%s", reproduces)
	l.add("input", "%s (%d bytes; the smallest of %d)", b.Input, b.InputSize, len(b.Files))
	l.add("command", "%s", b.Command)
	if b.GDB != "" {
		l.add("debug", "%s", b.GDB)
	}
	if b.Send != "" {
		l.add("send", "%s", b.Send)
	}
	if b.Exported != "" {
		l.add("exported", "%s", b.Exported)
	}
	return b.Crash.Text() + l.String()
}
