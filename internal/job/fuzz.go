package job

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"spotfuzz/internal/base/parallel"
	"spotfuzz/internal/base/usage"
	"spotfuzz/internal/campaign"
	"spotfuzz/internal/campaign/dict"
	"spotfuzz/internal/output/console"
	"spotfuzz/internal/prepare"
	"spotfuzz/internal/run/executors"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/target/input"
	"spotfuzz/sched"
)

// DefaultMaxLength is the default of -G.
const DefaultMaxLength = input.UsualSize

// ExecutorChoices are what --executor takes.
var ExecutorChoices = append([]string{"auto"}, executors.Names()...)

// Fuzz is one session of a campaign, as its flags describe it.
type Fuzz struct {
	Seeds, Dicts                  []string
	Schedule, Name, Executor, CPU string
	Seconds                       uint32
	NoVerify                      bool
	Outposts                      Outposts
	Rewrite                       workspace.Rewrite
	// Explore is a crash to make variants of, in place of a campaign.
	Explore   string
	Knowledge Knowledge
	Ignore    Ignore
	// Config has the flags that need no parsing. Run fills in the rest.
	Config campaign.Config
	// Typed reports whether the flag of that name was given.
	Typed func(flag string) bool

	seedPaths []string // Seeds, made absolute
	seedFiles []string // the files in them, as the user has them
}

// Run prepares the program, and fuzzes it until a limit or a signal ends the session.
func (f *Fuzz) Run(ctx context.Context, r prepare.Request) error {
	if err := f.parse(); err != nil {
		return usage.Wrap(err)
	}
	if line := ignoredVariables(os.Environ()); line != "" {
		console.Notef("%s", line)
	}
	if f.Explore != "" {
		return f.explore(r)
	}
	if err := f.Outposts.open(ctx); err != nil {
		return err
	}
	if err := f.oweEarly(r.Dir); err != nil {
		return err
	}
	r.TimeLimit = f.Config.MaxTime
	t, err := r.Own()
	if err != nil {
		return err
	}
	if err := f.settle(t, len(r.Command) > 0); err != nil {
		return err
	}
	if err := f.load(); err != nil {
		return err
	}
	seeds, err := t.Converter.Files(f.Config.Seeds, f.Config.MaxLen)
	if err != nil {
		return err
	}
	defer seeds.Remove()
	f.seedFiles, f.Config.Seeds = f.Config.Seeds, seeds.Paths
	return f.start(t)
}

// settle merges the flags with what the workspace and the campaign remember. A whole command line starts afresh.
func (f *Fuzz) settle(t *prepare.Target, wholeCommand bool) error {
	c, in := &f.Config, t.Instance(f.Name)
	if wholeCommand || f.Typed("executor") {
		t.Executor = strings.TrimPrefix(f.Executor, "auto")
	}
	if slices.ContainsFunc([]string{"lib", "no-libs", "skip", "only"}, f.Typed) {
		if err := t.Builds.SetChoices(f.Rewrite); err != nil {
			return err
		}
	}
	if !wholeCommand {
		f.recall(in)
	}
	c.Instance, c.Timeout, c.MaxLen = in, time.Duration(t.TimeoutMS)*time.Millisecond, min(c.MaxLen, t.Delivery().MaxSize)
	if c.Ignore = f.Ignore.after(in); len(c.Ignore) > 0 {
		console.Notef("ignoring these bugs: %s; --ignore %s clears the list", strings.Join(c.Ignore, ", "), ignoreNone)
	}
	if launch.SharesInput(t.Program) && c.Workers > 1 {
		return usage.Errorf("without the sandbox's mounts, workers would share the one input file of -f; use -j 1, or @@ with -e")
	}
	return f.owedSeeds(in)
}

// start claims the campaign's folder, checks the program, and runs the session.
func (f *Fuzz) start(t *prepare.Target) error {
	c := f.Config
	lock, err := c.Instance.Lock()
	if err != nil {
		return err
	}
	defer lock.Close()
	s := &session{target: t, config: c, outposts: &f.Outposts, compare: !f.NoVerify, isNew: !t.Saved || len(c.Seeds) > 0}
	options := workspace.Options{Schedule: c.Schedule.String(), MaxLength: c.MaxLen, Dicts: f.Dicts, Ignore: c.Ignore}
	if !t.Saved { // a new workspace can be resumed from here on
		if err := errors.Join(s.oweSeeds(options, f.seedPaths), t.Save()); err != nil {
			return err
		}
	}
	doing := "watching the program run"
	if t.Program.Library != "" {
		doing = "trying the library's functions"
	}
	_, finish := t.Progress(doing)
	// A user who gives a grammar or a mutator has said what inputs look like.
	described := c.Grammar != nil || len(c.Custom.Libraries) > 0
	generated, err := t.ForCampaign(f.Name, prepare.Seeding{Files: c.Seeds, Generate: !described, MaxLen: c.MaxLen, FindCalls: s.findCalls}, s.compare)
	defer generated.Remove()
	if err == nil && s.isNew {
		err = findReadiness(t, c.Seeds)
	}
	if finish(); err != nil {
		return err
	}
	s.config.Seeds = append(s.config.Seeds, generated.Paths...)
	if err := f.Knowledge.apply(t, &s.config); err != nil {
		return err
	}
	if finder := t.FilesBeside(f.seedFiles); finder != nil {
		s.config.Files = finder
	}
	options.Knowledge = workspace.Knowledge(f.Knowledge)
	if err := errors.Join(t.Save(), s.oweSeeds(options, f.seedPaths)); err != nil {
		return err
	}
	return s.run()
}

// maxWorkers is the most cores that an affinity mask holds.
const maxWorkers = 1024

// parse checks what can be checked without the workspace.
func (f *Fuzz) parse() (err error) {
	c := &f.Config
	c.MaxTime, c.CommandLine = time.Duration(f.Seconds)*time.Second, os.Args
	if !f.Typed("seed") {
		c.RandSeed = rand.Uint64()
	}
	switch {
	case !slices.Contains(ExecutorChoices, f.Executor):
		return fmt.Errorf("there is no executor %q; choose one of %s", f.Executor, strings.Join(ExecutorChoices, ", "))
	case f.Explore != "" && (len(f.Seeds) > 0 || c.UntilCrash || c.Workers > 1):
		return errors.New("--explore starts from its crash alone, on one core; leave out -i, -j and --until-crash")
	case c.Workers < 1 || c.Workers > maxWorkers:
		return fmt.Errorf("-j takes a number of cores; %d can be used here", runtime.NumCPU())
	case c.MaxLen < 1 || c.MaxLen > input.MaxSize:
		return fmt.Errorf("-G takes a length from 1 to %d (64 MiB)", input.MaxSize)
	}
	f.Seeds = slices.DeleteFunc(f.Seeds, func(path string) bool { return path == "-" }) // AFL++'s way of saying resume
	if err := f.Ignore.Check(); err != nil {
		return err
	}
	if c.Cores, err = parallel.ParseCores(f.CPU, c.Workers); err != nil {
		return fmt.Errorf("--cpu: %w", err)
	}
	if c.Schedule, err = sched.Parse(f.Schedule); err != nil {
		return err
	}
	return workspace.CheckInstanceName(f.Name)
}

// recall takes from a campaign's last session the options that were not typed.
func (f *Fuzz) recall(in workspace.Instance) {
	last, ok := in.Options()
	recalled := func(flag string) bool { return ok && !f.Typed(flag) }
	if schedule, err := sched.Parse(last.Schedule); err == nil && recalled("schedule") {
		f.Config.Schedule = schedule
	}
	if recalled("max-length") && last.MaxLength > 0 {
		f.Config.MaxLen = min(last.MaxLength, input.MaxSize)
	}
	f.Knowledge.recall(last.Knowledge, f.Typed)
	if recalled("dict") {
		f.Dicts = last.Dicts
	}
}

// load reads the dictionaries and lists the seeds.
func (f *Fuzz) load() error {
	if err := f.Knowledge.load(&f.Config); err != nil {
		return err
	}
	for i, path := range f.Dicts {
		tokens, warning, err := dict.Load(path)
		if warning != "" {
			console.Notef("warning: %s", warning)
		}
		if err == nil {
			f.Dicts[i], err = filepath.Abs(path)
		}
		if err != nil {
			return err
		}
		f.Config.Tokens = append(f.Config.Tokens, tokens...)
	}
	for _, path := range f.Seeds {
		files, err := corpus.ListSeeds(path)
		if err != nil {
			return err
		}
		if len(files) == 0 {
			console.Notef("%s holds no seeds", path)
		}
		f.Config.Seeds = append(f.Config.Seeds, files...)
	}
	return nil
}
