package converse

import "spotfuzz/internal/target/messages"

// StandIn is Prepare for a program that is only watched. Its back ends accept and say nothing, until stop is called.
func StandIn(host Host, dir, scratch string, backEnds []messages.Socket) (stop func(), _ error) {
	c := newConversation(host, dir)
	return c.Close, c.startBackEnds(backEnds, scratch)
}

// startBackEnds does before the program is executed what a message with "listen" does later.
func (c *Conversation) startBackEnds(backEnds []messages.Socket, scratch string) error {
	for _, at := range backEnds {
		m := message{Step: messages.Step{Link: messages.BackEndAt(at)}}
		if err := c.prepareLink(m.Link, scratch); err != nil {
			return err
		}
		if err := c.openAside(c.linkOf(m.Link), m); err != nil {
			return err
		}
	}
	return nil
}
