package bench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/run/delivery/dialogs"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/store/workspace"
)

// AFLNet restarts a server for each input, and talks to it over loopback. It has
// no way of its own to instrument a stock program on today's systems, so it is given
// the rewritten one, which speaks AFL's protocol and runs at nearly native speed.

// aflnetOutput is the folder in a trial's that AFLNet writes, in a layout of its own.
const aflnetOutput = "aflnet"

// takesAFLNet reports whether the target is a server that AFLNet can reach and has a parser for.
func (t *Target) takesAFLNet() bool {
	peer := t.delivery.Peer
	return t.Protocol != "" && peer != nil && !peer.Socket().Client && peer.Socket().Peer().Addr().Is4()
}

// aflnetCommand is the command of one trial in dir. The server is told to end after each input.
func (b *bench) aflnetCommand(c Contender, t *Target, dir string) command {
	socket, own := t.delivery.Peer.Socket(), c.Flags
	if !slices.Contains(own, "-E") { // with no model of the server's states, it must be told to schedule by the queue
		own = append([]string{"-h", "1"}, own...)
	}
	return command{
		dir: t.Dir,
		env: append(aflEnv(), "AFL_SKIP_BIN_CHECK=1"),
		args: slices.Concat([]string{
			b.peers[aflnet], "-d", "-K", "-R", "-m", "none", "-t", "3000+", "-i", filepath.Join(dir, "seeds"), "-o", filepath.Join(dir, aflnetOutput),
			"-N", fmt.Sprintf("%s://%v/%d", socket.Network(), socket.Peer().Addr(), socket.Peer().Port()), "-P", t.Protocol,
		}, flags("-x", t.Dict), own, t.commandWith(filepath.Join(targetIn(t.workspace), filepath.Base(t.program)))),
	}
}

// runAFLNet runs one trial in the sandbox, whose network has only loopback, and
// leaves its results as any other contender's.
func (b *bench) runAFLNet(ctx context.Context, j job, cmd command) error {
	if err := writeRawSeeds(j.target, filepath.Join(j.dir(), "seeds")); err != nil {
		return err
	}
	log, err := os.Create(j.log())
	if err != nil {
		return err
	}
	defer log.Close()
	fmt.Fprintln(log, "$", cmd)
	l, err := launch.New(exec.Program{Path: cmd.args[0], Args: cmd.args, Env: cmd.env, Dir: cmd.dir, AllowWrite: []string{j.dir()}})
	if err != nil {
		return err
	}
	defer l.Close()
	if err := l.CheckNetwork(); err != nil {
		return err
	}
	began := time.Now()
	p, err := l.Start(launch.Options{Private: true, Files: map[int]*os.File{1: log, 2: log}})
	if err != nil {
		return err
	}
	// AFLNet has no time limit. It writes its figures when it is interrupted.
	defer time.AfterFunc(b.budget(), func() { _ = syscall.Kill(p.Pid, syscall.SIGINT) }).Stop()
	defer time.AfterFunc(b.budget()+stopGrace, p.Kill).Stop()
	defer context.AfterFunc(ctx, p.Kill)()
	p.Wait()
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case time.Since(began) < b.budget():
		return fmt.Errorf("AFLNet failed: %s (all of it is in %s)", lastWords(j.log()), j.log())
	}
	from, to := filepath.Join(j.dir(), aflnetOutput), instanceIn(j.dir())
	return errors.Join(
		adoptInputs(filepath.Join(from, "replayable-queue"), to.Path(workspace.Queue), began),
		adoptInputs(filepath.Join(from, "replayable-crashes"), to.Path(workspace.Crashes), began),
		os.Rename(filepath.Join(from, "fuzzer_stats"), filepath.Join(to.Dir, "fuzzer_stats")))
}

// writeRawSeeds writes each seed's messages end to end, since AFLNet finds their bounds itself.
func writeRawSeeds(t *Target, dir string) error {
	files, err := corpus.ListSeeds(t.Seeds)
	if err != nil {
		return err
	}
	reader := t.delivery.Import(dialogs.Reader{Notef: func(string, ...any) {}})
	for i, file := range files {
		inputs, err := reader.Read(file)
		for n := 0; n < len(inputs) && err == nil; n++ {
			err = writeFile(filepath.Join(dir, fmt.Sprint(i, "-", n)), inputs[n].Flat(nil), 0o644)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// adoptInputs moves AFLNet's inputs, and puts in their names when they were found.
func adoptInputs(from, to string, began time.Time) error {
	files, err := os.ReadDir(from)
	if err = errors.Join(err, os.MkdirAll(to, 0o755)); err != nil {
		return err
	}
	for _, file := range files {
		info, err := file.Info()
		if err != nil {
			return err
		}
		id, rest, _ := strings.Cut(file.Name(), ",")
		name := id + ",time:" + strconv.FormatInt(max(info.ModTime().Sub(began), 0).Milliseconds(), 10) + "," + rest
		if err := os.Rename(filepath.Join(from, file.Name()), filepath.Join(to, name)); err != nil {
			return err
		}
	}
	return nil
}
