package triage

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"spotfuzz/internal/base/safetext"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/run/rooted"
	"spotfuzz/internal/run/tracer"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/triage/markers"
	"spotfuzz/internal/triage/unwind"
)

// Breakout is how an input has reached a marker.
type Breakout struct {
	// Command is what a shell was given. It is not known for a script's eval.
	Command string `json:"shell_command,omitempty"`
	// Path led to a marker file, and Use is "read" or "write".
	Path string `json:"path,omitempty"`
	Use  string `json:"use,omitempty"`
	// Marker is that file's name, which has any ending that the program adds.
	Marker string `json:"marker,omitempty"`
	// Script is the shell script that is at fault, if no compiled program is.
	Script string `json:"script,omitempty"`
}

// summary is for a title.
func (b *Breakout) summary() string {
	const longest = 120
	switch {
	case b.Path != "":
		return fmt.Sprintf("%s of %.*s", b.Use, longest, b.Path)
	case b.Command != "":
		return fmt.Sprintf("%.*s", longest, b.Command)
	}
	return "the script evaluates the input"
}

func (b *Breakout) describe(l *lines) {
	for _, line := range [][2]string{{"shell runs", b.Command}, {"path", b.Path}, {"script", b.Script}} {
		if line[1] != "" {
			l.add(line[0], "%s", line[1])
		}
	}
}

// needsMarkers reports whether a run is to have them. That slows it, so it takes an input that names one, or an earlier run that has looked for one.
func (x *Examiner) needsMarkers(t trial) bool {
	return (x.soughtMarker || markers.Named(string(t.input))) && !t.checked && launch.Incomplete(x.config.Program) == ""
}

// watchMarkers adds to a run what shows its events to the watch. A run with no markers has none,
// and only notes whether it looks for one, since an input may have the name encoded.
func (x *Examiner) watchMarkers(f *follower, process *launch.Process, t trial) (*markers.Watch, error) {
	if !x.needsMarkers(t) {
		f.event = func(e tracer.Event) {
			x.soughtMarker = x.soughtMarker || e.InSyscall() && markers.Sought(e.Task, new(e.Task.Registers())) != ""
		}
		return nil, nil
	}
	watch, err := markers.Provide(process, markers.Program{Args: x.argsOf, Root: x.guestRoot(), Stack: func(task tracer.Task) []unwind.Frame {
		m := x.machineOf(task)
		return m.space(task).Walk(m.registers(task)).Frames
	}})
	if err == nil {
		f.event, f.observer = watch.Note, f.and(observer{syscall: func(tracer.Task) {}})
	}
	return watch, err
}

func (x *Examiner) guestRoot() rooted.Root {
	if x.emulated == nil {
		return ""
	}
	return x.emulated.qemu.Plain().Root
}

// argsOf leaves out QEMU's part of a guest's command line.
func (x *Examiner) argsOf(task tracer.Task) []string {
	args := strings.Split(strings.TrimSuffix(task.Proc().Text("cmdline"), "\x00"), "\x00")
	if x.emulated == nil || args[0] != x.emulated.qemu.Plain().QEMU[0] {
		return args
	}
	var name string
	for args = args[1:]; len(args) > 2 && strings.HasPrefix(args[0], "-"); args = args[2:] { // each of our options has a value
		if args[0] == "-0" {
			name = args[1]
		}
	}
	return append([]string{name}, args[min(1, len(args)):]...)
}

// brokeOut names a bug by the call that has passed the input on.
func (x *Examiner) brokeOut(h *markers.Hit) *Crash {
	c := &Crash{Class: PathTraversal, Stack: framesOf(h.Frames), Breakout: &Breakout{Command: h.Command, Path: h.Path, Marker: h.Marker, Script: h.Script}}
	switch h.Touch {
	case abi.MarkerRan:
		c.Class = CommandInjection
	case abi.MarkerRead:
		c.Breakout.Use = read
	default:
		c.Breakout.Use = write
	}
	site, route := Frame{Module: filepath.Base(h.Script)}, ""
	if h.Script == "" {
		site, route = callSite(h.Frames)
	}
	// An unpacker has a call for each kind of entry, and one missing check before them all.
	if c.Breakout.Use == write && !x.launcher.Delivery.Form.IsRemote() {
		c.identify(string(c.Class), Frame{Module: site.Module})
		c.Site = site
		return c
	}
	c.identify(string(c.Class)+route, site)
	return c
}

// passesOn matches the functions that lead to a fork or to a file, where they are linked into the program.
var passesOn = regexp.MustCompile(`^_*(do_)?(system|popen|v?fork|clone3?|posix_spawnp?|exec[lv]p?e?|f?open(at)?(64)?|spawn_process)$|^(os|os/exec|syscall|internal/[\w/]+)\.`)

// callSite passes over wrappers, and over helpers that take a format, through which firmware runs all of its commands.
// In a stripped static program, only system() shows itself, by naming the shell. So there the route has the callers too.
func callSite(frames []unwind.Frame) (site Frame, route string) {
	const deepestLibrary = 8 // from popen() to its clone, glibc has eight frames
	isLibrarys := func(f unwind.Frame) bool { return f.Module == "" || f.InRuntime() || passesOn.MatchString(f.Function) }
	first := slices.IndexFunc(frames, func(f unwind.Frame) bool { return !isLibrarys(f) })
	if !slices.ContainsFunc(frames, isLibrarys) {
		inner := frames[:max(min(len(frames)-1, deepestLibrary), 0)]
		route = fmt.Sprint(framesOf(inner))
		first = 1 + slices.IndexFunc(inner, func(f unwind.Frame) bool { return slices.Contains(f.Messages(0), "/bin/sh") })
	}
	for i := max(first, 0); i < len(frames); i++ {
		f := frames[i]
		if site = placeOf(f); i+1 == len(frames) || isLibrarys(frames[i+1]) || !f.PassesArgumentOn() && !f.TakesFormat() {
			break
		}
	}
	return site, route
}

// exportMarkers adds the lines that have contain.sh provide and watch the markers.
func (x *Examiner) exportMarkers(s *script, b *Breakout) {
	root := x.guestRoot()
	var words []string
	for _, folder := range markers.Folders(root) {
		if rest, inRoot := strings.CutPrefix(folder, string(root)+"/"); inRoot && root != "" {
			words = append(words, `"$root"/`+safetext.Shell(rest))
		} else {
			words = append(words, safetext.Shell(folder))
		}
	}
	s.line(`MARKERS=%s MARKER_FOLDERS=$(printf '%%s\n' %s)`, s.add("markers.sh", []byte(markers.Script), 0o644), strings.Join(words, " "))
	s.line("export MARKERS MARKER_FOLDERS MARKER_NAME=%s", safetext.Shell(b.Marker))
}
