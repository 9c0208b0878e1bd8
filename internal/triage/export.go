package triage

import (
	"bytes"
	"crypto/sha256"
	"debug/elf"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/base/paths"
	"spotfuzz/internal/base/release"
	"spotfuzz/internal/base/safetext"
	"spotfuzz/internal/run/heapcheck"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/run/tracer"
)

//go:embed report.md
var reportText string

// The template puts all that comes from the program into indented blocks, where it stays text.
var reportTemplate = template.Must(template.New("").Funcs(template.FuncMap{
	"code": func(text string) string {
		return "    " + strings.ReplaceAll(strings.TrimRight(safetext.Lines(text), "\n"), "\n", "\n    ")
	},
}).Parse(reportText))

// fileVersion identifies one of the program's files.
type fileVersion struct {
	Path    string `json:"path"`
	SHA256  string `json:"sha256"`
	BuildID string `json:"build_id,omitempty"`
	Package *owner `json:"package,omitempty"`
}

// versions is what a vendor needs to know that they run the same thing.
type versions struct {
	Spotfuzz string        `json:"spotfuzz"`
	System   string        `json:"system"`
	Input    string        `json:"input_sha256"`
	Files    []fileVersion `json:"files"`
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// folderName sorts bugs by severity, and is the same for a bug in each export.
func (b *Bug) folderName() string {
	kind := string(b.Class)
	if b.Heap != nil {
		kind = "heap " + b.Heap.Misuse
	}
	return notInName.ReplaceAllString(fmt.Sprint(b.Severity, " ", kind, " ", b.ID), "-")
}

// export writes a bug's folder in dir. It replaces the files of an earlier export, and leaves any others.
func (x *Examiner) export(found *Bug, dir string, shrink Shrinker) error {
	dir = filepath.Join(dir, found.folderName())
	whole, err := ReadFile(found.Input)
	if err != nil {
		return err
	}
	minimised, input, err := x.minimise(*found, whole, minimiseFor, shrink)
	if err != nil {
		return err
	}
	b := &minimised
	b.Invocation = x.invocation(input)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	script, err := x.reproducer(b.Crash, input, dir)
	if err != nil {
		return err
	}
	v := x.versions(input, input)
	described := struct {
		*Crash
		Invocation
		Title    string   `json:"title"`
		Versions versions `json:"versions"`
	}{b.Crash, b.Invocation, b.Title(), v}
	var report bytes.Buffer
	err = reportTemplate.Execute(&report, map[string]any{"Bug": b, "Found": found, "Script": script, "Versions": v})
	found.Exported = dir
	return errors.Join(err, script.write(input, report.Bytes()),
		os.WriteFile(filepath.Join(dir, "original-"+script.Input), whole, 0o644),
		writeJSON(filepath.Join(dir, "bug.json"), described))
}

func writeJSON(path string, value any) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(safetext.JSON(data), '\n'), 0o644)
}

// versions describes an input, and lists the program and the libraries that are loaded when a run of loading ends.
func (x *Examiner) versions(input, loading []byte) versions {
	var system unix.Utsname
	_ = unix.Uname(&system) // it fails only for a bad pointer
	v := versions{
		Spotfuzz: release.Version(), Input: fmt.Sprintf("%x", sha256.Sum256(input)),
		System: fmt.Sprint("Linux ", unix.ByteSliceToString(system.Release[:]), " ", unix.ByteSliceToString(system.Machine[:])),
	}
	program, _ := filepath.EvalSymlinks(x.config.Program.Path) // it has just been run
	for _, path := range slices.Insert(slices.DeleteFunc(x.loadedFiles(loading), func(path string) bool { return path == program }), 0, program) {
		if sum, err := launch.Sum(path); err == nil && !strings.Contains(path, heapcheck.Name) {
			v.Files = append(v.Files, fileVersion{path, sum, buildID(path), x.packages.ownerOf(path)})
		}
	}
	return v
}

// buildID is empty for a file that has none.
func buildID(path string) string {
	const noteHeader = 16 // three numbers and "GNU"
	file, err := elf.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	var note []byte
	if section := file.Section(".note.gnu.build-id"); section != nil {
		note, _ = section.Data() // a damaged one counts as none
	}
	return fmt.Sprintf("%x", note[min(noteHeader, len(note)):])
}

// loadedFiles runs an input, and lists the files whose code is mapped when it ends.
func (x *Examiner) loadedFiles(input []byte) (files []string) {
	// Without the run, the program alone is listed.
	_, _ = x.run(trial{input: input, observer: x.listFiles(&files)})
	return files
}

func (x *Examiner) listFiles(files *[]string) observer {
	return observer{ending: func(task tracer.Task) {
		for _, m := range x.machineOf(task).space(task).Mappings {
			if m.Exec && filepath.IsAbs(m.Path) && !slices.Contains(*files, m.Path) && !paths.Within(m.Path, x.launcher.Scratch()) {
				*files = append(*files, m.Path)
			}
		}
	}}
}
