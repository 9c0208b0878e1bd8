// Package capture reads the conversations in a pcap or pcapng file.
//
// A packet that was captured twice counts once: one with the same contents within 5 s if it has the
// same IPv4 id, or within 10 ms if it has none.
package capture

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"
)

const magicSize = 4

// maxSize bounds the memory that one capture's conversations take. It is far
// more traffic than a campaign could use as seeds.
const maxSize = 256 << 20

var errTooLarge = fmt.Errorf("the capture is over %d MiB; `tcpdump -r OLD -w NEW -c 10000` keeps its start", maxSize>>20)

const ngMagic = "\x0a\x0d\x0d\x0a"

// magics are pcap's, in both byte orders with times in µs and in ns, and pcapng's.
var magics = []string{"\xd4\xc3\xb2\xa1", "\xa1\xb2\xc3\xd4", "\x4d\x3c\xb2\xa1", "\xa1\xb2\x3c\x4d", ngMagic}

const gzipMagic = "\x1f\x8b"

// Is reports whether a file is a capture, which gzip may have compressed. It reads nothing.
func Is(file *bufio.Reader) bool {
	head, _ := file.Peek(file.Size()) // a short file has less
	contents, err := unpacked(bufio.NewReader(bytes.NewReader(head)))
	if err != nil {
		return false
	}
	magic, _ := contents.Peek(magicSize)
	return slices.Contains(magics, string(magic))
}

func unpacked(file *bufio.Reader) (*bufio.Reader, error) {
	if magic, _ := file.Peek(len(gzipMagic)); string(magic) != gzipMagic {
		return file, nil
	}
	contents, err := gzip.NewReader(file)
	return bufio.NewReader(contents), err
}

// Read returns a capture's TCP connections and UDP exchanges, in the order of their first packets.
func Read(file *bufio.Reader) ([]*Conversation, error) {
	file, err := unpacked(file)
	if err != nil {
		return nil, damaged("its header", err)
	}
	limited := &io.LimitedReader{R: file, N: maxSize + 1}
	next, err := open(bufio.NewReader(limited))
	if err != nil {
		return nil, damaged("its header", err)
	}
	flows := newFlows()
	var unknown error
	for number := 1; ; number++ {
		data, info, link, err := next()
		switch {
		case limited.N == 0:
			return nil, errTooLarge
		case err == io.EOF && len(flows.all) == 0:
			return nil, unknown
		case err == io.EOF:
			return flows.finish(), nil
		case err != nil:
			return nil, damaged(fmt.Sprint("packet ", number), err)
		}
		if packet := decode(data, link); packet != nil {
			flows.add(packet, info)
		} else {
			unknown = fmt.Errorf("the capture has link type %d, which cannot be read; capture on an interface that carries IP", link)
		}
	}
}

func damaged(part string, err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("the capture is damaged: it is cut short in %s; `tcpdump -r OLD -w NEW` copies the packets that are whole", part)
	}
	return fmt.Errorf("the capture is damaged in %s: %w", part, err)
}

// open returns a function that reads the next packet, and gives io.EOF after the last.
func open(file *bufio.Reader) (next func() ([]byte, gopacket.CaptureInfo, layers.LinkType, error), err error) {
	var source gopacket.PacketDataSource
	var link layers.LinkType
	if magic, _ := file.Peek(magicSize); string(magic) == ngMagic {
		source, err = pcapgo.NewNgReader(file, pcapgo.NgReaderOptions{WantMixedLinkType: true})
	} else {
		var classic *pcapgo.Reader
		if classic, err = pcapgo.NewReader(file); err == nil {
			source, link = classic, classic.LinkType()
		}
	}
	return func() ([]byte, gopacket.CaptureInfo, layers.LinkType, error) {
		data, info, err := source.ReadPacketData()
		if err == io.EOF && info.CaptureLength > 0 {
			err = io.ErrUnexpectedEOF // the packet has a header and no more
		}
		if len(info.AncillaryData) > 0 {
			link, _ = info.AncillaryData[0].(layers.LinkType)
		}
		return data, info, link, err
	}, err
}
