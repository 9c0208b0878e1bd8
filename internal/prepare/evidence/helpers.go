package evidence

import (
	"path/filepath"
	"slices"
	"strings"

	"spotfuzz/internal/base/paths"
	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/run/tracer"
)

// imageOf is the same for a task and its forks and threads, and differs for each execve, since addresses are random.
func imageOf(task tracer.Task) string { return task.Proc().Text("auxv") }

// executed follows another program only to see whether the input reaches it. It gets no breakpoints.
func (r *run) executed(task tracer.Task) {
	r.inHelper[task] = true
	if r.read || r.helperRead {
		r.noteHelper(task)
	}
}

// Once any process has the input, it can pass it on to a helper that started before.
func (r *run) returnedInHelper(task tracer.Task, regs tracer.Registers) {
	source := readFrom(task, regs)
	isChannel := strings.HasPrefix(source, "pipe:") || strings.HasPrefix(source, "socket:")
	if r.isInput(source) || isChannel && regs.Rax > 0 && (r.read || r.helperRead) {
		r.helperRead = true
		r.noteHelper(task)
	}
}

func (r *run) isInHelper(task tracer.Task) bool {
	if _, known := r.inHelper[task]; !known && len(r.inHelper) > 0 {
		r.inHelper[task] = imageOf(task) != r.image
	}
	return r.inHelper[task]
}

// noteHelper takes note of a program that the input may have reached.
func (r *run) noteHelper(task tracer.Task) {
	path := task.Proc().Link("exe")
	if r.files[path] != nil || paths.Same(path, r.program.Path) || slices.Contains(shells, filepath.Base(path)) || strings.HasPrefix(path, r.launcher.Scratch()) {
		return
	}
	helper := &Library{Path: path, Executed: true, Ran: true, code: &code{path: path}}
	r.files[path] = helper
	image, err := elfimage.Open(path)
	if err != nil || !image.IsProgram() {
		return // the run made it, or it is for another processor
	}
	for _, text := range image.Text() {
		helper.CodeSize += int(text.End - text.Start)
	}
	r.Libraries = append(r.Libraries, helper)
}
