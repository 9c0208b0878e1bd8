package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"spotfuzz/internal/base/safetext"
)

// notef tells the user something on stderr.
func notef(format string, args ...any) {
	fmt.Fprintln(os.Stderr, "spotfuzz:", safetext.Lines(fmt.Sprintf(format, args...)))
}

// printJSON is how every --json flag prints.
func printJSON(value any) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// delayedProgressBar draws a bar on a terminal, once the work has proved to be long.
func delayedProgressBar(title string) (advance func(done, total int), finish func()) {
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		return nil, func() {}
	}
	long := make(chan any)
	timer := time.AfterFunc(time.Second/2, func() { close(long) })
	bars := mpb.New(mpb.WithOutput(os.Stderr), mpb.WithWidth(40), mpb.WithRenderDelay(long))
	bar := bars.AddBar(0, mpb.BarRemoveOnComplete(), mpb.PrependDecorators(decor.Name(title+" ")), mpb.AppendDecorators(decor.Percentage()))
	advance = func(done, total int) {
		bar.SetTotal(int64(total), false)
		bar.SetCurrent(int64(done))
	}
	return advance, func() {
		timer.Stop()
		bar.Abort(true)
		bars.Wait()
	}
}

// untilInterrupted ends at Ctrl-C, or when the terminal or the system tells us to stop.
func untilInterrupted() (context.Context, context.CancelFunc) {
	return signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
}
