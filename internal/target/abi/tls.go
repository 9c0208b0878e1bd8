package abi

// TLSUse says when a conversation is encrypted.
type TLSUse uint32

// The uses.
const (
	TLSNever TLSUse = iota
	// TLSExplicit is after a client's hello, after STARTTLS, and where a message's name says so.
	TLSExplicit
	// TLSImplicit is also on each new connection of the socket that takes the input.
	TLSImplicit
)

// A server waits for a handshake once it has answered one of TLSRequests with one of TLSAcceptances. The agent,
// package tlspeer and send.py all read these lists. Each entry ends in "|", and is how a text starts in lower
// case or, after "*", any part of it. Another protocol's message has the word "tls" in its name instead.
const (
	TLSRequests    = "*starttls|stls|auth tls|auth ssl|"
	TLSAcceptances = "200|220|234|382|ok|+ok|* ok|ready|*<proceed|"
	// TLSLongestRequest also bounds what is read of the reply. XMPP's request has 51 bytes.
	TLSLongestRequest = 128
)

// The sizes in a record.
const (
	TLSHeaderSize = 5
	TLSMaxContent = 1 << 14
)

// The types of record.
const (
	TLSAlert     = 21
	TLSHandshake = 22
	TLSData      = 23
)

// TLSHalf protects the records of one direction.
type TLSHalf struct {
	Sequence uint64
	Key, MAC [32]uint8
	IV       [16]uint8
}

// TLSKeys is what a handshake has agreed on.
type TLSKeys struct {
	Ours, Theirs   TLSHalf
	Version, Suite uint16
	// GCMKeySize is 0 unless the cipher is AES-GCM.
	GCMKeySize uint32
}

// TLSCallKind is what the agent asks of the executor.
type TLSCallKind uint32

// The kinds of call.
const (
	// TLSShake gives all that the program has sent in a handshake, and gets all that we have to send by then.
	TLSShake TLSCallKind = iota
	// TLSGiveUp is the same, where the program will send no more.
	TLSGiveUp
	// TLSExplain gives the number of an alert, and gets the Failure.
	TLSExplain
	// TLSSeal gives content and gets a record. TLSOpen does the reverse.
	TLSSeal
	TLSOpen
)

// TLSCall is a call from the agent to the executor, which ReplyTLS announces. It holds all that the answer depends
// on, so that a run can be dropped, forked or put back at any time.
type TLSCall struct {
	Keys TLSKeys
	Kind TLSCallKind
	// IsAnswered is a futex.
	IsAnswered uint32
	// IsServer is not 0 if we are the server.
	IsServer uint32
	// Type is the content's. It is 0 for a record that cannot be opened.
	Type uint32
	// Used is not 0 once a handshake is done, and is how many of the program's bytes that took.
	Used uint32
	Size uint32
	// Failure is empty, or says why there is no session. It ends in a NUL.
	Failure [512]uint8
	// Text is what is given, and then what is got. Go takes at most 256 KiB of certificates; real ones have a few.
	Text [24 * PageSize]uint8
}
