package converse

import (
	"math"
	"time"

	"spotfuzz/internal/target/abi"
)

// settle waits until the program has read all that it was sent, and waits for more.
func (c *Conversation) settle(pause time.Duration) error {
	const quickReply = 20 * time.Millisecond
	began, asked := time.Now(), -1
	// Reading TCP's queue lengths from /proc takes milliseconds. It is skipped if the program only
	// waits on its socket, and so has read all, or if it has not run since we last asked.
	hasRead := func() (bool, error) {
		switch rests := !c.busy; {
		case c.main.closed || rests && c.attends() && !c.wakesWithin(abi.LongestPause):
			return true, nil
		case rests && asked == c.stirs || !rests && time.Since(began) < quickReply:
			return false, nil
		}
		asked = c.stirs
		return !c.main.unread(), nil
	}
	if err := c.unlessDeaf(hasRead); err != nil {
		return err
	}
	if err := c.awaitAttention(); err != nil {
		return err
	}
	return c.awaitRest(pause, c.spinning())
}

// awaitRest waits until the program rests or spins. One that has set a short timer
// may yet reply, so it is given a pause in which to do so.
func (c *Conversation) awaitRest(pause time.Duration, spins func() bool) error {
	rested := c.rested
	return c.until(func() (bool, error) {
		if c.busy {
			return spins(), nil
		}
		waited := c.rested - rested
		isDue := waited <= pause && c.hasNewTimer(0, pause)
		return !isDue || c.answered && len(c.list) > 0, nil
	})
}

// awaitAttention lets a program finish a sleep or its start-up before it is given more.
func (c *Conversation) awaitAttention() error {
	if c.polls {
		return nil
	}
	spins, stirs := c.spinning(), c.stirs
	ok, err := c.await(mostStirs, func() (bool, error) {
		return c.main.closed || c.attends() || spins() || !c.busy && c.main.deferred(), nil
	})
	c.polls = !ok && c.usual == nil && c.stirs > stirs
	return err
}

// unlessDeaf is await that returns errDeaf if it gives up.
func (c *Conversation) unlessDeaf(done func() (bool, error)) error {
	ok, err := c.await(math.MaxInt, done)
	if !ok && err == nil {
		return errDeaf
	}
	return err
}

// receive reports what the program has sent so far.
func (c *Conversation) receive() {
	c.dropNotices()
	c.receiveOn(c.main)
	for _, l := range c.others {
		if l.listener != nil && l.conn == nil {
			if ok, _ := l.open(); ok { // accepting gives no error
				c.observe(Event{Kind: Connected, Link: l.name})
			}
		}
		if l.conn != c.main.conn {
			c.receiveOn(l)
		}
	}
}

func (c *Conversation) receiveOn(l *link) {
	// The bound keeps a program that never stops talking from holding up the deadline.
	for range 64 {
		wasClosed := l.closed
		data, ok := l.read()
		if l.closed && !wasClosed {
			c.observe(Event{Kind: Closed, Link: l.name})
		}
		if !ok {
			return
		}
		if len(data) == 0 && !l.datagrams() { // it was TLS's own
			continue
		}
		if c.answered = true; c.speaker != l {
			c.speaker, c.replies = l, append(c.replies, nil)
		}
		last := &c.replies[len(c.replies)-1]
		*last = append(*last, data[:min(len(data), abi.MaxReply-len(*last))]...)
		c.observe(Event{Kind: Received, Link: l.name, Data: data})
	}
}
