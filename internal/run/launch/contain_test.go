package launch

import (
	"bufio"
	"fmt"
	"net"
	"os"
	osexec "os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"spotfuzz/exec"
)

// TestSandbox tries each deed on things of the test's own. Without the sandbox
// it must succeed, or its failure inside would show nothing.
func TestSandbox(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	datagrams, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer datagrams.Close()
	go func() {
		for {
			_, from, err := datagrams.ReadFrom(make([]byte, 1))
			if err != nil {
				return
			}
			_, _ = datagrams.WriteTo([]byte("\n"), from)
		}
	}()
	for script, allowWriteHelps := range map[string]bool{
		"echo >> kept":       true,
		"truncate -s 0 kept": true,
		"echo > new":         true,
		"rm kept":            true,
		"mv kept moved":      true,
		"mkdir folder":       true,
		"ln -s $PWD/kept $TMPDIR/link && echo > $TMPDIR/link":                                                        true,
		fmt.Sprint("kill -0 ", os.Getpid()):                                                                          false,
		fmt.Sprint("echo > /dev/tcp/127.0.0.1/", listener.Addr().(*net.TCPAddr).Port):                                false,
		fmt.Sprintf("exec 3<> /dev/udp/127.0.0.1/%d; echo >&3; read <&3", datagrams.LocalAddr().(*net.UDPAddr).Port): false,
	} {
		for _, mode := range []string{"contained", "allow write", "no sandbox"} {
			p := exec.Program{Dir: t.TempDir(), NoSandbox: mode == "no sandbox"}
			if mode == "allow write" {
				p.AllowWrite = []string{p.Dir}
			}
			if err := os.WriteFile(filepath.Join(p.Dir, "kept"), []byte("data"), 0o644); err != nil {
				t.Fatal(err)
			}
			process, err := shell(t, p, script).Start(Options{})
			if err != nil {
				t.Fatal(err)
			}
			if status, want := process.Wait(), p.NoSandbox || mode == "allow write" && allowWriteHelps; (status == 0) != want {
				t.Errorf("%s, %s: status %#x", script, mode, status)
			}
		}
	}
}

func TestSandboxAllows(t *testing.T) {
	const script = `set -e; cd $TMPDIR; mkdir a; echo one > f; mv f a; cat a/f > /dev/stdout; chmod 0 a; echo > /dev/null
		sleep 60 & kill $!; ! truncate -s 1G big; ulimit -u`
	out := run(t, shell(t, exec.Program{}, script), "")
	if want := fmt.Sprintln("one\n" + fmt.Sprint(maxTasks())); string(out.Stdout) != want {
		t.Errorf("got %q, %s; want %q", out.Stdout, out.Stderr, want)
	}
}

// TestNothingOutlivesUs kills a copy of the test while its program has children, one in a session of its own.
func TestNothingOutlivesUs(t *testing.T) {
	if os.Getenv("LAUNCH_VICTIM") != "" {
		p, err := shell(t, exec.Program{}, "sleep 600 & setsid sleep 600 & echo $! $TMPDIR; wait").Start(Options{Files: map[int]*os.File{1: os.Stdout}})
		if err != nil {
			t.Fatal(err)
		}
		p.Wait()
		return
	}
	victim := osexec.Command(os.Args[0], "-test.run=^TestNothingOutlivesUs$")
	victim.Env = append(os.Environ(), "LAUNCH_VICTIM=1")
	pipe, err := victim.StdoutPipe()
	if err == nil {
		err = victim.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	output := bufio.NewReader(pipe)
	line, _ := output.ReadString('\n')
	_, scratch, _ := strings.Cut(strings.TrimSpace(line), " ")
	if _, err := os.Stat(scratch); err != nil {
		t.Error(line, err)
	}
	_ = victim.Process.Kill()
	_, _ = output.ReadString(0) // the pipe ends when the last process that holds it does
	_ = victim.Wait()
	for _, err := os.Stat(scratch); err == nil; _, err = os.Stat(scratch) {
		time.Sleep(10 * time.Millisecond)
	}
}
