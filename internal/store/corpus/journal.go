package corpus

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"spotfuzz/internal/store/workspace"
)

// A journal is journalHeader and then frames: a record's length and its CRC-32,
// as little-endian words, and the record. It is only appended to.
const (
	journalFile   = "journal"
	journalMagic  = "spotfuzz journal "
	journalHeader = journalMagic + "1\n"
	frameHeader   = 8
	// maxRecord holds a profile of three million edges.
	maxRecord = 64 << 20
)

func journalPath(in workspace.Instance) string { return filepath.Join(in.Dir, journalFile) }

func appendFrame(b []byte, r *Record) []byte {
	start := len(b)
	b = r.appendTo(append(b, make([]byte, frameHeader)...))
	body := b[start+frameHeader:]
	binary.LittleEndian.PutUint32(b[start:], uint32(len(body)))
	binary.LittleEndian.PutUint32(b[start+4:], crc32.ChecksumIEEE(body))
	return b
}

// readJournal calls visit, until it returns false, for each record of an
// instance's journal, and returns the offset after the last one that it took.
// The record's memory is reused. A missing journal is an empty one.
func readJournal(in workspace.Instance, visit func(*Record) bool) (int64, error) {
	file, err := os.Open(journalPath(in))
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	defer func() { _ = file.Close() }()
	end, err := readFrames(bufio.NewReaderSize(file, 1<<18), visit)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", file.Name(), err)
	}
	return end, nil
}

// readFrames stops without an error at a frame that is cut or damaged, as a kill
// or a full disk leaves one: what it held is measured again.
func readFrames(in *bufio.Reader, visit func(*Record) bool) (end int64, err error) {
	header := make([]byte, len(journalHeader))
	if _, err := io.ReadFull(in, header); err != nil {
		return 0, unlessCut(err)
	}
	if string(header) != journalHeader {
		if strings.HasPrefix(string(header), journalMagic) {
			return 0, errors.New("another release of spotfuzz wrote it; delete it, and `spotfuzz fuzz` measures the queue again")
		}
		return 0, nil
	}
	end = int64(len(header))
	var record Record
	var body []byte
	for {
		var frame [frameHeader]byte
		if _, err := io.ReadFull(in, frame[:]); err != nil {
			return end, unlessCut(err)
		}
		size := int(binary.LittleEndian.Uint32(frame[:]))
		if size > maxRecord {
			return end, nil
		}
		body = slices.Grow(body[:0], size)[:size]
		if _, err := io.ReadFull(in, body); err != nil {
			return end, unlessCut(err)
		}
		if crc32.ChecksumIEEE(body) != binary.LittleEndian.Uint32(frame[4:]) || record.decode(body) != nil || !visit(&record) {
			return end, nil
		}
		end += int64(frameHeader + size)
	}
}

func unlessCut(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil
	}
	return err
}
