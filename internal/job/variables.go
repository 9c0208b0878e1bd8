package job

import (
	"context"
	"debug/elf"
	"fmt"
	"slices"
	"strings"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/campaign/settings"
	"spotfuzz/internal/prepare"
	"spotfuzz/internal/run/delivery"
	"spotfuzz/internal/run/executors"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
)

// cluesOf gathers what there is to learn a program's options and variables from. The files are those that are covered.
func cluesOf(t *prepare.Target, files []string) settings.Clues {
	clues := settings.Clues{Files: files}
	if t.Delivery().Form.Takes(input.Option) {
		clues.Help = t.Original.Help()
	}
	return clues
}

// hintVariables says which flag would fuzz the variables that matter to the first seed. It looks for them on an executor
// of its own, beside the campaign, which so starts no later. The function that it returns waits a moment for that to end.
func (s *session) hintVariables(ctx context.Context) (wait func()) {
	const patience = 2 * time.Second
	name, config, files := s.target.Selected.Name(), s.target.Config(), s.config.Target.Clues.Files
	config.Program.Vary, config.Program.HeapCheck = []string{delivery.VaryWord(input.Variable)}, false
	if s.target.Delivery().Form.Takes(input.Variable) || config.HasPoints() || !s.config.Target.Abilities.Compares {
		return func() {}
	}
	done, seeds := make(chan struct{}), s.config.Seeds
	go func() {
		defer close(done)
		if launch.CheckVaried(config.Program) != nil || !slices.ContainsFunc(files, mayAskForVariables) {
			return
		}
		// It is only a hint, so a failure gives none.
		if names, _ := mattering(ctx, name, config, seeds); len(names) > 0 {
			s.display.Notify(variablesHint(names))
		}
	}()
	return func() {
		select {
		case <-done:
		case <-ctx.Done():
		case <-time.After(patience):
		}
	}
}

func variablesHint(names []string) string {
	const shown = 3
	list := strings.Join(names[:min(len(names), shown)], ", ")
	if len(names) > shown {
		list += fmt.Sprintf(" and %d more", len(names)-shown)
	}
	return "the program reads " + list + " from its environment; --vary env would fuzz that too"
}

func mayAskForVariables(path string) bool {
	symbols := elfimage.DynamicSymbols(path)
	if len(symbols) == 0 { // it is static; the calls of Go's do not show their strings
		image, err := elfimage.OpenAny(path)
		return err == nil && !image.IsGo()
	}
	return slices.ContainsFunc(symbols, func(s elf.Symbol) bool { return strings.Contains(s.Name, "getenv") })
}

var decoys = []string{"QJ", "XQZ", "JZQX", "KQ_ZJ", "VXQ_JK", "WZJ_QXK_V", "ZZQ_XJ_KVWQ", "QQXJ_ZKVW_JQXZ_K"}

// mattering lists the variables that change the first seed's path, other than everyday ones and those that the user has set.
func mattering(ctx context.Context, name string, config exec.Config, seeds []string) (names []string, err error) {
	d := delivery.For(config.Program)
	in := d.Blank
	if len(seeds) > 0 {
		if in, _, err = new(corpus.Buffer).Read(d.Form, seeds[0], min(input.UsualSize, d.MaxSize)); err != nil {
			return nil, err
		}
	}
	executor, err := executors.New(name, config)
	if err != nil {
		return nil, err
	}
	defer func() { _ = executor.Close() }()
	lab := plainLab{ctx, executor}
	if names, err = settings.Asked(lab, d.Form, in); err != nil {
		return nil, err
	}
	names = slices.DeleteFunc(names, func(name string) bool {
		return settings.IsEveryday(name) || slices.ContainsFunc(config.Program.Env, func(given string) bool { return strings.HasPrefix(given+"=", name+"=") })
	})
	if len(names) == 0 {
		return nil, nil
	}
	// In a program that hashes its whole environment, any name changes the path.
	if real, err := settings.Real(lab, d.Form, in, decoys); len(real) > 0 || err != nil {
		return nil, err
	}
	return settings.Real(lab, d.Form, in, names)
}

// plainLab is a settings.Lab that keeps nothing.
type plainLab struct {
	ctx      context.Context
	executor exec.Executor
}

func (l plainLab) run(r exec.Request) (exec.Response, error) {
	if err := l.ctx.Err(); err != nil {
		return exec.Response{}, err
	}
	return l.executor.Run(r)
}

func (l plainLab) Run(in input.Input) (exec.Result, error) {
	response, err := l.run(exec.Request{Inputs: []input.Input{in}, Want: exec.Hits})
	r := response.Last()
	r.Hits = slices.Clone(r.Hits)
	return r, err
}

func (l plainLab) Calls(in input.Input) ([]abi.CompareArgs, error) {
	response, err := l.run(exec.Request{Inputs: []input.Input{in}, Build: abi.Cmp, Want: exec.Names})
	return response.CompareArgs, err
}
