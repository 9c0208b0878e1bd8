package startup

import (
	"debug/elf"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/dev/testprog"
)

// TestPluginReadsClassesAlike runs the QEMU plugin's reading of the table's classes on random calls, beside ours.
func TestPluginReadsClassesAlike(t *testing.T) {
	paths := []string{"/scratch/input", "/etc/passwd", "/dev/stdin", "/dev/fd/0", "inputs"}
	numbers := []uint64{0, 1, 3, unix.O_CREAT, unix.O_TRUNC, unix.O_CLOEXEC, unix.MAP_ANONYMOUS | unix.MAP_PRIVATE, 1 << 32}
	classes := Classes(elf.EM_X86_64)
	var digits, calls, want strings.Builder
	for _, class := range classes {
		digits.WriteByte('0' + byte(class))
	}
	random := rand.New(rand.NewPCG(1, 2))
	for number, class := range classes {
		for range 1 + 60*min(int(class), 1) {
			// Any argument may be taken for a path, so each number is the guest's address of one.
			var args [6]uint64
			for i := range args {
				args[i] = numbers[random.IntN(len(numbers))]
			}
			path := paths[random.IntN(len(paths))]
			shareable := Shareable(class, args, func(addr uint64) string { return map[bool]string{true: path}[addr != 0] }, paths[0])
			fmt.Fprintf(&calls, "{%d, %q, {%d, %d, %d, %d, %d, %d}},\n", number, path, args[0], args[1], args[2], args[3], args[4], args[5])
			fmt.Fprint(&want, map[bool]int{true: 1}[shareable])
		}
	}

	// The plugin's file needs only the classes from the generated header.
	dir := t.TempDir()
	header := "enum {"
	source, err := os.ReadFile("../../target/abi/emulator.go")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range regexp.MustCompile(`(?m)^\t(Call\w+) `).FindAllStringSubmatch(string(source), -1) {
		header += "ABI" + strings.ToUpper(regexp.MustCompile(`[A-Z]+[a-z]*`).ReplaceAllString(name[1], "_$0")) + ","
	}
	if err := os.WriteFile(filepath.Join(dir, "abi.h"), []byte(header+"};"), 0o644); err != nil {
		t.Fatal(err)
	}
	driver := testprog.C(t, fmt.Sprintf(`#include "plugin.h"
		#include <stdio.h>
		#include <string.h>
		static const struct { int number; const char *path; uint64_t args[6]; } calls[] = {%s}, *call;
		uintptr_t guest_base;
		const char *option(const char *name) { return *name == 'C' ? %q : "input"; }
		char *basename(const char *) { return strrchr(call->path, '/') ? strrchr(call->path, '/') + 1 : (char *)call->path; }
		int main(void) { for (call = calls; call < calls + sizeof calls / sizeof *calls; call++) printf("%%d", call_shareable(call->number, call->args)); }`,
		&calls, &digits), "-w", "-I", dir, "-I", "../emulator/plugin", "../emulator/plugin/startup.c")
	if got := testprog.Run(t, driver); got != want.String() || !strings.Contains(got, "01") {
		t.Errorf("the plugin shares\n%s\nand we share\n%s", got, &want)
	}
}
