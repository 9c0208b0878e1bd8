package prepare

import (
	"regexp"
	"slices"
	"time"

	"spotfuzz/internal/run/delivery"
	"spotfuzz/internal/run/emulator"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/target/input"
)

// helpOptions make programs print their usage, if only as an error. The last is an
// abbreviation of every long option, so glibc's getopt_long lists its whole table.
var helpOptions = []string{"--help", "-h", "-?", "--="}

// moreHelp matches an option that prints a longer text, such as --help-all or -longhelp.
var moreHelp = regexp.MustCompile(`\s(--?(?:[a-z]+-?help|help-[a-z]+))\b`)

// Help returns what the original prints when it is asked for help, each text once. What fails to run prints nothing.
func (o Original) Help() (texts []string) {
	const mostRuns, patience = 8, time.Second
	p := o.w.Program
	p.Args, p.Socket, p.InputArg, p.HeapCheck = p.Args[:delivery.OptionsAt(p)], "", false, false
	var options launch.Options
	l, _, err := emulator.Launch(p, &options)
	if err != nil {
		return nil
	}
	defer func() { _ = l.Close() }()
	form, asks := l.Delivery.Form, slices.Clone(helpOptions)
	for i := 0; i < min(len(asks), mostRuns); i++ {
		in := input.Input{Parts: form.Add(form.Of(nil).Parts, input.Part{Kind: input.Option, Name: asks[i]})}
		outcome, _ := l.Run(options, in, patience)
		text := string(outcome.Stdout) + "\n" + string(outcome.Stderr)
		if !slices.Contains(texts, text) {
			texts = append(texts, text)
		}
		for _, match := range moreHelp.FindAllStringSubmatch(text, -1) {
			if !slices.Contains(asks, match[1]) {
				asks = append(asks, match[1])
			}
		}
	}
	return texts
}
