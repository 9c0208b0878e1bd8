package tlspeer

import (
	"crypto/tls"
	"encoding/binary"

	"spotfuzz/internal/target/abi"
)

// Simulated answers the calls of one simulated kernel.
type Simulated struct {
	settings Settings
	// In a fixed world a program's handshakes mostly repeat, and so cost us no more than a look-up.
	answers    map[question]answer
	protectors map[protectorKey]*protector
}

// mostKept bounds each of those to a few megabytes.
const mostKept = 1024

type question struct {
	heard            string
	isServer, isLast bool
}

type answer struct {
	said    []byte
	used    int
	keys    abi.TLSKeys
	failure error
}

type protectorKey struct {
	version, suite uint16
	key            [32]byte
}

// Simulate returns the peer for a simulated kernel.
func Simulate(s Settings) *Simulated {
	return &Simulated{s, map[question]answer{}, map[protectorKey]*protector{}}
}

func remembered[K comparable, V any](known map[K]V, key K, find func() V) V {
	value, isKnown := known[key]
	if !isKnown {
		if len(known) == mostKept {
			clear(known)
		}
		value = find()
		known[key] = value
	}
	return value
}

// Answer fills a call in, and returns its Failure. The program may have spoilt the call.
func (s *Simulated) Answer(call *abi.TLSCall) error {
	var a answer
	switch text, keys := call.Text[:min(int(call.Size), len(call.Text))], &call.Keys; call.Kind {
	case abi.TLSShake, abi.TLSGiveUp:
		q := question{string(text), call.IsServer != 0, call.Kind == abi.TLSGiveUp}
		a = remembered(s.answers, q, func() answer { return s.shake(q) })
		call.Keys = a.keys
	case abi.TLSExplain:
		a.failure = s.settings.explainAlert(tls.AlertError(call.Text[0]).Error(), call.IsServer != 0, false)
	case abi.TLSSeal:
		a.said = s.protector(keys, &keys.Ours).seal(&keys.Ours, byte(call.Type), text)
	case abi.TLSOpen:
		var kind byte
		kind, a.said = s.protector(keys, &keys.Theirs).open(&keys.Theirs, text)
		call.Type = uint32(kind)
	}
	call.Size, call.Used, call.Failure[0] = uint32(copy(call.Text[:], a.said)), uint32(a.used), 0
	if a.failure != nil {
		call.Failure[copy(call.Failure[:len(call.Failure)-1], a.failure.Error())] = 0
	}
	return a.failure
}

func (s *Simulated) protector(keys *abi.TLSKeys, half *abi.TLSHalf) *protector {
	k := protectorKey{keys.Version, keys.Suite, half.Key}
	return remembered(s.protectors, k, func() *protector { return newProtector(k.version, k.suite, k.key[:]) })
}

// shake does a handshake from its start, as far as the program has come. It hears one
// record at a time, since those after the handshake are for the simulated kernel to open.
func (s *Simulated) shake(q question) (a answer) {
	log, heard := &keyLog{secrets: map[string][]byte{}}, []byte(q.heard)
	session := newSession(s.settings, q.isServer, log)
	defer session.stop()
	used := 0
	for used < len(heard) && !session.isSecure && session.err == nil {
		record := heard[used:]
		if len(record) >= abi.TLSHeaderSize {
			record = record[:min(len(record), abi.TLSHeaderSize+int(binary.BigEndian.Uint16(record[3:])))]
		}
		session.hear(record)
		used += len(record)
	}
	if q.isLast && !session.isSecure {
		session.stop()
	}
	switch a.said = session.wire.out; {
	case session.isSecure && q.isServer:
		a.used, a.keys = used, log.keys(session.conn.ConnectionState(), heard[:used], a.said)
		a.keys.Ours, a.keys.Theirs = a.keys.Theirs, a.keys.Ours
	case session.isSecure:
		a.used, a.keys = used, log.keys(session.conn.ConnectionState(), a.said, heard[:used])
	case session.err != nil:
		a.failure = s.settings.explain(session)
	}
	return a
}
