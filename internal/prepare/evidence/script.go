package evidence

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"spotfuzz/exec"
	"spotfuzz/internal/run/delivery"
	"spotfuzz/internal/run/tracer"
	"spotfuzz/internal/target/marks"
)

// shells run a script, and so are never the program that it is for.
var shells = []string{"sh", "dash", "bash", "ash", "ksh", "mksh", "zsh", "busybox", "env"}

// Started runs a script, and returns p changed to the program that the script
// hands its input to, as it starts it. That is the last one to read the input or,
// if none does, the one that the script becomes. It reports false if there is neither.
func Started(p exec.Program) (started exec.Program, ok bool, err error) {
	s := &script{given: p, programs: map[tracer.Task]*exec.Program{}}
	p.HeapCheck = false
	if err := s.trace(p, baselineInput, s); err != nil && !errors.Is(err, ErrStuck) {
		return p, false, err
	}
	found := s.reader
	if !s.read {
		found = s.programs[s.family.Root]
	}
	if found == nil || slices.Contains(shells, filepath.Base(found.Path)) {
		return p, false, nil
	}
	return *found, true, nil
}

// script follows the programs that a script starts.
type script struct {
	tracing
	given    exec.Program
	env      []string // as the script got it
	programs map[tracer.Task]*exec.Program
	reader   *exec.Program
}

// list reads a file in the task's /proc folder that holds C strings.
func list(task tracer.Task, file string) []string {
	return strings.Split(strings.TrimSuffix(task.Proc().Text(file), "\x00"), "\x00")
}

func (s *script) started(root tracer.Task) { s.env = list(root, "environ") }

func (s *script) trap(tracer.Task) bool { return false }

func (s *script) executed(task tracer.Task) {
	p := s.given
	p.Path, p.Dir, p.Args, p.Env = task.Proc().Link("exe"), task.Proc().Link("cwd"), list(task, "cmdline"), slices.Clone(p.Env)
	for i := range p.Args {
		p.Args[i] = s.marked(p.Args[i])
	}
	if s.launcher.Delivery.Stdin == delivery.InputFile && len(s.launcher.Delivery.Names) > 0 {
		p.Args = append(p.Args, delivery.StdinMark)
	}
	for _, setting := range list(task, "environ") {
		key, value, _ := strings.Cut(setting, "=")
		shellsOwn := slices.Contains([]string{"", "_", "PWD", "OLDPWD", "SHLVL"}, key)
		if value = s.marked(value); !shellsOwn && !slices.Contains(s.env, setting) && !strings.Contains(value, s.launcher.Scratch()) {
			p.Env = append(slices.DeleteFunc(p.Env, func(old string) bool { return strings.HasPrefix(old, key+"=") }), key+"="+value)
		}
	}
	s.programs[task] = &p
}

// marked turns a word that the script has passed on into one of a command, with marks for the input's files.
func (s *script) marked(word string) string {
	d := s.launcher.Delivery
	names := slices.Clone(d.Names)
	if d.FixedPath == "" && !d.MainIsNamed() {
		names = append(names, d.FileName)
	}
	slices.SortFunc(names, func(a, b string) int { return len(b) - len(a) }) // one may be the start of another
	var pairs []string
	for _, name := range names {
		mark := marks.Main
		if slices.Contains(d.Names, name) {
			mark = marks.Of(name)
		}
		pairs = append(pairs, marks.Escape(filepath.Join(s.launcher.Scratch(), name)), mark)
	}
	return strings.NewReplacer(pairs...).Replace(marks.Escape(word))
}

func (s *script) returned(task tracer.Task, regs tracer.Registers) {
	if !s.readsInput(task, regs) {
		return
	}
	s.reader = s.programs[task]
	if s.reader == nil && task != s.family.Root { // one of the threads of the script's last program
		s.reader = s.programs[s.family.Root]
	}
	// A reader that writes to a pipe only feeds the program that does the work.
	if strings.HasPrefix(task.Proc().Descriptor(1), "pipe:") {
		s.reader = nil
	}
}
