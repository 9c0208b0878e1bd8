package executors_test

import (
	"strings"
	"testing"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/dev/testprog"
	"spotfuzz/internal/dev/testrun"
	"spotfuzz/internal/run/executors"
	"spotfuzz/internal/target/abi"
	"spotfuzz/rewrite"
)

// sums exits with a sum over its second argument, unless the others are damaged.
const sums = `int main(int argc, char **argv) {
	unsigned sum = 0;
	for (unsigned char *c = (void *)argv[2]; *c; c++) sum = sum * 3 + *c;
	return argc == 4 && argv[1][0] == 'a' && argv[3][0] == 'z' ? sum % 251 : 255;
}`

func TestInputAsArgument(t *testing.T) {
	for _, c := range []struct{ title, name, compiler, flag string }{
		{"snapshot", executors.Snapshot, "gcc", "-pie"},
		{"fork", executors.Fork, "gcc", "-static"},
		{"ptrace", executors.Ptrace, "gcc", "-pie"},
		{"ptrace static", executors.Ptrace, "gcc", "-static"},
		{"qemu", executors.Qemu, "gcc", "-pie"},
		{"qemu aarch64", executors.Qemu, "aarch64-linux-gnu-gcc", "-static"},
		{"qemu mips", executors.Qemu, "mips-linux-gnu-gcc", "-pie"},
	} {
		t.Run(c.title, func(t *testing.T) {
			path := testprog.BuildWith(t, c.compiler, testprog.Source(t, "sums.c", sums), "-O1", c.flag)
			cfg := exec.Config{
				Program:   exec.Program{Path: path, Args: []string{path, "a", "-e=@@;", "z"}, InputArg: true},
				TargetDir: t.TempDir(), Timeout: time.Minute,
			}
			inputs := []string{"hello", "", "ab\x00cd", "line\n", "@@", strings.Repeat("xy", abi.MaxArgument), "\xff"}
			if c.name != executors.Qemu {
				if _, err := rewrite.Program(path, rewrite.Options{Dir: cfg.TargetDir, TablesOnly: c.name == executors.Ptrace}); err != nil {
					t.Fatal(err)
				}
			}
			e := testrun.Start(t, c.name, cfg)
			for _, input := range inputs {
				seen, _, _ := strings.Cut(input[:min(len(input), abi.MaxArgument)], "\x00")
				sum := uint32(0)
				for _, b := range []byte("-e=" + seen + ";") {
					sum = sum*3 + uint32(b)
				}
				if got := e.One([]byte(input)); got.Status != exec.Exited || got.ExitCode != int(sum%251) {
					t.Errorf("%.20q: %+v; want exit code %d", input, got.ExitCode, sum%251)
				}
			}
			if info := e.Info(); info.Fallbacks != 0 {
				t.Errorf("%+v", info)
			}
		})
	}
}
