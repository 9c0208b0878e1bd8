package prepare

import (
	"cmp"
	"errors"
	"path/filepath"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/base/usage"
	"spotfuzz/internal/prepare/host"
	"spotfuzz/internal/run/delivery"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/target/messages"
)

// Request is what a command was told about the program to run.
type Request struct {
	Dir string // the workspace
	// Command is the command line after "--". Empty means the remembered one.
	Command    []string
	Conditions *Conditions // nil for a command that takes none
	User       User
	// TimeLimit, if set, is how long the command is meant to run. Waiting for a program to start keeps to it.
	TimeLimit time.Duration
}

// Own opens the workspace for a command whose settings are to be remembered.
func (r Request) Own() (*Target, error) { return r.open(true) }

// Borrow opens the workspace for a command that leaves a campaign's settings as they are.
func (r Request) Borrow() (*Target, error) { return r.open(false) }

// ForRewrite opens the workspace for the program that Command names alone, with no arguments yet.
func (r Request) ForRewrite(sysroot string) (*Target, error) {
	command, place, err := r.locate(sysroot)
	if err != nil {
		return nil, err
	}
	w, err := workspace.OpenOrNew(r.Dir)
	if err == nil {
		err = w.SetProgram(command[0])
	}
	if err == nil && sysroot != "" {
		w.Program.Sysroot, err = filepath.Abs(sysroot)
	}
	if err != nil {
		return nil, err
	}
	place(&w.Program)
	if err := adoptLibrary(w, &r.User, true); err != nil {
		return nil, err
	}
	return newTarget(w, r.User, 0), findStandIn(w, &r.User)
}

// Prepared is Borrow for commands that need coverage: it rewrites the program if
// that is still to do.
func (r Request) Prepared() (*Target, error) {
	t, err := r.Borrow()
	if err != nil {
		return nil, err
	}
	return t, t.Prepare()
}

// Original is Borrow for commands that run the program as it is.
func (r Request) Original() (*Target, error) {
	// A program that has only been rewritten has yet to show how it takes its input.
	w, err := borrowWorkspace(r.Dir, r.Command)
	isNew := err == nil && !w.ArgsKnown
	t, err := r.Borrow()
	if err == nil && isNew && !t.Delivery().Serves {
		if err := newTarget(w, r.User, 0).Prepare(); err != nil {
			return nil, err
		}
		t, err = r.Borrow()
	}
	if c := r.Conditions; err == nil && c != nil && (c.Given.Function != "" || c.Given.Exit != "") {
		err = t.Prepare() // the rewriter's tables say where these places are
	} else if err == nil && (t.Program.HeapCheck || c != nil && c.Typed("allocator")) {
		err = t.PrepareChecks()
	}
	return t, err
}

func (r Request) open(own bool) (*Target, error) {
	c, root := r.Conditions, ""
	if c != nil {
		if err := c.parse(); err != nil {
			return nil, usage.Wrap(err)
		}
		root = c.Given.Program.Sysroot
	}
	command, place, err := r.locate(root)
	if err != nil {
		return nil, err
	}
	open := borrowWorkspace
	if own {
		open = openWorkspace
	}
	w, err := open(r.Dir, command)
	if err != nil {
		return nil, err
	}
	t := newTarget(w, r.User, patience(r.TimeLimit))
	if t.Delivery().Peer != nil && w.Program.TLS == "" { // an earlier release has sent its inputs as they are
		w.Program.TLS = exec.TLSOff
	}
	if c != nil {
		c.apply(w, len(r.Command) > 0)
		recallEnding(w)
		if err := checkDelivery(w); err != nil && w.Program.Library == "" { // a driver has yet to get its arguments back
			return nil, usage.Wrap(err)
		}
		if err := launch.CheckVaried(w.Program); err != nil { // before the workspace remembers the flags
			return nil, err
		}
		t.Unchecked, t.Converter.split = c.Typed("heap-check") && !w.Program.HeapCheck, messages.Split(c.Split)
	}
	place(&w.Program)
	if err = adoptLibrary(w, t.User, len(r.Command) > 0); err == nil {
		err = findStandIn(w, t.User)
	}
	if err == nil && c != nil {
		err = cmp.Or(host.Adopt(w), t.resolveCalls(c))
	}
	// The owner looks for a known socket again, since a server's port is in its own settings, which may have changed.
	looks := len(r.Command) > 0 || !w.ArgsKnown || c != nil && c.Typed("port") || own && t.Delivery().Serves
	if err == nil && looks {
		err = t.intake.findSocket()
	}
	if err == nil && t.Delivery().Peer != nil && (looks || t.Program.TLS == "" || c != nil && c.Typed("tls-cert")) {
		err = t.intake.findTLS()
	}
	if err == nil && t.Converter.split != "" && t.Delivery().Import == nil {
		err = usage.Errorf("--split cuts files into messages, and this program was not seen to be a server or a client; --port names its socket")
	}
	w.Format = max(w.Format, workspace.VersionFor(t.Delivery().Form)) // its inputs may have gained files
	return t, err
}

func checkDelivery(w *workspace.Workspace) error {
	d := delivery.For(w.Program)
	if d.Early && (w.Entry != "" || w.Function != "") {
		return errors.New("with --input-arg, --cgi, or --vary for options or env, each run starts at the program's entry point, so leave out --entry and --function")
	}
	if len(d.Names) > 0 && w.Function != "" {
		return errors.New("with --function the input is the function's buffer, so the command cannot name files with @{NAME}")
	}
	return d.Err
}

// openWorkspace opens dir for the given command line, or for the one that it
// remembers if command is empty. It writes nothing.
func openWorkspace(dir string, command []string) (*workspace.Workspace, error) {
	if len(command) == 0 {
		return workspace.Open(dir)
	}
	w, err := workspace.OpenOrNew(dir)
	if err != nil {
		return nil, err
	}
	return w, w.SetCommand(command)
}

// borrowWorkspace is openWorkspace for commands other than fuzz, which leave a
// campaign's settings as they are. Another program gets a workspace inside it.
func borrowWorkspace(dir string, command []string) (*workspace.Workspace, error) {
	owner, err := workspace.OpenOrNew(dir)
	if err != nil {
		return nil, err
	}
	w, err := openWorkspace(dir, command)
	if err == nil && owner.Program.Path != "" && owner.Program.Path != w.Program.Path && owner.NamedPath() != w.NamedPath() {
		return openWorkspace(filepath.Join(dir, ".other"), command)
	}
	if err == nil {
		w.Borrowed = owner.ArgsKnown
	}
	return w, err
}
