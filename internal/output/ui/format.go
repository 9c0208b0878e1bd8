package ui

import (
	"fmt"
	"os"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"
)

// Count writes a number in at most seven characters.
func Count[N int | uint64 | float64](n N) string {
	if n < 1e6 {
		return humanize.Comma(int64(n))
	}
	value, prefix := humanize.ComputeSI(float64(n))
	return fmt.Sprintf("%.2f%s", value, prefix)
}

// Span writes a time in its two largest units.
func Span(d time.Duration) string {
	const minute, hour, day = 60, 3600, 86400
	switch s := int(d.Seconds()); {
	case s >= day:
		return fmt.Sprintf("%dd %dh", s/day, s%day/hour)
	case s >= hour:
		return fmt.Sprintf("%dh %dm", s/hour, s%hour/minute)
	case s >= minute:
		return fmt.Sprintf("%dm %ds", s/minute, s%minute)
	default:
		return fmt.Sprintf("%ds", s)
	}
}

// Ago writes how long before now something happened.
func Ago(now, then time.Time) string {
	if then.IsZero() {
		return "none yet"
	}
	return Span(max(now.Sub(then), 0)) + " ago"
}

// inForeground is false for a job started with &, which the kernel would stop for touching the terminal.
func inForeground(terminal *os.File) bool {
	group, err := unix.IoctlGetUint32(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && int(group) == unix.Getpgrp()
}
