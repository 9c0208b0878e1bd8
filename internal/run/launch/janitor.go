package launch

import (
	"encoding/gob"
	"fmt"
	"io"
	osexec "os/exec"
	"sync"
	"syscall"
	"time"

	"spotfuzz/internal/run/sandbox"
)

// A chore is a process group to kill or something to remove, should we die first.
// The janitor is a process that reads chores until our end of its pipe closes.
// Unlike a parent-death signal it reaches grandchildren and files.
type chore struct {
	Group  int
	Folder string
	File   string
	Object sandbox.Object
	Penned bool // the group's leader has a pen
	Done   bool
}

var janitor struct {
	sync.Mutex
	chores *gob.Encoder
}

func tellJanitor(c chore) error {
	janitor.Lock()
	defer janitor.Unlock()
	if janitor.chores == nil {
		cmd := &osexec.Cmd{
			Path: self, Args: []string{janitorName}, Env: helperEnv, Dir: "/",
			SysProcAttr: &syscall.SysProcAttr{Setsid: true},
		}
		pipe, err := cmd.StdinPipe()
		if err == nil {
			err = cmd.Start()
		}
		if err != nil {
			return fmt.Errorf("starting the clean-up process: %w", err)
		}
		janitor.chores = gob.NewEncoder(pipe)
	}
	return janitor.chores.Encode(c)
}

func runJanitor(pipe io.Reader) {
	open := map[chore]pen{}
	for decoder := gob.NewDecoder(pipe); ; {
		var c chore
		if decoder.Decode(&c) != nil {
			break
		}
		switch key := (chore{Group: c.Group, Folder: c.Folder, File: c.File, Object: c.Object}); {
		case c.Done:
			_ = open[key].file.Close() // there may be none
			delete(open, key)
		case c.Penned:
			open[key] = penOf(c.Group)
		default:
			open[key] = pen{}
		}
	}
	for c, pen := range open {
		if c.Group > 1 {
			_ = syscall.Kill(-c.Group, syscall.SIGKILL)
		}
		pen.empty()
	}
	for c := range open {
		c.Object.Remove()
		_ = syscall.Unlink(c.File) // there may be none
		// A dying program may make one more file.
		for try := 0; c.Folder != "" && removeFolder(c.Folder) != nil && try < 10; try++ {
			time.Sleep(50 * time.Millisecond)
		}
	}
}
