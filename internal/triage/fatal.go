package triage

import (
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/triage/unwind"
)

// startUpFrames is how many frames lie outside main: glibc has two, and then _start.
const startUpFrames = 3

// isDeliberate reports whether the program has ended itself: by abort or exit, by a trap, or by writing to a constant null.
func (s *scene) isDeliberate() bool {
	return s.fault.raised() || s.fault.signal() == unix.SIGILL || s.fault.signal() == unix.SIGTRAP || s.constantAddress
}

// pastFatal names a deliberate end, given the frames from the culprit on. A helper such as fatal() is on the
// stack of many bugs, so the site is its caller. Route tells apart the ways from that site to the end.
func pastFatal(frames []unwind.Frame, lastLine string) (site unwind.Frame, route string) {
	entry, helper := frames[0].Start, unwind.AlwaysFatal
	for ; len(frames) > 1; frames = frames[1:] {
		f, caller := frames[0], frames[1]
		entry = unwind.Entry(f, caller)
		if len(frames) <= 1+startUpFrames || caller.Module == "" || caller.InRuntime() {
			break
		}
		if helper = f.Helper(entry, helper); helper == unwind.NoHelper {
			break
		}
		route += fmt.Sprint(" ", f.Module, f.Addr)
	}
	// Compilers merge the calls of failed assertions, which only their text tells apart.
	if text := assertMessage.FindString(lastLine); text != "" {
		return frames[0], route + text
	}
	if formats := frames[0].Messages(entry); len(formats) > 1 {
		route += printedBy(lastLine, formats)
	}
	return frames[0], route
}

var conversion = regexp.MustCompile(`%[-+ #\d.*$hlLjzt]*[a-zA-Z%]|\n`)

// printedBy returns the format that accounts for most of a line, or nothing. The line itself may quote the input.
func printedBy(line string, formats []string) (best string) {
	most := 0
	for _, format := range formats {
		rest, matched := line, 0
		for _, literal := range conversion.Split(format, -1) {
			literal = strings.TrimSpace(literal)
			_, after, found := strings.Cut(rest, literal)
			if rest, matched = after, matched+len(literal); !found {
				matched = 0
				break
			}
		}
		if matched > most {
			best, most = format, matched
		}
	}
	return best
}
