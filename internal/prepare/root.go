package prepare

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"spotfuzz/exec"
	"spotfuzz/internal/base/safetext"
	"spotfuzz/internal/prepare/sysroot"
	"spotfuzz/internal/run/delivery"
	"spotfuzz/internal/run/emulator"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/target/marks"
)

// locate returns the command with the file that its first word stands for in a root. Place then
// gives the program its root and its own name again, by which such as BusyBox choose what to be.
func (r Request) locate(given string) (command []string, place func(*exec.Program), err error) {
	if len(r.Command) == 0 {
		return nil, func(*exec.Program) {}, nil
	}
	name := r.Command[0]
	file, root, err := sysroot.Locate(name, given)
	return append([]string{file}, r.Command[1:]...), func(p *exec.Program) {
		if file != name {
			p.Args[0] = name
		}
		if p.Sysroot == "" && root != "" {
			p.Sysroot = root
			r.User.Note("taking %s as the program's root; `--sysroot /` takes this machine's", safetext.Shell(root))
		}
	}, err
}

// settleGuest checks that a program of another processor can be loaded, and adapts its settings to its root.
func settleGuest(p *exec.Program, user *User) error {
	e, err := emulator.Find(*p)
	if err != nil {
		return err
	}
	if info, err := os.Stat(p.Path); err == nil && info.Mode()&0o111 == 0 {
		return fmt.Errorf("QEMU runs only files that are marked as executable; run `chmod +x %s`", safetext.Shell(p.Path))
	}
	root, given := e.Plain().Root, filepath.SplitList(launch.Setting(*p, "LD_LIBRARY_PATH"))
	fixed := delivery.For(*p).FixedPath
	if real, found := root.Find(fixed); found && fixed != "" && root.Holds(real) && p.Sysroot != "" {
		p.InputPath = real // the root's own file would be read in the input's place
	}
	more, err := sysroot.Complete(p.Path, root, given)
	if err != nil {
		return fmt.Errorf("%s cannot be loaded under QEMU: %w; --sysroot names another root, and --env LD_LIBRARY_PATH=FOLDER another folder", p.Args[0], err)
	}
	if len(more) > 0 {
		user.Note("adding %s to LD_LIBRARY_PATH, since the program needs libraries from there", safetext.Shell(more...))
		p.Env = slices.DeleteFunc(p.Env, func(setting string) bool { return strings.HasPrefix(setting+"=", "LD_LIBRARY_PATH=") })
		p.Env = append(p.Env, "LD_LIBRARY_PATH="+marks.Escape(strings.Join(append(given, more...), ":")))
	}
	return nil
}
