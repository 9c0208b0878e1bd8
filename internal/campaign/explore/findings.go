package explore

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"spotfuzz/internal/base/safetext"
)

// Measure is one number about a bad access.
type Measure string

// The measures. An access near a heap block has an offset from it in place of an address.
const (
	Address Measure = "address"
	Offset  Measure = "offset"
	Size    Measure = "size"
	Value   Measure = "value"
)

var measures = []Measure{Address, Offset, Size, Value}

// Spread is the values that one measure has taken at the crash's site.
type Spread struct {
	Least, Most int64
	// Varied has the bits that were seen both set and clear.
	Varied uint64
	// Bytes has the places in the crash that moved it when changed alone.
	Bytes []int

	first int64
}

// Findings is what the variants have shown.
type Findings struct {
	Fault                   *Fault
	Runs, Crashes, Examined uint64
	Kept                    int
	Spreads                 map[Measure]*Spread
	// Others has one fault of each other bug that was reached.
	Others []*Fault
}

func newFindings(f *Fault) *Findings {
	all := &Findings{Fault: f, Spreads: map[Measure]*Spread{}, Kept: 1}
	all.add(f)
	return all
}

// add reports whether a fault is another bug, or varies a bit that none had.
func (all *Findings) add(f *Fault) (isNew bool) {
	all.Examined++
	if f.Bug != all.Fault.Bug && !slices.ContainsFunc(all.Others, func(o *Fault) bool { return o.Bug == f.Bug }) {
		all.Others, isNew = append(all.Others, f), true
	}
	if f.Site != all.Fault.Site {
		return isNew
	}
	for measure, value := range f.Measures {
		s := all.Spreads[measure]
		if s == nil {
			s = &Spread{Least: value, Most: value, first: value}
			all.Spreads[measure] = s
		}
		varied := s.Varied | uint64(value^s.first)
		isNew = isNew || varied != s.Varied
		s.Least, s.Most, s.Varied = min(s.Least, value), max(s.Most, value), varied
	}
	return isNew
}

// compare lists the measures in which a fault at the crash's site differs from it.
func (all *Findings) compare(f *Fault) (moved []Measure, sameSite bool) {
	if f == nil || f.Site != all.Fault.Site {
		return nil, false
	}
	for measure, value := range f.Measures {
		if old, known := all.Fault.Measures[measure]; !known || old != value {
			moved = append(moved, measure)
		}
	}
	return moved, true
}

func (all *Findings) credit(moved []Measure, at int) {
	for _, measure := range moved {
		if s := all.Spreads[measure]; !slices.Contains(s.Bytes, at) {
			s.Bytes = append(s.Bytes, at)
		}
	}
}

// Progress says in one line how far the work is.
func (all *Findings) Progress() string {
	return fmt.Sprintf("%d runs, %d of them examined; %d variants kept, %d other bugs", all.Runs, all.Examined, all.Kept, len(all.Others))
}

// Text describes the findings for a terminal.
func (all *Findings) Text() string {
	var text strings.Builder
	line := func(label, what string) { fmt.Fprintf(&text, "  %-12s %s\n", label, safetext.Terminal(what)) }
	fmt.Fprintf(&text, "bug %s: %s\n", all.Fault.Bug, safetext.Terminal(all.Fault.Title))
	line("variants", all.Progress())
	for _, measure := range measures {
		if s := all.Spreads[measure]; s != nil {
			line(string(measure), s.text(measure))
		}
	}
	if len(all.Spreads) == 0 {
		line("control", "the fault is no access to memory, so it has no address or value")
	}
	for _, f := range all.Others {
		line("also reached", fmt.Sprintf("bug %s (%s): %s", f.Bug, f.Severity, f.Title))
	}
	return text.String()
}

func (s *Spread) text(measure Measure) string {
	number := func(n int64) string {
		if measure == Address || measure == Value {
			return fmt.Sprintf("%#x", uint64(n))
		}
		return fmt.Sprint(n)
	}
	if s.Varied == 0 {
		return "fixed: " + number(s.Least) + " in every variant"
	}
	text := fmt.Sprintf("controlled: from %s to %s, with %d bits varied (%#x)", number(s.Least), number(s.Most), bits.OnesCount64(s.Varied), s.Varied)
	if len(s.Bytes) > 0 {
		text += "; it follows input bytes " + ranges(s.Bytes)
	}
	return text
}

// ranges gives "4-7, 12" for numbers that are in order.
func ranges(numbers []int) string {
	var parts []string
	for start := 0; start < len(numbers); {
		end := start
		for end+1 < len(numbers) && numbers[end+1] == numbers[end]+1 {
			end++
		}
		part := fmt.Sprint(numbers[start])
		if end > start {
			part += fmt.Sprint("-", numbers[end])
		}
		parts, start = append(parts, part), end+1
	}
	return strings.Join(parts, ", ")
}
