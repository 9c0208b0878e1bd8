// Package prepare makes a workspace's program ready to run.
//
// A Request opens the workspace and applies the flags. The Target that it returns has one part for each job:
//
//   - Selection chooses the executor, and falls back to a slower one;
//   - Builds keeps the rewritten program up to date, with the libraries that inputs reach;
//   - intake finds how the program takes its input, and Converter turns the user's files into inputs;
//   - Runner runs and profiles inputs on the executor, and Original watches the unmodified program.
//
// ForCampaign lists the checks that come before a campaign, and generates seeds for one that has none.
// A Lookout goes on with two of the checks while it runs.
package prepare

import (
	"fmt"

	"spotfuzz/exec"
	"spotfuzz/internal/run/delivery"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/store/workspace"
)

// User takes the messages for the person who typed the command.
type User struct {
	Note func(format string, args ...any)
	// Progress shows a long piece of work.
	Progress func(title string) (advance func(done, total int), finish func())
}

// Target is an open workspace, with the parts that prepare and run its program.
type Target struct {
	*workspace.Workspace
	*User
	// Unchecked is set by --heap-check=false: the checked build is not used at all.
	Unchecked bool

	Selected  Selection
	Builds    *Builds
	Converter Converter
	Runner    Runner
	Original  Original
	intake    *intake
	announced string // the executor that Prepare has last told of
}

func newTarget(w *workspace.Workspace, user User, patience patience) *Target {
	t := &Target{Workspace: w, User: &user}
	t.Selected = Selection{w, t.User}
	t.Builds = &Builds{w: w, user: t.User, selected: t.Selected, libraries: &libraries{w: w, user: t.User}}
	t.Converter = Converter{w: w, user: t.User}
	t.Runner = Runner{w, t.User, t.Selected}
	t.Original = Original{w, t.User}
	t.intake = &intake{w: w, user: t.User, start: t.Runner.Start, patience: patience}
	return t
}

// Delivery is the way in which the program takes its input, as far as that is known.
func (t *Target) Delivery() delivery.Delivery { return delivery.For(t.Program) }

// Prepare rewrites the program if it is new or has changed, and finds its arguments if they are unknown.
func (t *Target) Prepare() error {
	lock, err := t.LockTarget()
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := t.KeepWorld(); err != nil {
		return err
	}
	sum, err := launch.Sum(t.Program.Path)
	if err != nil {
		return fmt.Errorf("cannot read the program: %w; if it has moved, name it again after --", err)
	}
	replaced := t.SHA256 != sum
	if replaced && t.SHA256 != "" {
		t.Selected.reset()
	}
	t.SHA256 = sum
	rewritten, err := t.Builds.update()
	if err != nil {
		return err
	}
	if name := t.Selected.Name(); name != t.announced {
		if err := t.Selected.announce(); err != nil {
			return err
		}
		t.announced = name
	}
	if argsUnknown(t.Workspace) {
		if err := t.intake.discoverArgs(); err != nil {
			return err
		}
	} else if !replaced && !rewritten {
		return nil
	}
	return t.Save()
}

// Start prepares the program and starts its executor.
func (t *Target) Start() (exec.Executor, error) {
	if err := t.Prepare(); err != nil {
		return nil, err
	}
	return t.Runner.Start(t.Config())
}
