package panics

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"spotfuzz/internal/binary/panicking"
	"spotfuzz/internal/run/tracer"
	"spotfuzz/internal/triage/unwind"
)

// golang is what is known of a run's Go panics.
type golang struct {
	// goroutines has the panics that are under way, the oldest first.
	goroutines map[goroutine][]*goPanic
}

// goroutine is a runtime.g in one copy of a runtime.
type goroutine struct {
	process tracer.Task
	g       uint64
}

type goPanic struct {
	*Panic
	value goValue
	// frames is the stack at this call of panic. Panic's is older if this one passes another on.
	frames []unwind.Frame
	// recovered is set once a deferred function has called recover. The next two say what that did then.
	recovered, tookStack, reported bool
	ended                          bool
}

// whilePanicking are the breakpoints that cost nothing to a program that does not panic.
var whilePanicking = []panicking.Role{panicking.Recovers, panicking.TakesStack, panicking.Writes, panicking.Logs, panicking.Exits, panicking.Dies, panicking.Ends}

// inGo relies on the calling convention of Go 1.17 and later: r14 is the goroutine, and arguments
// start in rax and rbx. An older program's panics are seen only as aborts.
func (s *stop) inGo() {
	r := &s.registers
	process, _ := s.task.Process()
	g := goroutine{process, r.R14}
	if s.role == panicking.Ends { // it runs on the thread's own stack
		g.g = r.Rax
	}
	if s.role == panicking.Raises {
		s.goRaises(g)
		return
	}
	under := s.goroutines[g]
	if len(under) == 0 {
		return
	}
	switch p := under[len(under)-1]; s.role {
	case panicking.Recovers:
		// Only the deferred function's own call counts. The compiler may have put a wrapper around that.
		_, frames := s.stack()
		p.recovered = p.recovered || slices.ContainsFunc(frames[:min(len(frames), 4)], s.is("runtime.gopanic"))
	case panicking.TakesStack:
		p.tookStack = p.recovered
	case panicking.Writes, panicking.Logs:
		const stdout = 1 // where a program gives its results, errors in the input among them
		p.reported = p.reported || p.recovered && (s.role == panicking.Logs || r.Rax != stdout)
	case panicking.Exits:
		if _, frames := s.stack(); len(s.stillUnder(g, frames)) > 0 && (!p.recovered || p.tookStack || p.value.fromRuntime) {
			s.settle(p.Panic, EndsProcess)
		}
	case panicking.Dies:
		s.settle(p.Panic, EndsProcess)
	case panicking.Ends:
		p.ended = true
		s.arm(true, panicking.Resumes)
	default:
		if p.ended {
			s.goResumes(g, p)
		}
	}
}

func (s *stop) goRaises(g goroutine) {
	_, frames := s.stack()
	p := &goPanic{Panic: s.newPanic(frames), frames: frames}
	under := s.stillUnder(g, frames[1:]) // a function starts again after its stack has grown
	p.value = s.readValue(frames)
	p.Message = p.value.text
	s.blameGo(p.Panic)
	if n := len(under); n > 0 && under[n-1].recovered && !p.value.fromRuntime {
		p.Panic, p.value = under[n-1].Panic, under[n-1].value // it was not the one that the deferred function expected
	}
	s.goroutines[g] = append(under, p)
	s.arm(true, whilePanicking...)
}

// stillUnder returns those of a goroutine's panics whose calls are among the frames.
func (s *stop) stillUnder(g goroutine, frames []unwind.Frame) []*goPanic {
	calls := len(slices.DeleteFunc(slices.Clone(frames), func(f unwind.Frame) bool { return !s.is("runtime.gopanic")(f) }))
	return s.goroutines[g][:min(calls, len(s.goroutines[g]))]
}

// goResumes is in the function whose deferred call has recovered p.
//
// A parser may recover its own panics and return them as errors, which is no bug. A panic is a bug
// if the function that recovers it takes a stack trace. A runtime error also is if that function
// logs it or abandons a whole goroutine or request, and a string is if it does both.
func (s *stop) goResumes(g goroutine, p *goPanic) {
	_, frames := s.stack()
	left := p.frames[:max(0, len(p.frames)-len(frames)+1)]
	givesUp := s.startsGoroutine(frames[1:]) || slices.ContainsFunc(left, func(f unwind.Frame) bool { return strings.HasSuffix(s.name(f), ".ServeHTTP") })
	if p.tookStack || p.value.fromRuntime && (p.reported || givesUp) && !s.inFormatter(frames) || p.value.isString && p.reported && givesUp {
		s.settle(p.Panic, ReachesCatchAll)
	}
	if s.goroutines[g] = s.stillUnder(g, frames); len(s.goroutines[g]) == 0 {
		delete(s.goroutines, g)
	}
	s.rearm(g.process)
}

// inFormatter reports whether fmt has recovered, as it does for a nil receiver.
func (s *stop) inFormatter(frames []unwind.Frame) bool {
	return len(frames) > 1 && strings.HasPrefix(s.name(frames[1]), "fmt.")
}

// rearm lifts the breakpoints that no goroutine of a process needs any more.
func (s *stop) rearm(process tracer.Task) {
	var anyUnder, anyEnded bool
	for g, under := range s.goroutines {
		if g.process == process {
			anyUnder, anyEnded = true, anyEnded || under[len(under)-1].ended
		}
	}
	s.arm(anyUnder, whilePanicking...)
	s.arm(anyEnded, panicking.Resumes)
}

// goWrapper matches what stands between a go statement and its function.
var goWrapper = regexp.MustCompile(`^runtime\.goexit$|\.gowrap\d+$|^sync\.\(\*WaitGroup\)\.Go\.|errgroup\.\(\*Group\)\.`)

// startsGoroutine reports whether the first frame's function is all that its goroutine runs.
func (s *stop) startsGoroutine(frames []unwind.Frame) bool {
	return len(frames) > 1 && !slices.ContainsFunc(frames[1:], func(f unwind.Frame) bool { return !goWrapper.MatchString(s.name(f)) })
}

var (
	inGoRuntime = regexp.MustCompile(`^(runtime\.|internal/runtime/|internal/sync\.|type:)`)
	// goHelper matches the packages that panic for their caller's mistake, or at its request.
	goHelper = regexp.MustCompile(`^(log|strings|bytes|bufio|reflect|regexp|sync|sync/atomic|slices|maps|sort|strconv|time|context|` +
		`math/[\w/]+|encoding/(binary|hex|base64|base32)|crypto/cipher|go\.uber\.org/zap[\w/]*|github\.com/sirupsen/logrus)\.|\.Must\w*$`)
)

// blameGo names a panic by the call that raised it, as an abort there is named.
func (s *stop) blameGo(p *Panic) {
	i := max(0, slices.IndexFunc(p.Stack, func(f unwind.Frame) bool {
		return !inGoRuntime.MatchString(s.name(f)) && !goHelper.MatchString(s.name(f))
	}))
	p.Site, p.Name = p.Stack[i], "SIGABRT"
	addr := p.Site.Addr
	if i > 0 && s.is("runtime.sigpanic")(p.Stack[i-1]) {
		addr = p.Site.PC // of the instruction that faulted, and not after a call
	}
	if file, line, _ := s.runtime.Go.PCToLine(addr); file != "" {
		p.Source = fmt.Sprintf("%s:%d", file, line)
	}
}

func (s *stop) name(f unwind.Frame) string {
	if function := s.runtime.Go.PCToFunc(f.Addr); function != nil && f.Module != "" {
		return function.Name
	}
	return f.Function
}

func (s *stop) is(name string) func(unwind.Frame) bool {
	return func(f unwind.Frame) bool { return s.name(f) == name }
}
