package campaign

import "time"

// confirmer replays one worker's crashes on unmodified code, which it starts when first needed.
type confirmer struct {
	start func() (Confirmer, error)
	clock *clock
	notef notifier

	original Confirmer
}

// confirm is ask, with the time charged to confirming and not to the present stage.
// A program with several threads or processes gets more tries, since their order varies.
func (c *confirmer) confirm(input []byte) Verdict {
	const tries, tryFor = 8, 2 * time.Second
	stage, began := c.clock.enter(c.clock.accounts.confirming), time.Now()
	defer c.clock.enter(stage)
	verdict := c.ask(input)
	for try := 1; try < tries && verdict.Concurrent && !verdict.Crashed && time.Since(began) < tryFor; try++ {
		verdict = c.ask(input)
	}
	return verdict
}

// compare is Confirmer.Compare. Where the original cannot be run, nothing differs: the first crash will say why.
func (c *confirmer) compare(input []byte, exitCode int) (Verdict, bool) {
	if c.ready() != nil {
		return Verdict{}, false
	}
	verdict, differs, err := c.original.Compare(input, exitCode)
	return verdict, differs && err == nil
}

func (c *confirmer) ready() (err error) {
	if c.original == nil {
		c.original, err = c.start()
	}
	return err
}

// ask replays an input. If that fails the verdict is empty, so a crash is still kept, as unconfirmed.
func (c *confirmer) ask(input []byte) (verdict Verdict) {
	err := c.ready()
	if err == nil {
		verdict, err = c.original.Confirm(input)
	}
	if err != nil {
		c.notef("cannot replay a crash on the original program, so it is kept as unconfirmed: %v", err)
	}
	return verdict
}

func (c *confirmer) Close() error { return closeAll(c.original) }
