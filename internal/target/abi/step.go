package abi

// The simulated kernel gets each message after its size in 32 bits. If that has StepMark, the
// message starts with a Step. Each Ticket follows, and then the bytes to send.
const StepMark = 1 << 31

// The limits on steps, which the agent, package converse and send.py all keep.
const (
	// MaxLinks is how many connections an input may name: enough to fill a small server's table of clients.
	MaxLinks = 128
	// MaxIdle is how many seconds a run may idle in all. Few time-outs are over ten minutes, and the original really waits.
	MaxIdle = 700
	// MaxReply is how much of one reply a ticket can refer to.
	MaxReply = 4096
	// MaxTickets is for one message. Protocols need two or three.
	MaxTickets = 16
)

// Role says how a connection comes about.
type Role uint32

// The roles.
const (
	RoleMain    Role = iota // it is the one that messages with no name go to
	RoleDials               // we connect to a socket of the program's
	RoleOpened              // we connect to the newest that it has opened since our first connection
	RoleBackEnd             // the program connects to us
)

// Action is what follows the bytes of a message.
type Action uint32

// The actions.
const (
	ActionNone   Action = iota
	ActionListen        // a back end only starts; the bytes are not sent
	ActionClose
	ActionReset
	ActionIdle
)

// Endpoint is a struct sockaddr.
type Endpoint struct {
	Size    uint32
	Address [112]uint8
}

// Link names a connection. Two steps are on the same one if these bytes are equal.
type Link struct {
	Role   Role
	Type   uint32 // as for socket(2)
	Client uint32
	// At is empty for the socket that takes the input, and From if the kernel is to choose.
	At, From Endpoint
}

// Step is a message's name, parsed.
type Step struct {
	Link    Link
	Action  Action
	Seconds uint32
	TLS     uint32 // not 0 if we are to begin a handshake first
	Tickets uint32
	DataAt  uint32 // from the start of the Step
}

// Ticket is a messages.Ticket. Its stand-in and its anchor follow it.
type Ticket struct {
	StandInSize, AnchorSize uint32
	AtStart, Skip, Back     uint32
	Size, Until             uint32
}

// Transcript is the start of a run's conversation, as a list of Events, each followed by its bytes.
type Transcript struct {
	Size uint32
	Text [32*PageSize - 4]uint8
}

// Event is an entry of a Transcript.
type Event struct {
	Kind  EventKind
	Value uint32
	Size  uint32
	// Previous is the offset of the event before it.
	Previous uint32
}

// EventKind is what has happened.
type EventKind uint32

// The kinds of event. In the last three, Value is a socket's type and the bytes are its address.
const (
	EventStep       EventKind = iota // the message with the number Value, from 0, is begun
	EventRead                        // the program reads a message
	EventReply                       // it sends bytes on the connection with the number Value; the main one has 0
	EventClosed                      // it has closed the main connection
	EventSecured                     // a TLS handshake is done, for the message with the number Value, which is -1 during start-up
	EventNotSecured                  // likewise, one has failed; the bytes say why
	EventServes                      // it waits on a socket from its start-up
	EventOpens                       // it waits on a later one
	EventTries                       // it connects or sends to an address where nobody is, or to a back end that no message has named
)
