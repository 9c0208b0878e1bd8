package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/renameio/v2"
	"go.yaml.in/yaml/v3"

	"spotfuzz/internal/dev/testprog"
	"spotfuzz/internal/dev/tests3"
	"spotfuzz/internal/store/fleet"
	"spotfuzz/internal/store/workspace"
)

// locked has three doors that no fuzzer opens by itself, so what a campaign
// finds behind one was given to it. The last door crashes. It sleeps, to leave
// the cores to other tests.
const locked = `
#include <stdio.h>
#include <unistd.h>
__attribute__((noinline)) unsigned long hash(const char *s) {
	unsigned long h = 5381;
	while (*s) h = h * 1099511628211 ^ *s++;
	return h;
}
int main(void) {
	char line[64] = {0};
	unsigned long h = read(0, line, 63) > 0 ? hash(line) : 0;
	usleep(5000);
	if (h == hash("first door")) puts("1");
	if (h == hash("second door")) fputs("2", stderr);
	if (h == hash("third door")) *(volatile int *)0 = 3;
	return 0;
}`

// machine is a campaign that shares nothing with the others but the store.
type machine struct {
	t        *testing.T
	dir, log string
	env      []string
	process  *exec.Cmd
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (m *machine) command(args ...string) *exec.Cmd {
	cmd := exec.Command("spotfuzz", append([]string{args[0], "-o", m.dir}, args[1:]...)...)
	cmd.Env = append(os.Environ(), m.env...)
	return cmd
}

func startMachine(t *testing.T, env []string, args ...string) *machine {
	m := &machine{t: t, dir: t.TempDir(), log: filepath.Join(t.TempDir(), "log"), env: env}
	log, err := os.Create(m.log)
	must(t, err)
	defer log.Close()
	m.process = m.command(args...)
	m.process.Stdout, m.process.Stderr = log, log
	must(t, m.process.Start())
	t.Cleanup(func() {
		_ = m.process.Process.Kill() // it has ended unless the test failed
		_ = m.process.Wait()
	})
	return m
}

// give hands the campaign an input, as a neighbour in its workspace would.
func (m *machine) give(id int, input string) {
	queue := filepath.Join(m.dir, "neighbour", "queue")
	must(m.t, os.MkdirAll(queue, 0o755))
	must(m.t, renameio.WriteFile(filepath.Join(queue, fmt.Sprintf("id:%06d", id)), []byte(input), 0o644))
}

func (m *machine) awaitInput(input string) {
	in := workspace.Instance{Dir: filepath.Join(m.dir, workspace.DefaultInstance)}
	tests3.Eventually(m.t, func() error {
		entries, err := in.Entries(workspace.Queue)
		for _, entry := range entries {
			if data, _ := os.ReadFile(entry.Path); strings.HasPrefix(string(data), input) {
				return nil
			}
		}
		return fmt.Errorf("%q is not in the queue (%v)", input, err)
	})
}

func (m *machine) awaitOutput(want string, output func() ([]byte, error)) {
	tests3.Eventually(m.t, func() error {
		if text, err := output(); !strings.Contains(string(text), want) {
			return fmt.Errorf("no %q (%v) in:\n%s", want, err, text)
		}
		return nil
	})
}

func TestFleetConvergesAcrossARestart(t *testing.T) {
	t.Parallel()
	const url = "s3://" + tests3.Bucket + "/locked"
	server, program := tests3.Start(t), testprog.C(t, locked, "-O1")
	var machines []*machine
	for range 3 {
		machines = append(machines, startMachine(t, server.Env(), "fuzz", "--sync", url, "-t", "1000", "--", program))
	}
	a, b, c := machines[0], machines[1], machines[2]
	a.give(0, "first door")
	b.awaitInput("first door")

	server.Stop()
	b.give(0, "second door")
	c.give(0, "third door")
	b.awaitInput("second door")
	b.awaitOutput("cannot sync through "+url, func() ([]byte, error) { return os.ReadFile(b.log) })
	server.Resume()

	for _, m := range machines {
		m.awaitInput("first door")
		m.awaitInput("second door")
		m.awaitOutput("SIGSEGV, found by", func() ([]byte, error) { return m.command("status").CombinedOutput() })
	}
	a.awaitOutput("null access", func() ([]byte, error) { return a.command("triage").CombinedOutput() })
	for _, m := range machines {
		must(t, m.process.Process.Signal(syscall.SIGTERM))
		must(t, m.process.Wait())
	}

	// A machine with no campaign sees all three.
	watcher := &machine{dir: filepath.Join(t.TempDir(), "none"), env: server.Env()}
	text, err := watcher.command("status", "--json", "--sync", url).Output()
	must(t, err)
	var status struct{ Fleet fleet.View }
	must(t, json.Unmarshal(text, &status))
	if v := status.Fleet; len(v.Members) != 3 || v.Running != 0 || len(v.Bugs) != 1 || v.Execs == 0 {
		t.Errorf("got %s", text)
	}
	must(t, a.command("report", "--sync", url).Run())
	if page, err := os.ReadFile(filepath.Join(a.dir, "report.html")); !strings.Contains(string(page), "0 of 3 running") {
		t.Errorf("the report does not show the fleet (%v)", err)
	}
}

func TestKubernetesJobHasRealFlags(t *testing.T) {
	text, err := os.ReadFile(filepath.Join(testprog.Root(), "deploy", "job.yaml"))
	must(t, err)
	var job struct {
		Spec struct {
			Template struct {
				Spec struct{ Containers []struct{ Args []string } }
			}
		}
	}
	must(t, yaml.Unmarshal(text, &job))
	args, cmd := job.Spec.Template.Spec.Containers[0].Args, fuzzCommand()
	must(t, cmd.ParseFlags(args[1:]))
	if args[0] != cmd.Name() || !slices.Contains(cmd.Flags().Args(), "@@") {
		t.Errorf("the job runs %q", args)
	}
}
