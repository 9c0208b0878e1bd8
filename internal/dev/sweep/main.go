// Command sweep tries spotfuzz on the machine's own programs, and prints a
// Markdown table. It is a tool for developers; docs/rewriting.md has its results.
//
//	sweep [-spotfuzz FILE] run [NAME...]   rewrite the listed harmless programs, and compare them on real work
//	sweep [-spotfuzz FILE] rewrite FILE... rewrite any programs, and run none of them
package main

import (
	"debug/elf"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/target"
	"spotfuzz/rewrite"
)

var spotfuzz = flag.String("spotfuzz", "spotfuzz", "the `file` to test")

func main() {
	log.SetFlags(0)
	flag.Parse()
	mode, ok := map[string]func(scratch string, args []string) error{"run": runAll, "rewrite": rewriteAll}[flag.Arg(0)]
	if !ok {
		log.Fatal("usage: sweep [-spotfuzz FILE] run [NAME...] | rewrite FILE...")
	}
	scratch, err := os.MkdirTemp("", "sweep-")
	if err == nil {
		err = errors.Join(mode(scratch, flag.Args()[1:]), os.RemoveAll(scratch))
	}
	if err != nil {
		log.Fatal(err)
	}
}

const header = "| Program | Libraries | Blocks | Instrumented | Seconds | Peak MiB | Result |\n|---|--:|--:|--:|--:|--:|---|"

// rewritten is one row of the table. Its share is that of the least instrumented module.
type rewritten struct {
	rewrite.Summary
	peakMiB int64
}

func (r rewritten) print(name, result string) {
	blocks, lowest := 0, 1.0
	for _, m := range r.Modules {
		blocks, lowest = blocks+m.Blocks, min(lowest, m.Instrumented)
	}
	fmt.Printf("| %s | %d | %d | %.1f%% | %.2f | %d | %s |\n", name, len(r.Modules)-1, blocks, 100*lowest, r.Seconds, r.peakMiB, result)
}

// rewriteOne replaces the workspace, in a process of its own so that a panic and
// the peak of memory are this program's alone.
func rewriteOne(workspace string, args ...string) (r rewritten, err error) {
	if err := os.RemoveAll(workspace); err != nil {
		return r, err
	}
	var stderr strings.Builder
	cmd := exec.Command(*spotfuzz, append([]string{"rewrite", "--json", "-o", workspace}, args...)...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return r, fmt.Errorf("%w: %.1000s", err, stderr.String())
	}
	r.peakMiB = cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss >> 10
	return r, json.Unmarshal(out, &r.Summary)
}

// rewriteAll passes over links and files that are not x86-64 programs.
func rewriteAll(scratch string, paths []string) (failed error) {
	fmt.Println(header)
	for _, path := range paths {
		if !isProgram(path) {
			continue
		}
		// Looking for libraries could run the program.
		r, err := rewriteOne(filepath.Join(scratch, "out"), "--no-libs", path)
		if err != nil {
			failed = errors.Join(failed, fmt.Errorf("%s: %w", path, err))
			continue
		}
		r.print(filepath.Base(path), "rewritten")
	}
	return failed
}

func isProgram(path string) bool {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || info.Mode()&0o111 == 0 {
		return false
	}
	im, err := elfimage.Open(path)
	return err == nil && im.Header.Entry != 0 && im.Prog(elf.PT_LOAD) != nil
}

func runAll(scratch string, names []string) (failed error) {
	if len(names) == 0 {
		names = slices.Sorted(maps.Keys(work))
	}
	// Elsewhere on PATH, python3 and node are often scripts that choose a version.
	if err := os.Setenv("PATH", "/usr/bin:"+os.Getenv("PATH")); err != nil {
		return err
	}
	prepare := exec.Command("bash", "-c", setUp)
	prepare.Dir, prepare.Stderr = scratch, os.Stderr
	if err := prepare.Run(); err != nil {
		return fmt.Errorf("making the work's files: %w", err)
	}
	fmt.Println(header)
	for _, name := range names {
		if err := runOne(scratch, name); err != nil {
			failed = errors.Join(failed, fmt.Errorf("%s: %w", name, err))
		}
	}
	return failed
}

func runOne(scratch, name string) error {
	lines, ok := work[name]
	if !ok {
		return errors.New("it is not on the list of programs that are known to be harmless")
	}
	r, err := rewriteOne(filepath.Join(scratch, "out"), name)
	if err != nil {
		return err
	}
	m, err := target.Open(filepath.Dir(r.Program))
	if err != nil {
		return err
	}
	result := "agrees"
	if err = agrees(m, lines, scratch); err != nil {
		result = "DIFFERS"
	}
	r.print(name, result)
	return err
}
