package codec

import (
	"bytes"
	"encoding/binary"
	"hash/adler32"
	"hash/crc32"
	"io"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

type compressors struct {
	// AlwaysStored keeps deflate streams uncompressed, however much they have grown.
	AlwaysStored bool

	inflater io.ReadCloser
	stored   *flate.Writer
	squeezed *flate.Writer
	gunzip   gzip.Reader
	unzstd   *zstd.Decoder
	zstd     *zstd.Encoder
}

// The sizes of what lies around the deflate stream.
const (
	zlibHeader  = 2
	zlibTrailer = 4
	gzipTrailer = 8
)

// expand fills in s from the compressed span that data starts with, and returns its size or 0.
// It checks no checksum: encoding writes a right one.
func (c *compressors) expand(s *Span, data []byte) int {
	in, trailer := bytes.NewReader(data), 0
	switch s.Kind {
	case Zstd:
		return c.expandZstd(s, data)
	case Zlib:
		s.Header, trailer = zlibHeader, zlibTrailer
	case Gzip:
		if c.gunzip.Reset(in) != nil {
			return 0
		}
		s.Header, trailer = len(data)-in.Len(), gzipTrailer
	}
	in.Reset(data[min(s.Header, len(data)):])
	if c.inflater == nil {
		c.inflater = flate.NewReader(in)
	}
	err := c.inflater.(flate.Resetter).Reset(in, nil)
	if err == nil {
		s.Plain, err = io.ReadAll(io.LimitReader(c.inflater, MaxPlain+1))
	}
	if err != nil || in.Len() < trailer {
		return 0
	}
	return len(data) - in.Len() + trailer
}

func (c *compressors) expandZstd(s *Span, data []byte) int {
	size := zstdFrameSize(data)
	if size == 0 {
		return 0
	}
	var err error
	if c.unzstd == nil {
		const maxWindow = 16 << 20 // what zstd's highest ordinary level asks for, and as much again
		c.unzstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxWindow), zstd.IgnoreChecksum(true))
	}
	if err == nil {
		s.Plain, err = c.unzstd.DecodeAll(data[:size], nil)
	}
	if err != nil {
		return 0
	}
	return size
}

// zstdFrameSize steps over the blocks of one frame (RFC 8878), since the decoder would go on to whatever follows it.
func zstdFrameSize(data []byte) int {
	const blockHeader, repeatedByte, checksumSize = 3, 1, 4
	var header zstd.Header
	if header.Decode(data) != nil {
		return 0
	}
	size := header.HeaderSize
	for last := false; !last; {
		if size+blockHeader > len(data) {
			return 0
		}
		block := int(data[size]) | int(data[size+1])<<8 | int(data[size+2])<<16
		content := block >> 3
		if block>>1&3 == repeatedByte {
			content = 1
		}
		size, last = size+blockHeader+content, block&1 != 0
	}
	if header.HasCheckSum {
		size += checksumSize
	}
	if size > len(data) {
		return 0
	}
	return size
}

func (c *compressors) compress(dst []byte, codec Codec, plain, old []byte) []byte {
	if codec.Kind == Zstd {
		if c.zstd == nil { // these options are valid, so there is no error
			c.zstd, _ = zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithZeroFrames(true))
		}
		return c.zstd.EncodeAll(plain, dst)
	}
	if c.stored == nil { // nor for these levels
		c.stored, _ = flate.NewWriter(nil, flate.NoCompression)
		c.squeezed, _ = flate.NewWriter(nil, flate.BestSpeed)
	}
	// Stored blocks are quicker, and the program's path through its inflater does not
	// depend on their bytes. But a program may limit the size of its input.
	const storedGrowth, storedSlack = 4, 128
	w := c.stored
	if !c.AlwaysStored && len(plain) > storedGrowth*len(old)+storedSlack {
		w = c.squeezed
	}
	out := bytes.NewBuffer(append(dst, old[:codec.Header]...))
	w.Reset(out)
	_, _ = w.Write(plain) // a bytes.Buffer never fails
	_ = w.Close()
	switch dst = out.Bytes(); codec.Kind {
	case Zlib:
		return binary.BigEndian.AppendUint32(dst, adler32.Checksum(plain))
	case Gzip:
		return binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(dst, crc32.ChecksumIEEE(plain)), uint32(len(plain)))
	}
	return dst
}
