package campaign

// confirmer replays one worker's crashes on unmodified code, which it starts when first needed.
type confirmer struct {
	start func() (Confirmer, error)
	clock *clock
	notef notifier

	original Confirmer
}

// confirm is ask, with the time charged to confirming and not to the present stage.
func (c *confirmer) confirm(input []byte) Verdict {
	stage := c.clock.enter(c.clock.accounts.confirming)
	defer c.clock.enter(stage)
	return c.ask(input)
}

// ask replays an input. If that fails the verdict is empty, so a crash is still kept, as unconfirmed.
func (c *confirmer) ask(input []byte) (verdict Verdict) {
	var err error
	if c.original == nil {
		c.original, err = c.start()
	}
	if err == nil {
		verdict, err = c.original.Confirm(input)
	}
	if err != nil {
		c.notef("cannot replay a crash on the original program, so it is kept as unconfirmed: %v", err)
	}
	return verdict
}

func (c *confirmer) Close() error { return closeAll(c.original) }
