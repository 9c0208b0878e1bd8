package abi

// The rules of a conversation, which the agent and package converse both keep.
const (
	// MaxDatagram is the most that UDP carries. A longer message is cut to it on any socket but a stream.
	MaxDatagram = 65507
	// MaxConnections is how many a run may have with a program that closes each one.
	MaxConnections = 512
	// How long, in nanoseconds, a program's timer may put off the next message, and the end of the run.
	MessagePause = 100_000_000
	LastPause    = 2_000_000_000
	// How long a program may take to come back to its socket: with only its usual ticks, and in a whole run.
	// The original really takes that time, and no client would wait for longer.
	TickingPause = 10_000_000_000
	LongestPause = 130_000_000_000
)

// Socket is where a server or a client takes its input. Its Type is 0 for any other program.
type Socket struct {
	Type     uint32 // as for socket(2)
	IsClient uint32
	TLS      TLSUse
	// ReplyCounters is where the counters for kinds of reply lie in the map; 0 if there are none.
	ReplyCounters uint32
	At            Endpoint
	Handover      Handover
	// Delay is how many milliseconds a server is left alone, from when it first waits on its socket.
	Delay uint32
	// BackEnds accept from the start. The unused ones are zero.
	BackEnds [MaxBackEnds]Link
}

// MaxBackEnds is how many a server may need to start: a database, a cache, a queue and one more.
const MaxBackEnds = 4

// Handover is how a server that opens no socket is given one.
type Handover uint32

// The handovers. inetd's are on stdin and stdout, and systemd's on ListenFD.
const (
	HandoverNone          Handover = iota
	HandoverInetd                  // a connection
	HandoverInetdWait              // the socket itself, once a connection or a datagram has come
	HandoverSystemd                // the socket itself, at once
	HandoverSystemdAccept          // a connection
)

// ListenFD is where systemd passes the first socket, and NotifyName the abstract name to which sd_notify sends.
const (
	ListenFD   = 3
	NotifyName = "spotfuzz/notify"
)

// ReplyCounters is few enough that a program whose replies all differ cannot flood
// the queue. They take ReplyRoom at the end of the map.
const (
	ReplyCounters = 512
	ReplyRoom     = PageSize
)
