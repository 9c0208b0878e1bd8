package prepare

import (
	"fmt"
	"strings"

	"spotfuzz/internal/base/safetext"
	"spotfuzz/internal/base/usage"
	"spotfuzz/internal/prepare/host"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/store/workspace"
)

// adoptLibrary gives a library its driver. IsNamed is set if the user has just named it.
func adoptLibrary(w *workspace.Workspace, user *User, isNamed bool) error {
	const shown = 5
	standIns, err := host.AdoptDriver(w)
	if err != nil || w.Program.Library == "" {
		return err
	}
	if err := checkDelivery(w); err != nil {
		return usage.Wrap(err)
	}
	if more := len(standIns) - shown; more > 0 {
		standIns = append(standIns[:shown], fmt.Sprint(more, " more"))
	}
	if len(standIns) > 0 && isNamed {
		user.Note("the library expects a host program to have %s; such functions return 0, and such variables are 0", safetext.Terminal(strings.Join(standIns, ", ")))
	}
	return launch.CheckVaried(w.Program)
}

func (p *preflight) findCalls() error {
	if p.Program.Library == "" || p.Program.Calls != "" {
		return nil
	}
	return fmt.Errorf("%s is a shared library; say how to call it with --call or --function", p.Program.Args[0])
}
