package fidelity

import (
	"os"
	"strings"
	"testing"

	"spotfuzz/exec"
	"spotfuzz/internal/dev/testprog"
	"spotfuzz/internal/dev/testrun"
	"spotfuzz/internal/run/launch"
)

// TestMemoryOfStartUp expects each program of testdata/memory.c to end as it does on the real kernel, run after run.
func TestMemoryOfStartUp(t *testing.T) {
	t.Parallel()
	builds := [][]string{{"clang", "-O2"}, {"gcc", "-O1"}, {"gcc", "-O2"}, {"clang", "-O1"}}
	if os.Getenv("THOROUGH") == "" {
		builds = builds[:1]
	}
	for _, build := range builds {
		config := rewritten(t, testprog.BuildWith(t, build[0], "testdata/memory.c", build[1], "-w"))
		for line := range strings.Lines(testprog.Run(t, config.Program.Path)) {
			name, kernel, _ := strings.Cut(strings.TrimSpace(line), " ")
			t.Run(name, func(t *testing.T) {
				config := with(t, config, name, "@@")
				want := realEndings(t, config, "01235678")
				for _, executor := range simulated {
					e := testrun.Start(t, executor, config)
					for _, digit := range "2222223150768123" {
						if got, want := e.One(padded(digit)), want[digit]; got.Status != want.Status || got.Signal != want.Signal || got.ExitCode != want.ExitCode {
							t.Fatalf("%s, input %c: %+v, really %+v", executor, digit, got, want)
						}
					}
					if kernel == "simulated" {
						expectNoForks(t, e)
					}
				}
			})
		}
	}
}

func padded(digit rune) []byte { return []byte(string(digit) + strings.Repeat(".", 20)) }

func realEndings(t *testing.T, config exec.Config, digits string) map[rune]exec.Result {
	l, err := launch.New(config.Program)
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	endings := map[rune]exec.Result{}
	for _, digit := range digits {
		out, err := l.Run(launch.Options{}, l.Delivery.Parse(padded(digit)), config.Timeout)
		if err != nil {
			t.Fatal(err)
		}
		endings[digit] = out.Result
	}
	return endings
}
