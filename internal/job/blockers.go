package job

import (
	"fmt"
	"math"
	"os"

	"spotfuzz/exec"
	"spotfuzz/internal/output/blockers"
	"spotfuzz/internal/output/console"
	"spotfuzz/internal/prepare"
	"spotfuzz/internal/run/executors"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/target"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
)

// Blockers lists the branches that hold a campaign up.
type Blockers struct {
	Name string // of the campaign
	Top  uint16
	JSON bool
}

// Run profiles the seeds that have no profile yet, and prints the list.
func (b Blockers) Run(r prepare.Request) error {
	t, err := r.Prepared()
	if err != nil {
		return err
	}
	if !t.Selected.Can().Tables {
		return fmt.Errorf("cannot list blockers: %w", errNoAddresses)
	}
	_, history, err := t.Runner.History(b.Name, math.MaxInt)
	if err != nil {
		return err
	}
	report, err := findBlockers(t, history, int(b.Top))
	if err != nil {
		return err
	}
	if b.JSON {
		return console.PrintJSON(report)
	}
	return report.WriteText(os.Stdout)
}

func findBlockers(t *prepare.Target, history *corpus.History, limit int) (*blockers.Report, error) {
	manifest, err := target.Open(t.TargetDir())
	if err != nil {
		return nil, err
	}
	taken := map[uint32]int{}
	for _, e := range history.Model.Edges() {
		taken[e.ID] = int(e.Seeds)
	}
	// A branch that only a crash passes has been passed.
	crashes, err := t.CrashFiles()
	if err == nil {
		err = t.Runner.Profile(crashes, func(_ int, edges []exec.EdgeTime, _ exec.Result) {
			for _, e := range edges {
				taken[e.Edge] = max(taken[e.Edge], 1)
			}
		})
	}
	if err != nil {
		return nil, err
	}
	// The seeds that brought a new edge reach all that the queue does.
	var pioneers []string
	profiled := 0
	for i, seed := range history.Seeds {
		if seed.Pioneer || i == 0 {
			pioneers = append(pioneers, seed.Path)
		}
		if seed.Model >= 0 {
			profiled++
		}
	}
	report, err := blockers.Find(manifest, taken, profiled, limit)
	if err != nil || !t.Selected.Can().Compares {
		return report, err
	}
	executor, err := executors.New(t.Selected.Name(), t.Config())
	if err != nil {
		return nil, err
	}
	defer executor.Close()
	return report, report.AddValues(pioneers, func(path string) ([]abi.Compare, []abi.CompareArgs, error) {
		in, err := t.Runner.Read(path)
		if err != nil {
			return nil, nil, err
		}
		response, err := executor.Run(exec.Request{Inputs: []input.Input{in}, Build: abi.Cmp})
		return response.Compares, response.CompareArgs, err
	})
}
