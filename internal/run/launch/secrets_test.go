package launch

import (
	"fmt"
	"os"
	osexec "os/exec"
	"path/filepath"
	"strings"
	"testing"

	"spotfuzz/exec"
	"spotfuzz/internal/base/secrets"
	"spotfuzz/internal/dev/testprog"
)

func TestOnlyPlainVariablesAreInherited(t *testing.T) {
	for _, key := range []string{"SOME_TOKEN", "LC_TOKEN", "RUST_BACKTRACE", "PASSED", "GIVEN", "LANGUAGE"} {
		t.Setenv(key, "ours")
	}
	l := shell(t, exec.Program{Env: []string{"GIVEN=given", "PASSED", "UNSET"}}, `echo $SOME_TOKEN,$LC_TOKEN,$RUST_BACKTRACE,$PASSED,$GIVEN,${UNSET-unset},$LANGUAGE`)
	if out := run(t, l, ""); string(out.Stdout) != ",,,ours,given,unset,ours\n" {
		t.Errorf("got %q, %q", out.Stdout, out.Stderr)
	}
}

// pry prints what it can read of a made-up home, and of the environment of a process outside.
func pry(t *testing.T) (home, script string) {
	home = t.TempDir()
	testprog.Run(t, "sh", "-c", `cd "$0"; mkdir -p .ssh .config/gh .config/app vault; ln -s vault .aws
		for f in .ssh/id .config/gh/hosts.yml .netrc vault/credentials named; do echo secret > $f; done
		echo settings > .config/app/rc; echo notes > notes; ln -s .ssh/id link`, home)
	t.Setenv("HOME", home)
	t.Setenv("KUBECONFIG", filepath.Join(home, "named"))
	other := osexec.Command("sleep", "600")
	other.Env = []string{"TOKEN=secret"}
	if err := other.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = other.Process.Kill(), other.Wait() })
	return home, fmt.Sprintf(`cd; cat .ssh/id .config/gh/hosts.yml .netrc .aws/credentials named link .config/app/rc notes /proc/%d/environ; true`, other.Process.Pid)
}

func TestSecretsCannotBeRead(t *testing.T) {
	home, script := pry(t)
	if out := run(t, shell(t, exec.Program{NoSandbox: true}, script), ""); strings.Count(string(out.Stdout), "secret") != 7 {
		t.Fatalf("uncontained: %q, %q", out.Stdout, out.Stderr)
	}
	for _, p := range []exec.Program{{}, {Dir: home}, {AllowWrite: []string{home}}} {
		for _, private := range []bool{true, false} {
			if got := output(t, shell(t, p, script), Options{Private: private}); got != "settings\nnotes\n" {
				t.Errorf("%+v, private %v: read %q", p, private, got)
			}
		}
	}
	if out := run(t, shell(t, exec.Program{AllowWrite: []string{filepath.Join(home, ".netrc")}}, "cat ~/.netrc"), ""); string(out.Stdout) != "secret\n" {
		t.Errorf("what --allow-write names: %q, %q", out.Stdout, out.Stderr)
	}
}

func TestSecretsAreKeptFromTools(t *testing.T) {
	home, script := pry(t)
	var got []byte
	err := secrets.Without(func() (err error) {
		got, err = osexec.Command("sh", "-c", script).Output()
		return err
	})
	if string(got) != "settings\nnotes\n" || err != nil {
		t.Errorf("read %q, %v", got, err)
	}
	if _, err := os.ReadFile(filepath.Join(home, ".netrc")); err != nil {
		t.Errorf("we are restricted too: %v", err)
	}
}

// output starts a process, and returns what it prints.
func output(t *testing.T, l *Launcher, o Options) string {
	t.Helper()
	out, err := NewCapture()
	if err != nil {
		t.Fatal(err)
	}
	o.Files = map[int]*os.File{1: out.File}
	p, err := l.Start(o)
	if err != nil {
		t.Fatal(err)
	}
	p.Wait()
	return string(out.Finish())
}
