package prepare

import (
	"errors"
	"fmt"

	"spotfuzz/exec"
	"spotfuzz/internal/run/delivery"
	"spotfuzz/internal/run/executors"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/target/input"
)

// Runner runs inputs on the selected executor. The program must be prepared.
type Runner struct {
	w        *workspace.Workspace
	user     *User
	selected Selection
}

// Start starts the executor on the workspace's Config, or a variant of it.
func (r Runner) Start(config exec.Config) (exec.Executor, error) {
	return executors.Start(r.selected.Name(), config)
}

// Read reads a stored input, and says so if it is cut short.
func (r Runner) Read(path string) (input.Input, error) {
	data, cut, err := corpus.ReadInput(nil, path, input.MaxSize)
	if cut {
		r.user.Note("only the first %d bytes of %s are used", input.MaxSize, path)
	}
	return delivery.For(r.w.Program).Form.Parse(nil, data), err
}

// Profile measures each file exactly, and passes the outcome to use.
func (r Runner) Profile(paths []string, use func(i int, edges []exec.EdgeTime, result exec.Result)) (err error) {
	if len(paths) == 0 {
		return nil
	}
	executor, err := executors.New(r.selected.Name(), r.w.Config())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, executor.Close()) }()
	for i, path := range paths {
		in, err := r.Read(path)
		if err != nil {
			return err
		}
		response, err := executor.Run(exec.Profile(in))
		if err != nil {
			return err
		}
		use(i, response.Edges, response.Last())
	}
	return nil
}

// History loads the named campaign, and profiles the seeds that have no profile yet. After
// limit of them, it takes only those that brought a new edge.
func (r Runner) History(name string, limit int) (in workspace.Instance, history *corpus.History, err error) {
	if in, err = r.w.Choose(name); err == nil {
		history, err = corpus.Load(in)
	}
	if err != nil {
		return in, nil, err
	}
	if len(history.Seeds) == 0 {
		return in, nil, fmt.Errorf("the queue in %s is empty; run `spotfuzz fuzz` first", in.Dir)
	}
	if history.Target != r.Identity() {
		history.ForgetProfiles()
	}
	var missing []int
	var paths []string
	for i, seed := range history.Seeds {
		if seed.Model < 0 && (len(missing) < limit || seed.Pioneer) {
			missing, paths = append(missing, i), append(paths, seed.Path)
		}
	}
	return in, history, r.Profile(paths, func(i int, edges []exec.EdgeTime, _ exec.Result) { history.AddProfile(missing[i], edges) })
}
