// Package capture reads the conversations in a pcap or pcapng file.
package capture

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"
)

// MagicSize is how many bytes Is needs.
const MagicSize = 4

const ngMagic = "\x0a\x0d\x0d\x0a"

// magics are pcap's, in both byte orders with times in µs and in ns, and pcapng's.
var magics = []string{"\xd4\xc3\xb2\xa1", "\xa1\xb2\xc3\xd4", "\x4d\x3c\xb2\xa1", "\xa1\xb2\x3c\x4d", ngMagic}

// Is reports whether a file that starts with head is a capture.
func Is(head []byte) bool {
	return len(head) >= MagicSize && slices.Contains(magics, string(head[:MagicSize]))
}

// Read returns a capture's TCP connections and UDP exchanges, in the order of their first packets.
func Read(file io.Reader) ([]*Conversation, error) {
	next, err := open(bufio.NewReader(file))
	if err != nil {
		return nil, damaged("its header", err)
	}
	flows := newFlows()
	for number := 1; ; number++ {
		packet, err := next()
		if err == io.EOF {
			return flows.finish(), nil
		}
		if err != nil {
			return nil, damaged(fmt.Sprint("packet ", number), err)
		}
		flows.add(packet)
	}
}

func damaged(part string, err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("the capture is damaged: it is cut short in %s; `tcpdump -r OLD -w NEW` copies the packets that are whole", part)
	}
	return fmt.Errorf("the capture is damaged in %s: %w", part, err)
}

// open returns a function that decodes the next packet, and gives io.EOF after the last.
func open(file *bufio.Reader) (next func() (gopacket.Packet, error), err error) {
	var source gopacket.PacketDataSource
	var link layers.LinkType
	if magic, _ := file.Peek(MagicSize); string(magic) == ngMagic {
		source, err = pcapgo.NewNgReader(file, pcapgo.NgReaderOptions{WantMixedLinkType: true})
	} else {
		var classic *pcapgo.Reader
		if classic, err = pcapgo.NewReader(file); err == nil {
			source, link = classic, classic.LinkType()
		}
	}
	return func() (gopacket.Packet, error) {
		data, info, err := source.ReadPacketData()
		if err == io.EOF && info.CaptureLength > 0 {
			err = io.ErrUnexpectedEOF // the packet has a header and no more
		}
		if err != nil {
			return nil, err
		}
		if len(info.AncillaryData) > 0 {
			link, _ = info.AncillaryData[0].(layers.LinkType)
		}
		packet := gopacket.NewPacket(data, link, gopacket.DecodeOptions{Lazy: true, NoCopy: true})
		packet.Metadata().CaptureInfo = info
		return packet, nil
	}, err
}
