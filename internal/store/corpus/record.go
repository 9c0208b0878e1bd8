package corpus

import (
	"encoding/binary"
	"errors"
	"math"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/store/workspace"
)

// Kind says what a Record is about. The values are stored.
type Kind uint8

// The kinds of record.
const (
	kindTarget Kind = iota // opens a journal; Text identifies the target
	// Calibrated is a queue entry's ID, Time, Skipped, Depth, Path and Hits.
	Calibrated
	// Profiled is a queue entry's ID and Profile.
	Profiled
	// Unstable lists, as Hits, edges that vary between runs.
	Unstable
	// Crash is a saved crash's ID, Signal, Hits and, as Text, its bug.
	Crash
	// Hang is a saved hang's ID and Hits.
	Hang
	// Unconfirmed is like Crash, for one that did not repeat.
	Unconfirmed
)

// Folder is where the input that a record is about lies.
func (k Kind) Folder() workspace.Folder {
	switch k {
	case Crash:
		return workspace.Crashes
	case Hang:
		return workspace.Hangs
	case Unconfirmed:
		return workspace.Unconfirmed
	}
	return workspace.Queue
}

// Record is one measurement that would cost a run to repeat.
type Record struct {
	Kind    Kind
	ID      int
	Time    time.Duration
	Skipped time.Duration // the part of Time that its mutants skip
	Depth   int
	Signal  int
	Path    uint64
	Text    string
	Hits    []exec.Hit
	Profile []exec.EdgeTime
}

// appendTo encodes r as varints. Edges are in order, so each is stored as a step from the last.
// A queue entry has no Signal, and has Skipped in its place.
func (r *Record) appendTo(b []byte) []byte {
	detail := uint64(r.Signal)
	if r.Kind == Calibrated {
		detail = uint64(r.Skipped)
	}
	for _, n := range [...]uint64{
		uint64(r.Kind), uint64(r.ID), uint64(r.Time), uint64(r.Depth), detail, r.Path,
		uint64(len(r.Hits)), uint64(len(r.Profile)),
	} {
		b = binary.AppendUvarint(b, n)
	}
	var last uint32
	for _, hit := range r.Hits {
		b = binary.AppendUvarint(b, uint64(hit.Edge-last))
		b = binary.AppendUvarint(b, uint64(hit.Count))
		last = hit.Edge
	}
	last = 0
	for _, edge := range r.Profile {
		b = binary.AppendUvarint(b, uint64(edge.Edge-last))
		b = binary.AppendUvarint(b, edge.Count)
		b = binary.AppendUvarint(b, edge.Cycles)
		last = edge.Edge
	}
	return append(b, r.Text...)
}

var errBadRecord = errors.New("malformed record")

// decode is the reverse of appendTo. It reuses r's slices.
func (r *Record) decode(b []byte) error {
	in := varints{rest: b}
	r.Kind, r.ID, r.Time = Kind(in.next()), in.small(), time.Duration(in.next())
	r.Depth, r.Signal, r.Path = in.small(), in.small(), in.next()
	if r.Skipped = 0; r.Kind == Calibrated {
		r.Skipped, r.Signal = min(time.Duration(r.Signal), r.Time), 0
	}
	hits, profile := in.small(), in.small()
	if hits+profile > len(in.rest) {
		return errBadRecord
	}
	r.Hits, r.Profile = r.Hits[:0], r.Profile[:0]
	var edge uint32
	for range hits {
		edge += uint32(in.next())
		r.Hits = append(r.Hits, exec.Hit{Edge: edge, Count: uint8(in.next())})
	}
	edge = 0
	for range profile {
		edge += uint32(in.next())
		r.Profile = append(r.Profile, exec.EdgeTime{Edge: edge, Count: in.next(), Cycles: in.next()})
	}
	r.Text = string(in.rest)
	return in.err
}

type varints struct {
	rest []byte
	err  error
}

func (v *varints) next() uint64 {
	n, size := binary.Uvarint(v.rest)
	if size <= 0 {
		v.err = errBadRecord
		return 0
	}
	v.rest = v.rest[size:]
	return n
}

func (v *varints) small() int { return int(min(v.next(), math.MaxInt32)) }
